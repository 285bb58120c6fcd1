"""Reuse of label-free work, such as an embedding, across priors and label rates."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pubench.core import reads
from pubench.core.files import WriteError, atomic_write
from pubench.core.graph import Graph


@dataclass
class Memo:
    """Where one version of a method keeps its arrays, and the time that reuse has saved."""

    folder: Path
    seconds_saved: np.ndarray = field(default_factory=lambda: np.zeros(2))

    def clocks(self) -> np.ndarray:
        """Wall and processor seconds, as if nothing had been reused."""
        return np.array([time.perf_counter(), time.process_time()]) + self.seconds_saved


_current: ContextVar[Memo | None] = ContextVar("memo", default=None)


@contextmanager
def remembering(folder: Path) -> Iterator[Memo]:
    """Let `memoize` keep arrays in `folder` for the length of the block."""
    memo = Memo(folder)
    token = _current.set(memo)
    try:
        yield memo
    finally:
        _current.reset(token)


def memoize(function: Callable[..., np.ndarray], graph: Graph, **arguments: object) -> np.ndarray:
    """`function(graph, **arguments)`, computed once for a graph and arguments.

    The arguments are plain values, such as the seed. A run that reuses the array is still
    charged the time that it took.
    """
    memo = _current.get()
    if memo is None:
        return function(graph, **arguments)
    call = (function.__module__, function.__qualname__, graph.digest, sorted(arguments.items()))
    path = memo.folder / f"{hashlib.sha256(repr(call).encode()).hexdigest()[:32]}.npz"
    # Absent or damaged, and in whatever way, the cure is to compute it again.
    with suppress(Exception), path.open("rb") as source, np.load(source) as stored:
        if reads.unchanged(files := json.loads(str(stored["reads"]))):
            value = stored["value"]
            memo.seconds_saved += stored["seconds"]
            reads.so_far().update(files)
            return value
    start = memo.clocks()
    value = function(graph, **arguments)
    with suppress(WriteError), atomic_write(path) as file:
        np.savez(file, value=value, seconds=memo.clocks() - start, reads=json.dumps(reads.so_far()))
    return value
