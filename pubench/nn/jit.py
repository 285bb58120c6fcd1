"""Compiling kernels with Numba, with a cache that is never stale and never in the way.

Numba's own cache watches only the file that defines a function, and raises if it has nowhere to
write or finds a damaged file. `_Cache` builds on its private classes; `tests/nn/test_jit.py` fails
if they change.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile

LIBRARIES = {"llvmlite", "numba", "numpy", "scipy", *sys.stdlib_module_names}


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit`, compiled once for a machine and free of the interpreter lock.

    Write `@kernel`, or `@kernel(fastmath=True)` with any of Numba's options. Division by zero gives
    infinity or NaN, as in NumPy.
    """
    if function is None:
        return partial(kernel, **options)
    options = {"nogil": True, "error_model": "numpy", **options}
    compiled: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        compiled._cache = _Cache(compiled)
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """For a part of a kernel: each call is compiled in place, with its constants."""
    return numba.njit(inline="always")(function)


class _Cache(FunctionCache):
    """Files of their own for each version and signature, so that processes never mix them up."""

    def __init__(self, compiled: Any) -> None:
        super().__init__(inspect.unwrap(compiled))
        self._compiled = compiled

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self._choose_files(sig, target_context.codegen())
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # damaged in whatever way, the cure is to compile again
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        self._choose_files(sig, data.codegen)
        with suppress(OSError):  # such as a full disk; the kernel works all the same
            super().save_overload(sig, data)

    def _choose_files(self, sig: Any, codegen: Any) -> None:
        parts = [str(sig), codegen.magic_tuple(), *_contents(self._compiled, set())]
        digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
        name = f"{self._impl.filename_base}.{digest}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, digest)


def _contents(value: Any, seen: set[Any], names: tuple[str, ...] = ()) -> Iterator[Any]:
    """The code and constants that Numba would compile into a kernel that uses `value`.

    They are read from memory, since a file may have changed after its import. `names` are the
    attributes to follow if the value is a module.
    """
    if isinstance(value, ModuleType):
        if not _is_library(value.__name__) and (value, names) not in seen:
            seen.add((value, names))
            for name in names:
                yield from _contents(getattr(value, name, None), seen, names)
    elif callable(value) and isinstance(function := inspect.unwrap(value), FunctionType):
        yield function.__qualname__, sorted(map(_text, getattr(value, "targetoptions", {}).items()))
        if not _is_library(function.__module__) and function not in seen:
            seen.add(function)
            yield from _function_contents(function, seen)
    elif isinstance(value, tuple):
        for item in value:
            yield from _contents(item, seen, names)
    else:
        yield _text(value)


def _function_contents(function: FunctionType, seen: set[Any]) -> Iterator[Any]:
    codes = [function.__code__]
    for code in codes:  # grows with the functions defined inside
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        constants = [_text(each) for each in code.co_consts if not isinstance(each, CodeType)]
        yield code.co_code, code.co_names, code.co_varnames, constants
    names = tuple(name for code in codes for name in code.co_names)
    enclosed = tuple(cell.cell_contents for cell in function.__closure__ or ())
    used = tuple(function.__globals__.get(name) for name in names)
    yield from _contents((used, enclosed, function.__defaults__), seen, names)


def _text(value: Any) -> str:
    """Like `repr`, but complete, and the same in every process."""
    if isinstance(value, np.ndarray):
        return repr((value.dtype, value.shape, hashlib.sha256(value.tobytes()).hexdigest()))
    if isinstance(value, set | frozenset):
        return repr(sorted(map(_text, value)))
    if isinstance(value, tuple):
        return repr([_text(item) for item in value])
    return repr(value)


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in LIBRARIES
