"""`crossfit` for the ssl task: the method and its parameters."""

from importlib import import_module
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from pubench import Cost, Graph, Method, Prediction, SSLProblem

CALIBRATED_FROM = 30  # labels; fewer say little about how sure the experts should be


class Crossfit(Method):
    """Self-trains cheap experts, and weighs them on labels that they have not seen.

    It needs no tuning, so it trains on the validation labels too unless told otherwise. A labeled
    point gets the probabilities that it had while its label was hidden.
    """

    uses_gpu: ClassVar = False
    quick: ClassVar = {"folds": 3, "rounds": 2, "landmarks": 50}

    validation_labels: bool = True
    """Whether to train on the validation labels. Otherwise they are not read at all."""
    folds: Annotated[int, Field(ge=2, le=50)] = 5
    rounds: Annotated[int, Field(ge=0)] = 6
    k: Annotated[int, Field(ge=1)] = 10
    """The neighbours of each point."""
    dimensions: Annotated[int, Field(ge=1)] = 256
    """The most topics of a text, and the most principal components of a table."""
    landmarks: Annotated[int, Field(ge=1, le=5000)] = 400

    def estimate_cost(self, graph: Graph) -> Cost:
        width = min(graph.num_features, self.dimensions)
        return Cost(
            seconds=graph.num_nodes * (150 + 2 * width) * 1e-6,
            memory=graph.num_nodes * (4000 + 24 * width),
        )

    def warm_up(self) -> None:
        import_module("pubench_crossfit.ssl_rounds")
        import_module("sklearn.neighbors")

    def fit(self, problem: SSLProblem) -> Prediction:
        # Late imports: listing the methods should not load SciPy's solvers.
        from threadpoolctl import threadpool_limits

        from pubench_crossfit.ssl_experts import build_experts
        from pubench_crossfit.ssl_rounds import Folds, self_train

        parts = [problem.train_mask, *([problem.val_mask] if self.validation_labels else [])]
        y = np.where(np.any(parts, axis=0), problem.y, -1)
        counts = np.array([np.bincount(y[part], minlength=problem.num_classes) for part in parts])
        # Equal counts mean that the labels were drawn class by class, and say nothing of shares.
        sampled = counts[np.ptp(counts, axis=1) > 0].sum(axis=0)
        rng = np.random.default_rng(problem.seed)
        with threadpool_limits(1):  # threaded sums round differently
            folds = Folds(y, problem.num_classes, self.folds, rng)
            experts = build_experts(problem.graph, self.k, self.dimensions, self.landmarks, rng)
            probabilities = self_train(experts, folds, sampled, self.rounds)
        return Prediction(probabilities, calibrated=len(folds.hidden) >= CALIBRATED_FROM)
