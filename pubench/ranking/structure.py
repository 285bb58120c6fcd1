"""What the edges alone say about the nodes."""

from functools import cached_property

import numpy as np
from scipy import sparse

from pubench.core.graph import Graph

DAMPING, PAGERANK_STEPS = 0.85, 10


class Structure:
    """Computed once, for the held-out measure, the diagnostics and the reasons."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @cached_property
    def links(self) -> sparse.csr_array:
        """Not made before the fit, which needs the memory."""
        return self.graph.adjacency()

    @cached_property
    def degree(self) -> np.ndarray:
        return np.diff(self.links.indptr).astype(np.int64)

    def neighbors(self, node: int) -> np.ndarray:
        return self.links.indices[self.links.indptr[node] : self.links.indptr[node + 1]]

    @cached_property
    def first_seen(self) -> np.ndarray | None:
        """The time of each node's first edge, if edges have times. With no edge, the last time."""
        if "times" not in self.graph.attributes:
            return None
        edges = self.graph.edges
        assert edges.time is not None
        first = np.full(self.graph.num_nodes, edges.time.max())
        for ends in edges.index:
            np.minimum.at(first, ends, edges.time)
        return first

    def pagerank(self, sources: np.ndarray) -> np.ndarray:
        """Personalised PageRank from a mask of nodes."""
        restart = sources.astype(np.float32)
        onward = (DAMPING / np.maximum(self.degree, 1)).astype(np.float32)
        scores = restart
        for _ in range(PAGERANK_STEPS):
            scores = restart + self.links @ (onward * scores)
        return scores
