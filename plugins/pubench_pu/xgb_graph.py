"""XGB-Graph of Tang et al., "GADBench", NeurIPS 2023, with scikit-learn's trees and PU bagging."""

from importlib import import_module
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from scipy import special

from pubench import Cost, Graph, Method, Prediction, PUProblem, compress_features, is_bag_of_words
from pubench_pu.cuts import cut_at_prior

QUANTILES = special.ndtr(np.linspace(-3.5, 3.5, 63))  # finest in the tails, for rare classes
WIDEST_TABLE = 256  # a wider one is reduced to so many directions
SECONDS_PER_VALUE = 1.5e-8  # for a tree to see one feature of one node


class XGBGraph(Method):
    """Boosted trees on each node's features, their means over its neighbourhood, and its degree."""

    title: ClassVar = "XGB-Graph"
    uses_prior: ClassVar = True
    uses_gpu: ClassVar = False
    grid: ClassVar = {"hops": (0, 2), "depth": (2, 4, 6), "trees": (50, 200)}
    quick: ClassVar = {"trees": 5, "folds": 2}

    hops: NonNegativeInt = 2
    """How many times the neighbours' mean is taken; 0 leaves only the degree of the graph."""
    topics: PositiveInt = 32
    """How many directions stand for a bag of words."""
    trees: PositiveInt = 50
    depth: PositiveInt = 4
    lr: PositiveFloat = 0.1
    folds: Annotated[int, Field(ge=2)] = 4
    """Each model learns from one fold of the unlabeled nodes, and scores the others."""

    def estimate_cost(self, graph: Graph) -> Cost:
        values = graph.num_nodes * min(graph.num_features, self._size(graph)) * (1 + self.hops)
        return Cost(seconds=SECONDS_PER_VALUE * values * self.trees, memory=24 * values)

    def warm_up(self) -> None:
        import_module("sklearn.ensemble")

    def fit(self, problem: PUProblem) -> Prediction:
        x, labeled = self.describe(problem.graph), problem.labeled_mask
        unlabeled = np.random.default_rng(problem.seed).permutation(np.flatnonzero(~labeled))
        totals, votes = np.zeros((2, len(x)))
        for negatives in np.array_split(unlabeled, min(self.folds, len(unlabeled))):
            train = np.append(np.flatnonzero(labeled), negatives)
            model = self._trees(problem.seed).fit(x[train], labeled[train])
            scored = np.delete(np.arange(len(x)), negatives)
            totals[scored] += model.predict_proba(x[scored])[:, 1]
            votes[scored] += 1
        scores = totals / np.maximum(votes, 1)
        return Prediction(scores, cut_at_prior(scores, problem))

    def describe(self, graph: Graph) -> np.ndarray:
        """The trees' input, as the numbers of quantile bins: binning in each fit is much slower."""
        links = graph.adjacency()
        degree = links.sum(axis=1)[:, None]
        blocks = [compress_features(graph.features, self._size(graph), graph.columns)]
        for _ in range(self.hops):
            blocks.append(links @ blocks[-1] / np.maximum(degree, 1))
        return np.column_stack([_bins(column) for block in [degree, *blocks] for column in block.T])

    def _size(self, graph: Graph) -> int:
        has_text = any(column.kind == "words" for column in graph.columns)
        return self.topics if has_text or is_bag_of_words(graph.features) else WIDEST_TABLE

    def _trees(self, seed: int) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier

        return HistGradientBoostingClassifier(
            max_iter=self.trees,
            max_depth=self.depth,
            learning_rate=self.lr,
            max_features=0.3,
            l2_regularization=10.0,
            min_samples_leaf=5,
            class_weight="balanced",
            early_stopping=False,
            random_state=seed,
        )


def _bins(values: np.ndarray) -> np.ndarray:
    edges = np.quantile(values, QUANTILES, method="lower")
    return np.searchsorted(edges, values).astype(np.uint8)
