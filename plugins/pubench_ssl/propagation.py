"""Classical methods that spread the training labels over a fixed graph, and train nothing."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import sparse

from pubench import Cost, Graph, Method, Prediction, SSLProblem
from pubench_ssl.heuristics import self_tuning_graph, with_given_edges
from pubench_ssl.points import Points, Scaling, graph_cost

TOLERANCE = 1e-6
SECONDS_PER_PAIR = 3e-6  # a few hundred sweeps for each of ten classes


class Propagation(Method):
    uses_gpu: ClassVar = False
    quick: ClassVar = {"k": 10}

    k: PositiveInt = 10
    scaling: Scaling = "auto"
    """`auto` is `tfidf` for a bag of words, and `range` for other features."""

    def propagate(self, weights: sparse.csr_array, problem: SSLProblem) -> np.ndarray:
        """`[points, classes]` probabilities."""
        raise NotImplementedError

    def estimate_cost(self, graph: Graph) -> Cost:
        pairs = graph.num_nodes * min(self.k, graph.num_nodes) + graph.num_edges
        return graph_cost(graph, pairs, SECONDS_PER_PAIR * pairs)

    def warm_up(self) -> None:
        import_module("sklearn.semi_supervised")
        import_module("sklearn.feature_extraction.text")

    def fit_many(self, problems: Sequence[SSLProblem]) -> list[Prediction]:
        points = Points(problems[0].graph, self.scaling, words="tfidf", numbers="range")
        weights = with_given_edges(self_tuning_graph(points, self.k), points).astype(np.float64)
        return [Prediction(self.propagate(weights, problem)) for problem in problems]


class LabelSpread(Propagation):
    """Label spreading (Zhou et al. 2003) from scikit-learn, on a weighted kNN graph."""

    title: ClassVar = "LabelSpread"
    grid: ClassVar = {"k": (10, 40), "alpha": (0.85, 0.98), "mass": (0, 0.4)}

    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.9
    """The share of a point's score that comes from its neighbours."""
    mass: Annotated[float, Field(ge=0, le=1)] = 0.3
    """Each class's total score is scaled to this power of its number of labels."""

    def propagate(self, weights: sparse.csr_array, problem: SSLProblem) -> np.ndarray:
        from sklearn.semi_supervised import LabelSpreading

        model = LabelSpreading(lambda *_: weights, alpha=self.alpha, max_iter=10_000, tol=1e-4)
        model.fit(np.zeros((len(problem.y), 1)), np.where(problem.train_mask, problem.y, -1))
        spread = model.label_distributions_ + 1e-12  # no label reaches some points
        spread *= np.bincount(problem.y[problem.train_mask]) ** self.mass / spread.sum(axis=0)
        return spread / spread.sum(axis=1, keepdims=True)


class Poisson(Propagation):
    """Poisson learning (Calder et al. 2020), in which labels are sources and sinks on a kNN graph.

    Its probabilities are the softmax of its standardised scores, and are not calibrated.
    """

    title: ClassVar = "Poisson"
    grid: ClassVar = {"k": (10, 40), "leak": (1e-4, 0.003, 0.03, 0.3)}

    leak: PositiveFloat = 0.02
    """τ in (L + τD) u = Σ (yⱼ − ȳ) δⱼ. The paper has 0, which needs a connected graph."""

    def propagate(self, weights: sparse.csr_array, problem: SSLProblem) -> np.ndarray:
        from scipy.sparse.linalg import cg
        from scipy.special import softmax

        labels = np.eye(problem.num_classes)[problem.y[problem.train_mask]]
        sources = np.zeros((len(problem.y), problem.num_classes))
        sources[problem.train_mask] = labels - labels.mean(axis=0)
        diagonal = (1 + self.leak) * weights.sum(axis=1)
        system, jacobi = sparse.diags_array(diagonal) - weights, sparse.diags_array(1 / diagonal)
        u = np.column_stack([cg(system, b, rtol=TOLERANCE, M=jacobi)[0] for b in sources.T])
        return softmax(u / u.std(), axis=1)
