"""The experts: cheap learners that turn `[nodes, folds]` targets into scores of that shape."""

import copy
from typing import Self

import numpy as np

from pubench import Graph, memoize
from pubench_crossfit import embedding
from pubench_crossfit.algebra import gaussian_features, unit_rows
from pubench_crossfit.ridge import Ridge
from pubench_crossfit.walks import Walks

KERNEL_CELLS = 20_000_000  # nodes × landmarks: bounds a kernel's time and memory
COMMUNITY_CELLS = 30_000_000  # edges × dimensions: bounds the spectral embedding's time
TREE_TOPICS = 16


class Experts:
    """Ridge and kernel regressions, neighbourhood averages and, for tables, boosted trees."""

    def __init__(
        self,
        graph: Graph,
        labeled: np.ndarray,
        rng: np.random.Generator,
        dimensions: int,
        landmarks: int,
        trees: int,
    ) -> None:
        self.labeled, self.rng, self.trees = labeled, rng, trees
        self.landmarks = min(landmarks, graph.num_nodes, max(64, KERNEL_CELLS // graph.num_nodes))
        self.walks = Walks(graph) if graph.num_edges else None
        self.ridges: list[Ridge] = []
        self.own_ridges: list[Ridge] = []  # those that read a node's own features alone
        self.tree_inputs: list[np.ndarray] = []
        words = embedding.word_columns(graph)
        table = embedding.measurements(graph, ~words)
        if self.walks:
            self._add_structure(
                graph, self.walks, dimensions, alone=not (words.any() or table.size)
            )
        if table.size:
            self._add_table(table, 2 * dimensions)
        if words.any():
            self._add_topics(memoize(embedding.topics, graph, size=dimensions))
            if not table.size:
                self.trees = 0

    def score(self, targets: np.ndarray) -> list[np.ndarray]:
        """The scores of the experts that are fitted again in every round."""
        scores = [ridge(targets) for ridge in self.ridges]
        if self.walks:
            near = self.walks.mean(targets)
            scores += [near, self.walks.mean(near), self.walks.pagerank(near)]
        return scores

    def score_once(self, targets: np.ndarray) -> list[np.ndarray]:
        """The scores of the trees, which cost too much to repeat."""
        if not (self.trees and self.tree_inputs):
            return []
        from pubench_crossfit.trees import boosted_scores  # bags of words never load Numba

        return [boosted_scores(self.tree_inputs, targets, self.trees, self.rng)]

    def without_graph(self) -> Self:
        """The experts that know nothing of a node's neighbours."""
        blind = copy.copy(self)
        blind.ridges, blind.walks, blind.trees = self.own_ridges, None, 0
        return blind

    def _add_structure(self, graph: Graph, walks: Walks, dimensions: int, alone: bool) -> None:
        degree = np.log1p(walks.degree)
        self.degrees = embedding.normal_scores(np.hstack([degree, walks.mean(degree)]))
        self.tree_inputs.append(self.degrees)
        self._add_kernel(self.degrees, sharpness=1, at_most=20)
        size = min(dimensions, max(16, COMMUNITY_CELLS // graph.num_edges))
        communities = memoize(embedding.communities, graph, size=size)
        self._add_linear(communities)
        if alone:
            self._add_kernel(communities, sharpness=3)

    def _add_table(self, table: np.ndarray, width: int) -> None:
        own = embedding.narrowed(table, width)
        self.tree_inputs.append(table)
        self.own_ridges += [self._add_linear(own), self._add_kernel(own, sharpness=1)]
        if self.walks:
            near = embedding.normal_scores(self.walks.mean(own))
            self.tree_inputs.append(near)
            self._add_linear(np.hstack([own, near, self.degrees]))
            self._add_kernel(np.hstack([own, near / 2, self.degrees]), sharpness=1)
            smooth = self.walks.pagerank(own)
            self._add_linear(smooth)
            self._add_kernel(smooth, sharpness=1)

    def _add_topics(self, topics: np.ndarray) -> None:
        self.tree_inputs.append(topics[:, :TREE_TOPICS])
        self.own_ridges += [self._add_linear(topics), self._add_kernel(topics, sharpness=2)]
        if self.walks:
            self._add_kernel(unit_rows(self.walks.pagerank(topics, steps=6)), sharpness=4)

    def _add_linear(self, x: np.ndarray) -> Ridge:
        self.ridges.append(Ridge(x, self.labeled))
        return self.ridges[-1]

    def _add_kernel(self, x: np.ndarray, sharpness: float, at_most: int | None = None) -> Ridge:
        count = min(self.landmarks, at_most or self.landmarks)
        landmarks = x[self.rng.choice(len(x), count, replace=False)]
        return self._add_linear(gaussian_features(x, landmarks, sharpness))
