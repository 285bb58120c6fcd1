"""Seeding the global generators, without importing torch for a method that never uses it."""

import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from typing import Any

import numpy as np


@contextmanager
def seeded(seed: int, imported: Callable[[np.ndarray], None] = lambda _: None) -> Iterator[None]:
    """Make the block repeatable, even if it draws from the generators of Python, NumPy or torch.

    If the block is the first to import torch, `imported` gets the wall and CPU seconds of that.
    """
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    finder: Any = _SeedTorchOnImport(seed, imported)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


class _SeedTorchOnImport:
    def __init__(self, seed: int, imported: Callable[[np.ndarray], None]) -> None:
        self.seed, self.imported = seed, imported

    def find_spec(self, name: str, *where: Any) -> ModuleSpec | None:
        if name != "torch":
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec: Any = next(filter(None, (finder.find_spec(name, *where) for finder in others)))
        execute = spec.loader.exec_module

        def execute_and_seed(torch: Any) -> None:
            wall, cpu = time.perf_counter(), time.process_time()
            execute(torch)
            torch.manual_seed(self.seed)
            self.imported(np.array([time.perf_counter() - wall, time.process_time() - cpu]))

        spec.loader.exec_module = execute_and_seed
        return spec
