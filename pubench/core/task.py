"""What every task provides: how to split a graph, what a method sees, and how it is scored."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from pubench.core.errors import UsageError
from pubench.core.graph import Graph
from pubench.core.method import Method, Prediction, Problem
from pubench.core.params import Configurable
from pubench.core.registry import current


@dataclass(frozen=True)
class Metric:
    """A measure of a prediction, and how to show it."""

    function: Callable[..., float | None]
    """`f(truth, probabilities, decisions)` over the scored nodes. None means "does not apply"."""
    title: str = ""
    lower_is_better: bool = False
    percent: bool = True
    """Whether tables show 100 times the value."""
    sees_split: bool = False
    """Call `f(split, prediction)` instead, for a measure that needs the graph or the prior."""

    @classmethod
    def of(cls, name: str, offer: Callable[..., float | None]) -> Metric:
        metric = offer if isinstance(offer, Metric) else cls(offer)
        return replace(metric, title=metric.title or name)

    def __call__(self, split: Split, prediction: Prediction) -> float | None:
        if self.sees_split:
            return self.function(split, prediction)
        arrays: list[Any] = [split.truth, prediction.probabilities, prediction.decisions]
        return self.function(*(array[split.test_mask] for array in arrays))


@dataclass(frozen=True)
class Scores:
    """Everything that a task measures of one prediction."""

    metrics: dict[str, float]
    validation: float | None = None
    trace: list[dict[str, float | None]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False, kw_only=True)
class Split(ABC):
    """One draw of observed and hidden labels. It keeps the truth."""

    task: Any
    graph: Graph
    seed: int
    truth: np.ndarray
    train_mask: np.ndarray
    val_mask: np.ndarray
    test_mask: np.ndarray

    @abstractmethod
    def problem(self, device: str = "cpu") -> Problem:
        """The part that a method may see."""

    @property
    def visible_graph(self) -> Graph:
        return self.graph.without_labels()

    def answer(self, prediction: Prediction) -> Prediction:
        """The prediction for every node of the graph, from the method's for its problem."""
        return prediction

    def checked(self, answer: Prediction) -> Prediction:
        """The answer as NumPy arrays, with its decisions."""
        return answer.checked(len(self.truth), *np.shape(answer.probabilities)[1:])

    def calls(self, answer: Prediction) -> np.ndarray:
        """The decisions that are scored."""
        assert answer.decisions is not None
        return answer.decisions

    def validation_score(self, answer: Prediction) -> float | None:
        """What tuning maximises, from validation nodes alone. None if there are none."""
        return None

    def score_round(self, probabilities: np.ndarray) -> dict[str, float]:
        """What to record of each round of an iterative method."""
        return {}

    def score(self, answer: Prediction) -> Scores:
        """Measure a prediction for every node, by each metric of the task."""
        answer = self.checked(answer)
        called = replace(answer, decisions=(calls := self.calls(answer)))
        values = {name: metric(self, called) for name, metric in self.task.metrics().items()}
        for name, value in values.items():
            if np.ndim(value) or isinstance(value, str):
                raise TypeError(f"the metric {name} must return one number, not {value!r:.60}")
        defined = {name: float(value) for name, value in values.items() if value is not None}
        trace = [
            {"loss": None if math.isnan(step.loss) else step.loss, "prior": step.prior}
            | self.score_round(step.probabilities)
            for step in answer.trace
        ]
        return Scores(
            {name: value for name, value in defined.items() if math.isfinite(value)},
            self.validation_score(answer),
            trace,
            _warn_if_constant(calls[self.test_mask]),
        )


def _warn_if_constant(calls: np.ndarray) -> list[str]:
    if len(calls) < 2 or (calls != calls[0]).any():
        return []
    if calls.dtype != bool:
        return ["gives every point the same class"]
    return [f"calls every node {'positive' if calls.flat[0] else 'negative'}"]


class Task(Configurable):
    """A learning task. Its typed fields are its settings, and each is an option of `run`."""

    default_methods: ClassVar[str] = ""
    default_metrics: ClassVar[tuple[str, ...]] = ()
    """Those that tables show unless others are asked for. With none, they show all."""
    per_dataset: ClassVar[tuple[str, ...]] = ()
    """Settings that hold a list, and may differ between the columns of one table."""
    check_settings: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """For the contract checks, on 120 nodes: a `usual`, an `other` and a `scarce` setting."""

    split_seed: int | None = Field(
        None, ge=0, lt=2**32, description="Hold one split fixed. By default each seed has its own."
    )
    splits: Literal["drawn", "fixed"] = Field(
        "drawn", description="fixed takes the dataset's own splits, in turn."
    )

    @abstractmethod
    def split(self, graph: Graph, seed: int) -> Split:
        """Draw the split for a seed, or raise `UsageError` if the graph does not allow one."""

    @classmethod
    def metrics(cls) -> dict[str, Metric]:
        """Those that plugins offer for this task, or for one that it extends."""
        entries = current().for_task("metric", cls).working()
        return {entry.name: Metric.of(entry.name, entry.value) for entry in entries}

    def describe(self) -> str:
        """The protocol, as a phrase for a table's caption."""
        changed = self.changed_params.items()
        own = [f"{name} {value}" for name, value in changed if name not in Task.model_fields]
        return ", ".join([*own, self.describe_split()])

    def describe_dataset(self, graph: Graph) -> str:
        """What a caption should add about one dataset, if anything."""
        return ""

    def describe_split(self) -> str:
        if self.splits == "fixed":
            which = "splits" if self.split_seed is None else f"split {self.split_seed}"
            return f"the dataset's own {which}"
        if self.split_seed is None:
            return "a fresh split for each seed"
        return f"one fixed split (split seed {self.split_seed})"

    def for_method(self, method: Method) -> Self:
        """The setting without what the method ignores, so that equal runs are done once."""
        return self

    def for_fit(self, method: Method) -> Self:
        """`for_method`, also without what only scoring reads, so that one fit serves them all."""
        return self.for_method(method)

    def for_tuning(self) -> Self:
        """The setting with validation nodes set aside."""
        return self

    def data_digest(self, graph: Graph) -> str:
        """A hash of all that this setting reads of a dataset."""
        own = [masks.digest[:8] for masks in graph.splits] if self.splits == "fixed" else []
        return "".join([graph.digest, *own])

    def split_random_state(self, seed: int) -> np.random.RandomState:
        # The legacy generator, because its stream is frozen and GRAB's authors used it.
        return np.random.RandomState(seed if self.split_seed is None else self.split_seed)

    def fixed_masks(self, graph: Graph, seed: int) -> Sequence[np.ndarray]:
        """The training, validation and test masks of one of the dataset's splits."""
        if not graph.splits:
            raise UsageError("It has no splits of its own. Leave out --splits fixed.")
        turn = seed if self.split_seed is None else self.split_seed
        return graph.splits[turn % len(graph.splits)]
