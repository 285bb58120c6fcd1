"""The array types that a graph holds, and conversions into them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from pubench.core.errors import UsageError

Matrix: TypeAlias = np.ndarray | sparse.csr_array


class Categories(NamedTuple):
    """One name for each node or edge: that of item `i` is `names[codes[i]]`."""

    codes: np.ndarray
    names: tuple[str, ...]

    def take(self, items: np.ndarray) -> Categories:
        return Categories(self.codes[items], self.names)


def as_categories(values: Any, count: int, what: str) -> Categories:
    """`Categories` from themselves, or from `count` names or numbers."""
    if not isinstance(values, Categories):
        names, codes = np.unique(as_array(values), return_inverse=True)
        values = Categories(codes, tuple(map(str, names)))
    codes = whole_numbers(as_array(values.codes), what)
    if codes.shape != (count,) or ((codes < 0) | (codes >= len(values.names))).any():
        raise UsageError(f"{what} must give one name for each of {count} items.")
    return Categories(codes.astype(np.int32), tuple(values.names))


def as_array(values: Any) -> np.ndarray:
    """A NumPy view of an array, a list or a torch tensor on any device."""
    if not hasattr(values, "detach"):
        return np.asarray(values)
    tensor = values.detach().cpu().to_dense()
    if tensor.is_floating_point() and tensor.element_size() < 4:  # NumPy has no bfloat16
        tensor = tensor.float()
    return np.asarray(tensor)


def whole_numbers(values: np.ndarray, what: str) -> np.ndarray:
    """The values as signed integers of 32 or 64 bits."""
    if values.dtype.kind not in "biu" and (values.dtype.kind != "f" or (values % 1 != 0).any()):
        raise UsageError(f"{what} must hold whole numbers.")
    return values if values.dtype == np.int32 else values.astype(np.int64, copy=False)


def dense(matrix: Matrix) -> np.ndarray:
    """The matrix as a NumPy array."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def digest_of(description: object, arrays: Iterable[np.ndarray]) -> str:
    """A hash of a plain value and of contiguous arrays."""
    digest = hashlib.sha256(repr(description).encode())
    for array in arrays:
        digest.update(repr(array.shape).encode())
        digest.update(array.data)
    return digest.hexdigest()[:32]
