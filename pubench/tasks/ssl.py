"""Semi-supervised classification with few labels and no graph (Vargas Vieyra et al. 2019)."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from pubench.core.arrays import read_only
from pubench.core.errors import UsageError
from pubench.core.graph import UNKNOWN, Graph
from pubench.core.method import Prediction, Problem
from pubench.core.task import Split, Task

TRAIN_PER_CLASS, TRAIN_SHARE = 20, 0.1  # by default, whichever gives fewer points
TIE_BREAK = 0.001  # of one validation point


@dataclass(frozen=True, eq=False, kw_only=True)
class SSLProblem(Problem):
    """Points, a few labeled for training and a few for validation, with edges only on request."""

    y: np.ndarray
    """The classes, numbered from 0, of the training and validation points; -1 elsewhere."""
    train_mask: np.ndarray
    """It holds every class at least once."""
    val_mask: np.ndarray
    num_classes: int

    def checked(self, prediction: Prediction) -> Prediction:
        return prediction.checked(self.graph.num_nodes, self.num_classes)


class SSL(Task):
    """Classify points into several classes, given a few labels and no graph."""

    default_methods: ClassVar = "pssl,gcn-knn"
    default_metrics: ClassVar = ("accuracy",)
    per_dataset: ClassVar = ("sizes",)
    check_settings: ClassVar = {
        "usual": {"sizes": (18, 24, 78)},
        "other": {"sizes": (12, 18, 60)},
        "scarce": {"sizes": (3, 6, 111)},  # one point of each of 3 classes
    }

    sizes: tuple[PositiveInt, PositiveInt, PositiveInt] | None = Field(
        None, description="TRAIN,VAL,TEST: the numbers of points in the split."
    )
    labeled: PositiveInt | None = Field(None, description="The number of training labels.")
    per_class: PositiveInt | None = Field(None, description="The training labels of each class.")
    stratified: bool = Field(True, description="Whether labels keep the classes in proportion.")
    edges: Literal["none", "given"] = Field(
        "none", description="given lets methods see the dataset's edges."
    )

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if sum(map(bool, [self.sizes, self.labeled, self.per_class, self.splits == "fixed"])) > 1:
            raise ValueError("give only one of sizes, labeled, per_class and fixed splits")
        return self

    def split(self, graph: Graph, seed: int) -> "SSLSplit":
        y = graph.labels()
        known = y != UNKNOWN
        truth = np.full(len(y), UNKNOWN)
        truth[known] = np.unique(y[known], return_inverse=True)[1]
        if truth.max() < 1:
            raise UsageError("The ssl task needs at least two classes, and the data has one.")
        if self.edges == "given" and not graph.num_edges:
            raise UsageError("It has no edges to give. Leave out --edges given.")
        masks = self.fixed_masks(graph, seed) if self.splits == "fixed" else self._draw(truth, seed)
        train, val, test = (mask & known for mask in masks)
        test &= ~train & ~val
        if len(np.unique(truth[train])) <= truth.max() or not (val.any() and test.any()):
            raise UsageError(
                "Its split needs every class in training, and validation and test points."
            )
        masks_by_part = {"train_mask": train, "val_mask": val, "test_mask": test}
        return SSLSplit(task=self, graph=graph, seed=seed, truth=truth, **masks_by_part)

    def _draw(self, truth: np.ndarray, seed: int) -> list[np.ndarray]:
        known = np.flatnonzero(truth != UNKNOWN)
        shuffled = self.split_random_state(seed).permutation(known)
        ends = np.cumsum(self._sizes(np.bincount(truth[known])))
        order = _order(truth[shuffled], self.per_class, self.stratified)
        return [np.isin(np.arange(len(truth)), at) for at in np.split(shuffled[order], ends)[:3]]

    def _sizes(self, counts: np.ndarray) -> tuple[int, int, int]:
        """By default, twice as many validation as training points, and the rest to test on."""
        points, classes = int(counts.sum()), len(counts)
        if self.per_class and self.per_class > counts.min():
            raise UsageError(f"A class has {counts.min()} points, not {self.per_class} to label.")
        usual = max(classes, min(TRAIN_PER_CLASS * classes, int(TRAIN_SHARE * points)))
        train = self.per_class * classes if self.per_class else self.labeled or usual
        validation = max(1, min(2 * train, (points - train) // 2))
        sizes = self.sizes or (train, validation, max(1, points - train - validation))
        if sum(sizes) > points:
            raise UsageError(
                "A split of {} training, {} validation and {} test points ".format(*sizes)
                + f"needs {sum(sizes)} points with a class, and the data has {points}."
            )
        if sizes[0] < classes:
            raise UsageError(f"{sizes[0]} training points cannot cover the {classes} classes.")
        return sizes

    def describe(self) -> str:
        parts = ["the dataset's edges given" if self.edges == "given" else "no graph given"]
        if self.per_class:
            parts.append(f"{self.per_class} labeled in each class")
        if self.labeled:
            parts.append(f"{self.labeled} labeled")
        if self.splits == "drawn" and not (self.per_class and self.stratified):
            parts.append(
                "labels stratified by class" if self.stratified else "labels not stratified"
            )
        return ", ".join([*parts, self.describe_split()])

    def describe_dataset(self, graph: Graph) -> str:
        split = self.split(graph, 0)
        sizes = "/".join(str(m.sum()) for m in (split.train_mask, split.val_mask, split.test_mask))
        withheld = ", edges withheld" if graph.num_edges and self.edges == "none" else ""
        return f"{sizes} training/validation/test points{withheld}"


class SSLSplit(Split):
    task: SSL

    @property
    def num_classes(self) -> int:
        return int(self.truth.max()) + 1

    @property
    def visible_graph(self) -> Graph:
        graph = self.graph.without_labels()
        return graph if self.task.edges == "given" else graph.without_edges()

    def problem(self, device: str = "cpu") -> SSLProblem:
        return SSLProblem(
            graph=self.visible_graph,
            seed=self.seed,
            device=device,
            y=read_only(np.where(self.train_mask | self.val_mask, self.truth, UNKNOWN)),
            train_mask=read_only(self.train_mask.copy()),
            val_mask=read_only(self.val_mask.copy()),
            num_classes=self.num_classes,
        )

    def validation_score(self, answer: Prediction) -> float:
        truth = self.truth[self.val_mask]
        # A few dozen validation points often tie on accuracy. The lower Brier score then wins.
        errors = answer.probabilities[self.val_mask] - np.eye(self.num_classes)[truth]
        tie_break = TIE_BREAK * (errors**2).sum(axis=1).mean() / len(truth)
        return float((self.calls(answer)[self.val_mask] == truth).mean() - tie_break)


def _order(y: np.ndarray, per_class: int | None, stratified: bool) -> np.ndarray:
    """An order that starts with `per_class` points of each class, or one, and may keep shares."""
    place = np.arange(1.0, len(y) + 1)
    for label in range(y.max() + 1):
        members = np.flatnonzero(y == label)
        if stratified:
            spread = members[per_class:]
            place[spread] = np.arange(0.5, len(spread)) / len(spread)
        place[members[: per_class or 1]] = 0
    return np.argsort(place, kind="stable")
