"""Ma and Zhang, "PU-LP", ICME Workshops 2017, followed by a GCN as in the GRAB paper."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pubench import Graph, Prediction, PUProblem, UsageError, nn
from pubench_pu.katz import katz_similarity, spectral_radius
from pubench_pu.risks import CrossEntropy

USUAL_ALPHA = 0.01


class Pulp(CrossEntropy):
    """Adds the nodes with the highest Katz similarity to the positives, then uses cross-entropy."""

    title: ClassVar = "GCN+PULP"
    capturable: ClassVar = True

    alpha: PositiveFloat | None = None
    """The Katz decay. The default is 0.01, or half of the graph's limit if that is less."""
    steps: PositiveInt = 3
    """m: how many times the positives grow."""
    growth: NonNegativeFloat = 0.6
    """λ: how many nodes are added in all, for each known positive."""

    def check(self, graph: Graph) -> None:
        super().check(graph)
        if self.alpha is not None:
            self._decay(graph)

    def rounds(self, problem: PUProblem) -> nn.Rounds:
        trained = yield self.expand(problem.graph, problem.labeled_mask)
        return Prediction(trained.probabilities)

    def expand(self, graph: Graph, labeled_mask: np.ndarray) -> np.ndarray:
        """The known positives and the reliable ones, as a mask."""
        adjacency, alpha, positive = graph.adjacency(), self._decay(graph), labeled_mask.copy()
        count = int(self.growth * labeled_mask.sum() / self.steps + 1e-9)
        for _ in range(self.steps):
            similarity = np.where(positive, 0, katz_similarity(adjacency, positive, alpha))
            nearest = np.argsort(-similarity, kind="stable")[:count]
            positive[nearest[similarity[nearest] > 0]] = True  # never a node out of reach
        return positive

    def _decay(self, graph: Graph) -> float:
        radius = spectral_radius(graph.adjacency())
        if self.alpha is None:
            return min(USUAL_ALPHA, 0.5 / max(radius, 1))
        if self.alpha * radius >= 1:
            raise UsageError(
                f"Invalid alpha={self.alpha:g} for pulp: on this graph, Katz similarity needs "
                f"it to be below {1 / radius:.4g}, the inverse of the spectral radius."
            )
        return self.alpha
