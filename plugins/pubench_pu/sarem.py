"""Bekker et al., "Beyond the Selected Completely At Random Assumption", ECML PKDD 2019."""

from importlib import import_module
from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from pubench import (
    Graph,
    Method,
    Prediction,
    PUProblem,
    Round,
    UsageError,
    compress_features,
    smooth,
)
from pubench_pu.sgc import balanced_scores, directions

FIRST_C = 0.01  # the first guess is blunt, so that it reaches well past the known positives


class SarEM(Method):
    """Learns the class and each positive's chance of being labeled together; needs no prior."""

    title: ClassVar = "SAR-EM"
    uses_gpu: ClassVar = False
    grid: ClassVar = {"c": (1.0, 10.0, 100.0), "rounds": (3, 10, 30)}
    quick: ClassVar = {"rounds": 3}

    degree: bool = True
    """Whether the chance of being labeled may depend on the degree."""
    columns: str = ""
    """Names of features on which it may depend too, joined by +."""
    dimensions: PositiveInt = 32
    """How many directions of the features are kept, and as many of their smoothed copy."""
    c: PositiveFloat = 10.0
    """The inverse of the class model's L2 penalty."""
    rounds: PositiveInt = 10
    """Few, since the penalty slowly shrinks the class to the known positives."""

    def check(self, graph: Graph) -> None:
        self._attributes(graph)

    def warm_up(self) -> None:
        import_module("sklearn.linear_model")

    def fit(self, problem: PUProblem) -> Prediction:
        from sklearn.linear_model import LogisticRegression

        graph, labeled = problem.graph, problem.labeled_mask
        own = directions(compress_features(graph.features, self.dimensions, graph.columns))
        x, attributes = np.hstack([own, directions(smooth(graph, own))]), self._attributes(graph)
        classifier = LogisticRegression(C=self.c, solver="newton-cholesky", warm_start=True)
        labeling = LogisticRegression(solver="newton-cholesky")
        twice, both_labels = np.vstack([x, x]), np.repeat([True, False], len(x))
        posterior, trace = np.where(labeled, 1, balanced_scores(x, labeled, FIRST_C)), []
        for _ in range(self.rounds):
            classifier.fit(twice, both_labels, np.append(posterior, 1 - posterior))  # M-step
            labeling.fit(attributes, labeled, posterior)
            f, e = classifier.predict_proba(x)[:, 1], labeling.predict_proba(attributes)[:, 1]
            posterior = np.where(labeled, 1, f * (1 - e) / (1 - f * e))  # E-step
            loss = -np.log(np.where(labeled, f * e, 1 - f * e)).mean()
            trace.append(Round(posterior, loss, float(posterior[~labeled].mean())))
        return Prediction(posterior, prior=trace[-1].prior, trace=trace)

    def _attributes(self, graph: Graph) -> np.ndarray:
        """What the labeling may depend on, as normal scores."""
        columns = [graph.adjacency().sum(axis=1) if self.degree else np.zeros(graph.num_nodes)]
        for name in filter(None, self.columns.split("+")):
            named = [i for i in range(graph.num_features) if graph.feature_name(i) == name]
            if not named:
                first = graph.feature_name(0)
                raise UsageError(f"no feature is named {name!r}. The first is named {first!r}.")
            columns.append(graph.features @ (np.arange(graph.num_features) == named[0]))
        return compress_features(np.column_stack(columns), len(columns))
