"""Datasets that come with scikit-learn, and so need no network."""

from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from pubench import Dataset, Graph


class Digits(Dataset):
    """Handwritten digits of 8 × 8 pixels, each joined to its `k` nearest. Needs no download."""

    title: ClassVar = "Digits"
    counts: ClassVar = {"nodes": 1797, "features": 64, "positives": 183}
    self_contained: ClassVar = True

    k: PositiveInt = 10

    def load(self, root: Path) -> Graph:
        from sklearn.datasets import load_digits

        x, y = load_digits(return_X_y=True)
        # Pixels are whole numbers, so distances are exact and often tie. A stable sort breaks
        # ties alike on every machine, which a threaded neighbour search does not promise.
        squares = (x * x).sum(axis=1)
        distances = squares[:, None] - 2 * x @ x.T + squares
        np.fill_diagonal(distances, np.inf)
        nearest = np.argsort(distances, axis=1, kind="stable")[:, : self.k]
        sources = np.arange(len(x)).repeat(nearest.shape[1])
        return Graph(x, np.stack([sources, nearest.ravel()]), y)


class Wine(Dataset):
    """Chemical measurements of wines from 3 cultivars, with no edges. Needs no download."""

    title: ClassVar = "Wine"
    counts: ClassVar = {"nodes": 178, "edges": 0, "features": 13, "positives": 71}
    self_contained: ClassVar = True

    def load(self, root: Path) -> Graph:
        from sklearn.datasets import load_wine

        x, y = load_wine(return_X_y=True)
        return Graph(x, y=y)
