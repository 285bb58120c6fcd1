"""What every task provides: how to split a graph, what a method sees, and how it is scored."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from pubench.core.graph import Graph, as_array
from pubench.core.method import Method, Prediction, Problem
from pubench.core.params import Configurable


class InvalidPrediction(ValueError):
    """A method returned something that cannot be scored."""


@dataclass(frozen=True)
class Scores:
    """Everything that a task measures of one prediction."""

    metrics: dict[str, float]
    validation: float | None = None
    """What tuning maximises, from validation nodes alone."""
    trace: list[dict[str, float | None]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Split(ABC):
    """One draw of observed and hidden labels. It keeps the truth."""

    test_mask: np.ndarray

    @abstractmethod
    def problem(self, device: str = "cpu") -> Problem:
        """The part that a method may see."""

    @abstractmethod
    def score(self, prediction: Prediction) -> Scores:
        """Measure a prediction, or raise `InvalidPrediction`."""


class Task(Configurable):
    """A learning task. An instance is one setting of it, such as a label rate and a prior."""

    name: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]
    default_metrics: ClassVar[tuple[str, ...]]
    per_dataset: ClassVar[tuple[str, ...]] = ()
    """Fields that may differ between the columns of one table."""

    split_seed: Annotated[int, Field(ge=0, lt=2**32)] | None = None
    """Hold one split fixed. By default each seed draws its own."""

    @abstractmethod
    def split(self, graph: Graph, seed: int) -> Split:
        """Draw the split for a seed, or raise `UsageError` if the graph does not allow one."""

    @abstractmethod
    def describe(self) -> str:
        """The protocol, as a phrase for a table's caption."""

    def describe_dataset(self, graph: Graph) -> str:
        """What a caption should add about one dataset, if anything."""
        return ""

    def for_method(self, method: Method) -> Self:
        """The setting without what the method ignores, so that equal runs are done once."""
        return self

    def for_tuning(self) -> Self:
        """The setting with validation nodes set aside."""
        return self

    def split_random_state(self, seed: int) -> np.random.RandomState:
        # The legacy generator, because its stream is frozen and GRAB's authors used it.
        return np.random.RandomState(seed if self.split_seed is None else self.split_seed)

    def describe_split(self) -> str:
        if self.split_seed is None:
            return "a fresh split for each seed"
        return f"one fixed split (split seed {self.split_seed})"


def checked_probabilities(values: Any, shape: tuple[int, ...]) -> np.ndarray:
    """The values as float64, if they are probabilities of the right shape."""
    probabilities = checked_shape(values, shape, "probabilities").astype(np.float64)
    if np.isnan(probabilities).any():
        raise InvalidPrediction("the probabilities hold NaN")
    low, high = probabilities.min(), probabilities.max()
    if low < 0 or high > 1 + 1e-6:
        raise InvalidPrediction(f"the probabilities run from {low:g} to {high:g}, outside 0 to 1")
    return probabilities


def checked_shape(values: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    array = as_array(values)
    if array.shape != shape:
        raise InvalidPrediction(f"the {name} have shape {array.shape}, not {shape}")
    return array
