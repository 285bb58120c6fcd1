"""Logistic regression on smoothed features, after Wu et al.'s SGC, ICML 2019."""

from importlib import import_module
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from pubench import Method, Prediction, PUProblem, compress_features, smooth


class SGC(Method):
    """A blunt, class-balanced linear model on features smoothed over the graph; needs no prior."""

    title: ClassVar = "SGC"
    uses_gpu: ClassVar = False
    grid: ClassVar = {"steps": (0, 2, 10), "c": (0.01, 0.1, 1.0)}

    dimensions: PositiveInt = 64
    """How many directions of the features are kept."""
    steps: NonNegativeInt = 10
    """Steps of PageRank smoothing; 0 ignores the edges."""
    damping: Annotated[float, Field(gt=0, le=1)] = 0.9
    c: PositiveFloat = 0.01
    """The inverse of the L2 penalty."""

    def warm_up(self) -> None:
        import_module("sklearn.linear_model")

    def fit(self, problem: PUProblem) -> Prediction:
        graph = problem.graph
        own = directions(compress_features(graph.features, self.dimensions, graph.columns))
        x = directions(smooth(graph, own, self.steps, self.damping))
        return Prediction(balanced_scores(x, problem.labeled_mask, self.c))


def directions(x: np.ndarray) -> np.ndarray:
    """Centred rows of unit length."""
    centered = x - x.mean(axis=0, dtype=np.float64)
    return centered / np.linalg.norm(centered, axis=1, keepdims=True).clip(min=1e-6)


def balanced_scores(x: np.ndarray, labeled: np.ndarray, c: float) -> np.ndarray:
    """Logistic regression of the known positives against the rest, with equal weight on each."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=c, class_weight="balanced", solver="newton-cholesky")
    return model.fit(x, labeled).predict_proba(x)[:, 1]
