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
        self.links = _plain_links(graph) if isinstance(graph, Graph) else graph
        self.degree = self.links.sum(axis=1, dtype=np.float32)[:, None]

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The neighbours' mean, with one average neighbour added to steady low degrees."""
        average = column_means(values)
        return self._pass(values, lambda sums, rows: (sums + average) / (self.degree[rows] + 1))

    def step(self, values: np.ndarray, slack: float = 0.0) -> np.ndarray:
        """One step as in a graph convolution. `slack` is added to every degree."""
        scale = 1 / np.sqrt(self.degree + 1 + slack)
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
        if len(values) <= threads.CHUNK:  # not worth loading Numba
            return finish(self.links @ values, slice(None))
        from pubench_crossfit.products import neighbor_sums

        def finished(rows: slice) -> np.ndarray:
            starts = self.links.indptr[rows.start : rows.stop + 1]
            return finish(neighbor_sums(starts, self.links.indices, self.links.data, values), rows)

        return threads.fill(np.empty_like(values), finished)


def _plain_links(graph: Graph) -> sparse.csr_array:
    """`graph.adjacency()`. That of a large graph takes no memory of its own."""
    if graph.num_nodes <= threads.CHUNK:
        return graph.adjacency()
    source, target = graph.edge_index
    starts = np.searchsorted(source, np.arange(graph.num_nodes + 1))
    ones = np.broadcast_to(np.float32(1), len(target))
    return sparse.csr_array((ones, target, starts), (graph.num_nodes,) * 2)
