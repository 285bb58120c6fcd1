"""The contract between the harness and a method: a `Problem` in, a `Prediction` out."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from pubench.core.arrays import as_array
from pubench.core.graph import Graph
from pubench.core.params import Configurable

if TYPE_CHECKING:
    from torch_geometric.data import Data


class InvalidPrediction(ValueError):
    """A method returned something that cannot be scored."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """What a method may see. Each task adds the labels that it reveals; arrays are read-only."""

    graph: Graph
    seed: int
    device: str = "cpu"

    @property
    def x(self) -> np.ndarray:
        """The raw features, dense: `[nodes, features]`."""
        return self.graph.x

    @property
    def edge_index(self) -> np.ndarray:
        """Every edge in both directions: `[2, 2 * edges]`."""
        return self.graph.edge_index

    def checked(self, prediction: Prediction) -> Prediction:
        """A valid prediction as NumPy arrays, with its decisions. Else `InvalidPrediction`."""
        return prediction.checked(self.graph.num_nodes)

    def to_pyg(self) -> Data:
        """A copy of the graph and the revealed labels on the problem's device."""
        import torch
        from torch_geometric.data import Data

        arrays = {"x": self.x, "edge_index": self.edge_index}
        arrays |= {name: v for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        return Data(**{name: torch.tensor(v, device=self.device) for name, v in arrays.items()})


@dataclass(frozen=True, eq=False)
class Round:
    """One step of an iterative method. The task scores it, so the method never sees the score."""

    probabilities: np.ndarray
    loss: float = math.nan
    prior: float | None = None


@dataclass(frozen=True)
class Reason:
    """One thing that raises a node's score, by the account of the model that gave the score."""

    kind: Literal["column", "word", "neighbor", "edges"]
    """A feature column, one word of a column of text, a nearby node, or a summary of its edges."""
    subject: int | str
    """The index of the feature or of the node; for `edges`, a phrase such as "amount sent"."""
    effect: float
    """How far the log-odds of the score would fall without it."""
    value: float | None = None
    """The node's own value, where there is one."""
    typical: float | None = None
    """What most nodes have in its place."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """A method's answer for every node."""

    probabilities: np.ndarray
    """`[nodes]`, the chance of being positive, for PU; `[nodes, classes]` for SSL."""
    decisions: np.ndarray | None = None
    """The method's own calls. The default is a cut at 0.5, or the likeliest class."""
    prior: float | None = None
    """The estimated positive share of the unlabeled nodes."""
    prior_interval: tuple[float | None, float | None] | None = None
    """A 90% interval for that share. An end is None where the evidence does not support one."""
    trace: Sequence[Round] = ()
    artifacts: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Arrays to store beside the result, such as a learned graph."""
    warnings: Sequence[str] = ()
    """Sentences that `rank` passes on to someone who will act on this prediction."""
    calibrated: bool = False
    """Whether `probabilities` can be read as chances, and not only as an order."""
    explain: Callable[[np.ndarray], Sequence[Sequence[Reason]]] | None = None
    """Gives the reasons of each of some nodes, the strongest first. Only `rank` calls it."""

    def checked(self, nodes: int, classes: int | None = None) -> Prediction:
        """A checked copy, with its decisions. With no `classes`, a node has one probability."""
        shape = (nodes,) if classes is None else (nodes, classes)
        probabilities = _probabilities(self.probabilities, shape)
        if classes and not np.allclose(probabilities.sum(axis=1), 1, atol=1e-3):
            raise InvalidPrediction("the probabilities of a point must add up to 1")
        if self.decisions is None:
            decisions = probabilities.argmax(axis=1) if classes else probabilities > 0.5
        else:
            decisions = _shaped(self.decisions, (nodes,), "decisions")
            if not np.isin(decisions, range(classes or 2)).all():
                allowed = f"classes 0 to {classes - 1}" if classes else "true or false"
                raise InvalidPrediction(f"the decisions must be {allowed}")
        if self.prior is not None and not 0 <= self.prior <= 1:
            raise InvalidPrediction(f"the prior is {self.prior}, outside 0 to 1")
        said = self.warnings
        if not (isinstance(said, list | tuple) and all(isinstance(each, str) for each in said)):
            raise InvalidPrediction(f"the warnings must be a list of strings, not {said!r}")
        artifacts = {name: as_array(values) for name, values in self.artifacts.items()}
        for name, values in artifacts.items():
            if values.dtype.hasobject:
                raise InvalidPrediction(
                    f"the artifact {name!r} must be an array of numbers or text"
                )
        return replace(
            self,
            probabilities=probabilities,
            decisions=decisions.astype(np.int64 if classes else bool),
            prior=_number(self.prior),
            trace=[
                Round(
                    _probabilities(each.probabilities, shape), float(each.loss), _number(each.prior)
                )
                for each in self.trace
            ],
            artifacts=artifacts,
        )


def _probabilities(values: Any, shape: tuple[int, ...]) -> np.ndarray:
    probabilities = _shaped(values, shape, "probabilities").astype(np.float64)
    if np.isnan(probabilities).any():
        raise InvalidPrediction("the probabilities hold NaN")
    low, high = probabilities.min(), probabilities.max()
    if low < 0 or high > 1 + 1e-6:
        raise InvalidPrediction(f"the probabilities run from {low:g} to {high:g}, outside 0 to 1")
    return probabilities


def _shaped(values: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    array = as_array(values)
    if array.shape != shape:
        raise InvalidPrediction(f"the {name} have shape {array.shape}, not {shape}")
    return array


def _number(value: Any) -> float | None:
    return None if value is None else float(value)


@dataclass(frozen=True)
class Cost:
    """What one fit needs, to within a small factor."""

    seconds: float = 0.0
    """On one core."""
    memory: float = 0.0
    """In bytes."""


class Method(Configurable):
    """A learning method. Its typed fields are its hyperparameters; its docstring describes it.

    Implement `fit`, or `fit_many` where several problems train faster together.
    """

    title: ClassVar[str] = ""
    """The spelling in the method's paper, which is accepted as a name too."""
    uses_prior: ClassVar[bool] = False
    """Whether a PU method reads `problem.prior`. Otherwise one run serves every prior setting."""
    uses_gpu: ClassVar[bool] = True
    """Whether the method can compute on `problem.device`. Otherwise it always gets a CPU."""
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {}
    """What `--tune` searches when the user gives no grid."""
    quick: ClassVar[Mapping[str, Any]] = {}
    """Parameters for a fast, rough fit, as the contract checks and the smoke board use."""

    def check(self, graph: Graph) -> None:
        """Raise `UsageError`, before any work starts, if the method cannot run on this graph."""

    def graph_attributes(self) -> Collection[str]:
        """Which of `graph.attributes`, such as weights, it reads. Users are told of the others."""
        return ()

    def estimate_cost(self, graph: Graph) -> Cost:
        """What a fit would need. Hours, or more memory than there is, are announced beforehand."""
        return Cost()

    def warm_up(self) -> None:
        """Load what a process needs only once, so that its first run is not charged the time."""

    def fit(self, problem: Any) -> Prediction:
        """Learn from one problem and predict every node."""
        if not self.fits_many():
            raise NotImplementedError(f"{type(self).__name__} must define fit or fit_many")
        return self.fit_many([problem])[0]

    def fit_many(self, problems: Sequence[Any]) -> list[Prediction]:
        """Fit problems that share a graph and a device, each exactly as `fit` would."""
        return [self.fit(problem) for problem in problems]

    @classmethod
    def fits_many(cls) -> bool:
        """Whether the method has a fast path of its own for several problems."""
        return cls.fit_many is not Method.fit_many
