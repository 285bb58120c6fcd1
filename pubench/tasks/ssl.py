"""Semi-supervised classification with few labels and no graph (Vargas Vieyra et al. 2019)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from pubench.core.errors import UsageError
from pubench.core.graph import UNKNOWN, Graph, read_only
from pubench.core.method import Prediction, Problem
from pubench.core.task import (
    InvalidPrediction,
    Scores,
    Split,
    Task,
    checked_probabilities,
    checked_shape,
)

TRAIN_PER_CLASS, TRAIN_SHARE = 20, 0.1  # by default, whichever gives fewer points
TIE_BREAK = 0.001  # of one validation point


@dataclass(frozen=True, eq=False, kw_only=True)
class SSLProblem(Problem):
    """Points with no edges, a few of them labeled for training and a few for validation."""

    y: np.ndarray
    """The classes, numbered from 0, of the training and validation points; -1 elsewhere."""
    train_mask: np.ndarray
    """It holds every class at least once."""
    val_mask: np.ndarray
    num_classes: int


class SSL(Task):
    """Classify points into several classes, given a few labels and no graph."""

    name: ClassVar = "ssl"
    metrics: ClassVar = ("accuracy",)
    default_metrics: ClassVar = ("accuracy",)
    per_dataset: ClassVar = ("sizes",)

    sizes: tuple[PositiveInt, PositiveInt, PositiveInt] | None = None
    """The numbers of training, validation and test points."""

    def split(self, graph: Graph, seed: int) -> "SSLSplit":
        ends = np.cumsum(self.sizes_for(graph))
        y = graph.labels()
        known = np.flatnonzero(y != UNKNOWN)
        truth = np.full(len(y), UNKNOWN)
        truth[known] = np.unique(y[known], return_inverse=True)[1]
        shuffled = self.split_random_state(seed).permutation(known)
        parts = np.split(shuffled[_stratified_order(truth[shuffled])], ends)[:3]
        return SSLSplit(graph, seed, truth, *(np.isin(np.arange(len(y)), at) for at in parts))

    def sizes_for(self, graph: Graph) -> tuple[int, int, int]:
        """The sizes given, or else the default ones, provided that the data can fill them."""
        y = graph.labels()
        points, classes = int((y != UNKNOWN).sum()), len(np.unique(y[y != UNKNOWN]))
        if classes < 2:
            raise UsageError("The ssl task needs at least two classes, and the data has one.")
        train, validation, test = self.sizes or _default_sizes(points, classes)
        if train + validation + test > points:
            raise UsageError(
                f"A split of {train} training, {validation} validation and {test} test points "
                f"needs {train + validation + test} points with a class, and the data has {points}."
            )
        if train < classes:
            raise UsageError(f"{train} training points cannot cover the {classes} classes.")
        return train, validation, test

    def describe(self) -> str:
        return f"no graph given, labels stratified by class, {self.describe_split()}"

    def describe_dataset(self, graph: Graph) -> str:
        sizes = "{}/{}/{} training/validation/test points".format(*self.sizes_for(graph))
        return f"{sizes}, edges withheld" if graph.num_edges else sizes


@dataclass(frozen=True, eq=False)
class SSLSplit(Split):
    graph: Graph
    seed: int
    truth: np.ndarray
    train_mask: np.ndarray
    val_mask: np.ndarray
    test_mask: np.ndarray

    @property
    def num_classes(self) -> int:
        return int(self.truth.max()) + 1

    def problem(self, device: str = "cpu") -> SSLProblem:
        return SSLProblem(
            graph=self.graph.without_labels().without_edges(),
            seed=self.seed,
            device=device,
            y=read_only(np.where(self.train_mask | self.val_mask, self.truth, UNKNOWN)),
            train_mask=read_only(self.train_mask.copy()),
            val_mask=read_only(self.val_mask.copy()),
            num_classes=self.num_classes,
        )

    def score(self, prediction: Prediction) -> Scores:
        probabilities, decisions = self._checked_outputs(prediction)
        correct, called = decisions == self.truth, decisions[self.test_mask]
        # A few dozen validation points often tie on accuracy. The lower Brier score then wins.
        errors = probabilities[self.val_mask] - np.eye(self.num_classes)[self.truth[self.val_mask]]
        tie_break = TIE_BREAK * (errors**2).sum(axis=1).mean() / self.val_mask.sum()
        constant = len(called) > 1 and (called == called[0]).all()
        return Scores(
            metrics={"accuracy": float(correct[self.test_mask].mean())},
            validation=float(correct[self.val_mask].mean() - tie_break),
            warnings=["gives every point the same class"] if constant else [],
        )

    def _checked_outputs(self, prediction: Prediction) -> tuple[np.ndarray, np.ndarray]:
        shape = (len(self.truth), self.num_classes)
        probabilities = checked_probabilities(prediction.probabilities, shape)
        if not np.allclose(probabilities.sum(axis=1), 1, atol=1e-3):
            raise InvalidPrediction("the probabilities of a point must add up to 1")
        if prediction.decisions is None:
            return probabilities, probabilities.argmax(axis=1)
        decisions = checked_shape(prediction.decisions, shape[:1], "decisions")
        if not np.isin(decisions, np.arange(self.num_classes)).all():
            raise InvalidPrediction(f"the decisions must be classes 0 to {self.num_classes - 1}")
        return probabilities, decisions


def _default_sizes(points: int, classes: int) -> tuple[int, int, int]:
    """Twice as many validation as training points, and the rest to test on."""
    train = max(classes, min(TRAIN_PER_CLASS * classes, int(TRAIN_SHARE * points)))
    validation = max(1, min(2 * train, (points - train) // 2))
    return train, validation, max(1, points - train - validation)


def _stratified_order(y: np.ndarray) -> np.ndarray:
    """An order that starts with one point of each class, then keeps the classes in proportion."""
    place = np.empty(len(y))
    for label, count in enumerate(np.bincount(y)):
        place[y == label] = np.append(0, np.arange(1.5, count) / count)
    return np.argsort(place, kind="stable")
