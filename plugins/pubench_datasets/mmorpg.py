"""The game-fraud graph of Yoo et al. (2021). It has no stated licence, so users supply it."""

import gzip
from pathlib import Path
from typing import ClassVar

import numpy as np

from pubench import Dataset, Graph
from pubench_datasets.upstream import unpickle_arrays

PARTS = ("node", "edge_index", "label", "true_negative")


class MMORPG(Dataset):
    """Interactions among the players of an online game. Frauds are positive; most are unknown."""

    title: ClassVar = "MMORPG"
    files: ClassVar = {f"mmorpg/raw/{part}": None for part in PARTS}
    counts: ClassVar = {"nodes": 6312, "edges": 34006, "features": 136, "positives": 298}
    content_hash: ClassVar = "57a4278391ebe6fa2a4488c99a8fbadd"

    def load(self, root: Path) -> Graph:
        x, edges, is_fraud, cleared = (_read_array(root / path) for path in self.files)
        y = np.full(len(x), -1)
        y[cleared] = 0
        y[np.flatnonzero(is_fraud == 1)] = 1  # this file stops short of the last nodes
        return Graph(x, edges.T, y)


def _read_array(path: Path) -> np.ndarray:
    return np.asarray(unpickle_arrays(gzip.decompress(path.read_bytes())))
