"""Work shared between cores. The pieces are fixed, so the result is the same for any number."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

Piece = TypeVar("Piece")
Result = TypeVar("Result")

CHUNK = 1 << 15  # rows at a time, which also keeps the temporaries small


def count_threads() -> int:
    """`OMP_NUM_THREADS` if it is set, else every core that this process may use."""
    from joblib import cpu_count

    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdigit() and int(asked) else cpu_count()


def each(function: Callable[[Piece], Result], pieces: Iterable[Piece], rows: int) -> list[Result]:
    """`function` of each piece of a job on so many `rows`. A small job stays on this thread."""
    if rows <= CHUNK or (threads := count_threads()) == 1:
        return [function(piece) for piece in pieces]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, pieces))


def chunks(rows: int) -> list[slice]:
    return [slice(start, min(start + CHUNK, rows)) for start in range(0, rows, CHUNK)]


def fill(out: np.ndarray, function: Callable[[slice], np.ndarray]) -> np.ndarray:
    """Set each chunk of `out`'s rows to `function(chunk)`."""

    def assign(chunk: slice) -> None:
        out[chunk] = function(chunk)

    each(assign, chunks(len(out)), len(out))
    return out


def add_up(function: Callable[[slice], np.ndarray], rows: int) -> np.ndarray:
    """The sum of `function(chunk)` over the chunks, in double precision."""
    return np.sum(each(function, chunks(rows), rows), axis=0, dtype=float)
