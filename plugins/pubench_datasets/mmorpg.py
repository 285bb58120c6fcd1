"""The game-fraud graph of Yoo et al. (2021). It has no stated licence, so users supply it."""

import gzip
import pickle
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from pubench import Dataset, Graph

PARTS = ("node", "edge_index", "label", "true_negative")
ARRAY_BUILDERS = {
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
    ("numpy._core.numeric", "_frombuffer"),
}


class MMORPG(Dataset):
    """Interactions among the players of an online game. Frauds are positive; most are unknown."""

    title: ClassVar = "MMORPG"
    files: ClassVar = {f"mmorpg/raw/{part}": None for part in PARTS}
    counts: ClassVar = {"nodes": 6312, "edges": 34006, "features": 136, "positives": 298}

    def load(self, root: Path) -> Graph:
        x, edges, is_fraud, cleared = (_read_array(root / path) for path in self.files)
        y = np.full(len(x), -1)
        y[cleared] = 0
        y[np.flatnonzero(is_fraud == 1)] = 1  # this file stops short of the last nodes
        return Graph(x, edges.T, y)


class ArrayUnpickler(pickle.Unpickler):
    """A pickle may call any function. This one may only build NumPy arrays."""

    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.")  # as NumPy 1 named it
        if (module, name) not in ARRAY_BUILDERS:
            raise pickle.UnpicklingError(f"{module}.{name} is not part of a NumPy array")
        return super().find_class(module, name)


def _read_array(path: Path) -> np.ndarray:
    with gzip.open(path) as file:
        return np.asarray(ArrayUnpickler(file).load())
