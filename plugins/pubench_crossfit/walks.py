"""Averages of node values over neighbourhoods."""

import numpy as np
from scipy import sparse

from pubench import Graph

ONWARD = 0.85  # PageRank's chance of taking another step


class Walks:
    """Random walks on a graph. Values are float32, `[nodes, columns]`."""

    def __init__(self, graph: Graph) -> None:
        links = graph.adjacency()
        indices, starts = sparse.safely_cast_index_arrays(links, np.int32)
        self.links = sparse.csr_array((links.data, indices, starts), links.shape)
        self.degree = np.diff(starts).astype(np.float32)[:, None]

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The neighbours' mean, with one average neighbour added to steady low degrees."""
        average = values.mean(axis=0, dtype=float).astype(np.float32)
        return (self.links @ values + average) / (self.degree + 1)

    def step(self, values: np.ndarray, slack: float = 0.0) -> np.ndarray:
        """One step as in a graph convolution. `slack` is added to every degree."""
        scale = (self.degree + 1 + slack) ** -0.5
        scaled = values * scale
        return (self.links @ scaled + scaled) * scale

    def pagerank(self, values: np.ndarray, steps: int = 4) -> np.ndarray:
        """The personalised-PageRank mean over walks of 1 to `steps` steps."""
        walked = np.hstack([values, np.ones_like(self.degree)])
        total = np.zeros_like(walked)
        for _ in range(steps):
            walked = self.step(walked)
            walked *= ONWARD
            total += walked
        return total[:, :-1] / total[:, -1:]
