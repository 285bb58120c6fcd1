"""Fitting as the runner does, and comparing what comes out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pubench.core.errors import UsageError
from pubench.core.graph import Graph, as_array
from pubench.core.method import Method, Prediction, Problem
from pubench.core.task import InvalidPrediction, Split
from pubench.runner.seeding import seeded
from pubench.testing.cases import ContractError, generate_graph, setting_for

SEED = 1
ROUNDING = 1e-12


def draw(
    method: Method, task: str, graph: Graph | None = None, case: str = "usual", seed: int = SEED
) -> Split:
    """The task's own split, by default of a new graph, so that no check can spoil another."""
    return setting_for(method, task, case).split(graph or generate_graph(), seed)


def fit(method: Method, split: Split, problem: Problem | None = None) -> Prediction:
    """The method's valid prediction for one split. Like the runner, this calls `fit_many`."""
    return _fit_many(method, [split], [problem or split.problem()])[0]


def fit_alone(method: Method, split: Split) -> Prediction:
    """The valid prediction of the method's `fit`."""
    problem = split.problem()
    with seeded(problem.seed):
        return _valid(method.fit(problem), split)


def fit_together(method: Method, splits: Sequence[Split]) -> list[Prediction]:
    """One call of `fit_many` where the method has its own, and else one fit after another."""
    if method.fits_many():
        return _fit_many(method, splits, [split.problem() for split in splits])
    return [fit(method, split) for split in splits]


def difference(first: Prediction, second: Prediction, tolerance: float = ROUNDING) -> str:
    """How two predictions differ, or nothing if they agree."""
    for name in ("probabilities", "decisions", "prior", "prior_interval"):
        one, other = getattr(first, name), getattr(second, name)
        if (one is None) != (other is None):
            return f"only one result has {name}"
        if one is not None:
            gap = np.abs(as_array(one).astype(float) - as_array(other)).max()
            if not gap <= tolerance:
                return f"its {name} moved by up to {gap:.2g}"
    return ""


def _fit_many(
    method: Method, splits: Sequence[Split], problems: Sequence[Problem]
) -> list[Prediction]:
    try:
        method.check(problems[0].graph)
    except UsageError as error:
        raise ContractError(f"it refuses the generated graph: {error}") from None
    with seeded(problems[0].seed):
        predictions = list(method.fit_many(problems))
    if len(predictions) != len(problems):
        raise ContractError(f"{len(predictions)} predictions came for {len(problems)} problems")
    return [_valid(*pair) for pair in zip(predictions, splits, strict=True)]


def _valid(prediction: object, split: Split) -> Prediction:
    if not isinstance(prediction, Prediction):
        raise ContractError(f"it must return a pubench.Prediction, not {type(prediction).__name__}")
    try:
        split.score(prediction)
    except InvalidPrediction as error:
        raise ContractError(str(error)) from None
    for name, values in prediction.artifacts.items():
        if as_array(values).dtype == object:
            raise ContractError(f"the artifact {name!r} must be an array of numbers or text")
    # A copy, or a method that reuses its output buffer would always agree with itself.
    decisions = None if prediction.decisions is None else as_array(prediction.decisions).copy()
    probabilities = as_array(prediction.probabilities).copy()
    return replace(prediction, probabilities=probabilities, decisions=decisions)
