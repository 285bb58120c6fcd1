"""Baselines that fix a graph by a heuristic, then train a GCN on it."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import sparse

from pubench import Cost, Graph, Prediction, SSLProblem, UsageError, nn
from pubench_ssl.heuristics import knn_graph, rbf_graph, sampled_knn_graph, with_given_edges
from pubench_ssl.network_method import ValidatedMethod, batches, cross_entropies
from pubench_ssl.points import NEIGHBOR_GRID, Points, graph_cost

MAX_RANDOM_EDGES = 20_000_000
PRODUCTS_PER_SECOND = 4e9


class FixedGraphMethod(ValidatedMethod):
    def pairs(self, graph: Graph) -> float:
        """At most how many edges it makes."""
        return 0

    def estimate_cost(self, graph: Graph) -> Cost:
        pairs = self.pairs(graph) + graph.num_edges
        products = 3 * self.hidden * (graph.features.size + 3 * pairs)
        seconds = self.epochs * products / PRODUCTS_PER_SECOND
        return graph_cost(graph, pairs, seconds, self._step_floats(graph))

    def _step_floats(self, graph: Graph) -> int:
        return self.hidden * (8 * graph.num_nodes + 5 * graph.num_features)

    def fit_on(
        self, adjacency: sparse.csr_array, points: Points, problems: Sequence[SSLProblem]
    ) -> list[Prediction]:
        from pubench_ssl.classifier import FixedGraphClassifier, probabilities

        layers, device = self.layers(problems[0].num_classes), problems[0].device
        predictions: list[Prediction] = []
        for batch in batches(problems, self._step_floats(points.graph)):
            seeds = [problem.seed for problem in batch]
            on_training, on_validation = cross_entropies(batch)
            fit = nn.fit(
                FixedGraphClassifier(adjacency, points, layers, seeds, device),
                on_training,
                monitor=on_validation,
                capture=True,
                **self.model_dump(include={"epochs", "lr", "patience", "weight_decay"}),
            )
            predictions += map(Prediction, probabilities(fit.output))
        return predictions


class FFNN(FixedGraphMethod):
    """A feed-forward network with one hidden layer: the GCN with no graph."""

    title: ClassVar = "FFNN"
    grid: ClassVar = {"hidden": (32, 64), "weight_decay": (1e-4, 5e-4, 2e-3, 1e-2)}

    def fit_many(self, problems: Sequence[SSLProblem]) -> list[Prediction]:
        points = Points(problems[0].graph, self.scaling)
        no_edges = sparse.csr_array((points.count,) * 2, dtype=np.float32)
        return self.fit_on(no_edges, points, problems)


class KnnGCN(FixedGraphMethod):
    """A GCN on the graph of each point's `k` nearest neighbours."""

    title: ClassVar = "GCN+knn"
    grid: ClassVar = {"k": NEIGHBOR_GRID, "weight_decay": (5e-4, 5e-3)}

    k: PositiveInt = 20

    def pairs(self, graph: Graph) -> float:
        return graph.num_nodes * min(self.k, graph.num_nodes)

    def adjacency(self, points: Points) -> sparse.csr_array:
        return knn_graph(points, self.k)

    def fit_many(self, problems: Sequence[SSLProblem]) -> list[Prediction]:
        points = Points(problems[0].graph, self.scaling)
        return self.fit_on(with_given_edges(self.adjacency(points), points), points, problems)


class SampledKnnGCN(FixedGraphMethod):
    """A GCN on a random variant of the nearest-neighbour graph, drawn once for each seed."""

    title: ClassVar = "GCN+Sknn"
    grid: ClassVar = {"k": NEIGHBOR_GRID, "alpha": (0.99, 0.999)}

    k: PositiveInt = 20
    alpha: Annotated[float, Field(ge=0.5, le=1)] = 0.999
    """The probability of a kNN edge. Any other pair has 1 − `alpha`."""

    def pairs(self, graph: Graph) -> float:
        return graph.num_nodes * min(self.k, graph.num_nodes) + self._random_edges(graph)

    def _random_edges(self, graph: Graph) -> float:
        return (1 - self.alpha) * graph.num_nodes**2 / 2

    def check(self, graph: Graph) -> None:
        edges = self._random_edges(graph)
        if edges > MAX_RANDOM_EDGES:
            raise UsageError(
                f"alpha={self.alpha} draws about {edges:,.0f} random edges among "
                f"{graph.num_nodes:,} points, and the limit is {MAX_RANDOM_EDGES:,}. Raise alpha."
            )

    def fit(self, problem: SSLProblem) -> Prediction:
        self.check(problem.graph)
        points = Points(problem.graph, self.scaling)
        adjacency = sampled_knn_graph(points, self.k, self.alpha, problem.seed)
        return self.fit_on(with_given_edges(adjacency, points), points, [problem])[0]


class RbfGCN(KnnGCN):
    """A GCN on the graph that a radial kernel weights, cut off beyond the `k` nearest points."""

    title: ClassVar = "GCN+RBF"
    grid: ClassVar = {"bandwidth": (0.35, 0.45, 0.6, 1), "weight_decay": (5e-4, 5e-3)}

    bandwidth: PositiveFloat = 0.45
    """The kernel's σ, in units of the root mean square length of the edges."""
    k: PositiveInt = max(NEIGHBOR_GRID)
    """As many as there are points gives the full kernel, at a cost that grows with their square."""

    def adjacency(self, points: Points) -> sparse.csr_array:
        return rbf_graph(points, self.k, self.bandwidth)
