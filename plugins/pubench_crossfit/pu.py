"""The method and its parameters."""

from importlib import import_module
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from pubench import Method, Prediction, PUProblem, UsageError

CLUSTERED = (
    "The known positives seem to have been found through their neighbours, so crossfit judged each "
    "node by its own features, and its estimate is rough. If they are a random sample, use "
    "crossfit[labeling=random]."
)


class Crossfit(Method):
    """Stacks cross-fitted experts and infers the label rate, so it needs no prior and no tuning.

    It returns calibrated probabilities, the cut with the highest expected F1, and the prior with
    a 90% interval. It takes the known positives for a random sample of all positives, unless
    they are plainly clustered in the graph.
    """

    quick: ClassVar = {"folds": 3, "rounds": 2, "landmarks": 50, "trees": 10}

    folds: Annotated[int, Field(ge=2, le=50)] = 10
    rounds: Annotated[int, Field(ge=1)] = 3
    dimensions: Annotated[int, Field(ge=1)] = 64
    landmarks: Annotated[int, Field(ge=1, le=5000)] = 400
    trees: Annotated[int, Field(ge=0)] = 50
    labeling: Literal["auto", "random", "cluster"] = "auto"

    def warm_up(self) -> None:
        import_module("pubench_crossfit.clusters")

    def fit(self, problem: PUProblem) -> Prediction:
        # Late imports: listing the methods should not load SciPy's solvers.
        from threadpoolctl import threadpool_limits

        from pubench_crossfit.clusters import allow_for_clusters
        from pubench_crossfit.experts import Experts
        from pubench_crossfit.rounds import cross_fit, deal

        labeled = problem.labeled_mask
        if not labeled.any():
            raise UsageError("crossfit needs at least one known positive, and there is none.")
        if labeled.all():
            raise UsageError("crossfit needs unlabeled nodes, and every node is a known positive.")
        rng = np.random.default_rng(problem.seed)
        with threadpool_limits(1):  # threaded sums round differently
            experts = Experts(
                problem.graph, labeled, rng, self.dimensions, self.landmarks, self.trees
            )
            fold = deal(labeled, self.folds, rng)
            chances, link = cross_fit(experts, labeled, fold, self.rounds, rng)
            refit = None
            if self.labeling != "random":
                forced = self.labeling == "cluster"
                refit = allow_for_clusters(experts, labeled, fold, self.rounds, rng, link, forced)
                chances, link = refit or (chances, link)
        probabilities = np.where(labeled, 1.0, chances)
        return Prediction(
            probabilities,
            decisions=probabilities >= best_cut(chances[~labeled]),
            prior=link.prior,
            prior_interval=link.prior_interval,
            warnings=[CLUSTERED] if refit and self.labeling == "auto" else [],
        )


def best_cut(chances: np.ndarray) -> float:
    """The threshold with the highest F1, taking hits and positives at their expected counts."""
    values, counts = np.unique(chances, return_counts=True)
    hits, called = np.cumsum((values * counts)[::-1]), np.cumsum(counts[::-1])
    return float(values[::-1][np.argmax(hits / (called + hits[-1]))])
