"""Averages of node values over neighbourhoods."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from pubench import Graph
from pubench_crossfit import threads
from pubench_crossfit.algebra import column_means

ONWARD = 0.85  # PageRank's chance of taking another step


class Walks:
    """Random walks on a graph's plain view, or on any weights. Values are `[nodes, columns]`."""

    def __init__(self, graph: Graph | sparse.csr_array) -> None:
        links = graph.adjacency() if isinstance(graph, Graph) else graph
        indices, starts = sparse.safely_cast_index_arrays(links, np.int32)
        self.links = sparse.csr_array((links.data, indices, starts), links.shape)
        self.degree = self.links @ np.ones((links.shape[0], 1), np.float32)
        self._blocks = {rows.start: self._block(rows) for rows in threads.chunks(links.shape[0])}

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The neighbours' mean, with one average neighbour added to steady low degrees."""
        average = column_means(values)
        return self._pass(values, lambda sums, rows: (sums + average) / (self.degree[rows] + 1))

    def step(self, values: np.ndarray, slack: float = 0.0) -> np.ndarray:
        """One step as in a graph convolution. `slack` is added to every degree."""
        scale = (self.degree + 1 + slack) ** -0.5
        scaled = values * scale
        return self._pass(scaled, lambda sums, rows: (sums + scaled[rows]) * scale[rows])

    def pagerank(self, values: np.ndarray, steps: int = 4) -> np.ndarray:
        """The personalised-PageRank mean over walks of 1 to `steps` steps."""
        walked = np.hstack([values, np.ones_like(self.degree)])
        total = np.zeros_like(walked)
        for _ in range(steps):
            walked = self.step(walked)
            walked *= ONWARD
            total += walked
        return total[:, :-1] / total[:, -1:]

    def neighbors(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """A node's neighbours, and the share that each has in its `mean`."""
        span = slice(*self.links.indptr[node : node + 2])
        return self.links.indices[span], self.links.data[span] / (self.degree[node] + 1)

    def _pass(
        self, values: np.ndarray, finish: Callable[[np.ndarray, slice], np.ndarray]
    ) -> np.ndarray:
        values = np.ascontiguousarray(values, np.float32)
        return threads.fill(
            np.empty_like(values), lambda rows: finish(self._blocks[rows.start] @ values, rows)
        )

    def _block(self, rows: slice) -> sparse.csr_array:
        """Some rows of the links, sharing their memory, which SciPy's own slicing would copy."""
        starts = self.links.indptr[rows.start : rows.stop + 1]
        span = slice(starts[0], starts[-1])
        block = sparse.csr_array((len(starts) - 1, self.links.shape[1]), dtype=np.float32)
        block.data, block.indices = self.links.data[span], self.links.indices[span]
        block.indptr = starts - starts[0]
        return block
