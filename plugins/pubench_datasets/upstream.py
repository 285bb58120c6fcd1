"""Trusting upstream's files no further than needed: their hashes, and pickles that run no code."""

import io
import pickle
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse


def sha256_of(paths: Iterable[str]) -> dict[str, str]:
    """The hashes that `upstream.sha256` lists. It is in the format of `sha256sum`."""
    lines = Path(__file__).with_suffix(".sha256").read_text("ascii").splitlines()
    hashes = {path: sha256 for sha256, path in map(str.split, lines)}
    return {path: hashes[path] for path in paths}


def unpickle_arrays(content: bytes) -> Any:
    """Arrays of numbers, dense or CSR, alone or in lists and dicts. Anything else is refused."""
    # Latin-1 keeps the bytes of the arrays that Python 2 pickled as text.
    value = _ArrayUnpickler(io.BytesIO(content), encoding="latin1").load()
    return value.checked() if isinstance(value, _StoredCSR) else value


class _StoredCSR:
    """Takes a pickled matrix's attributes, which SciPy would use without a look at the indices."""

    def checked(self) -> sparse.csr_array:
        parts = vars(self)
        arrays = (parts["data"], parts["indices"], parts["indptr"])
        matrix = sparse.csr_array(arrays, shape=parts["_shape"])
        matrix.check_format(full_check=True)
        return matrix


def _number_type(*arguments: Any) -> np.dtype:
    dtype = np.dtype(arguments[0], copy=True)
    if dtype.kind not in "biuf":
        raise pickle.UnpicklingError(f"an array of {dtype} is not an array of numbers")
    return dtype


class _ArrayUnpickler(pickle.Unpickler):
    """A pickle may call any function that it names. This one finds only these stand-ins."""

    def find_class(self, module: str, name: str) -> Any:
        match module.partition(".")[0], name:
            case "numpy", "dtype":
                return _number_type
            case "numpy", "ndarray":
                return None  # it is only ever an argument of _reconstruct
            case "numpy", "_reconstruct":
                return lambda *_: np.empty(0)  # the pickle then sets its shape and contents
            case "numpy", "scalar":
                return lambda dtype, data: np.frombuffer(_as_bytes(data), dtype)[0]
            case "numpy", "_frombuffer":
                return lambda data, dtype, shape, order: np.frombuffer(data, dtype).reshape(
                    shape, order=order
                )
            case "scipy", "csr_matrix" | "csr_array":
                return _StoredCSR
            case "collections", "defaultdict":
                return defaultdict
            case "builtins" | "__builtin__", "list":
                return list
            case "_codecs", "encode":
                return lambda text, _: _as_bytes(text)
        raise pickle.UnpicklingError(f"{module}.{name} is not part of an array")


def _as_bytes(data: str | bytes) -> bytes:
    return data.encode("latin1") if isinstance(data, str) else data
