"""The contract between the harness and a method: a `Problem` in, a `Prediction` out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from pubench.data.graph import Graph
from pubench.params import Configurable

if TYPE_CHECKING:
    from torch_geometric.data import Data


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


@dataclass(frozen=True, eq=False)
class Prediction:
    """A method's answer for every node."""

    probabilities: np.ndarray
    """`[nodes]`, the chance of being positive, for PU; `[nodes, classes]` for SSL."""
    decisions: np.ndarray | None = None
    """The method's own calls. The default is a cut at 0.5, or the likeliest class."""
    prior: float | None = None
    """The estimated positive share of the unlabeled nodes."""
    prior_interval: tuple[float, float] | None = None
    """A 90% interval around `prior`."""
    trace: Sequence[Round] = ()
    artifacts: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Arrays to store beside the result, such as a learned graph."""
    warnings: Sequence[str] = ()
    """Sentences that `rank` passes on to someone who will act on this prediction."""


class Method(Configurable):
    """A learning method. Its typed fields are its hyperparameters; its docstring describes it.

    Implement `fit`, or `fit_many` where several problems train faster together.
    """

    title: ClassVar[str] = ""
    """The spelling in the method's paper, which is accepted as a name too."""
    uses_prior: ClassVar[bool] = False
    """Whether a PU method reads `problem.prior`. Otherwise one run serves every prior setting."""
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {}
    """What `--tune` searches when the user gives no grid."""
    quick: ClassVar[Mapping[str, Any]] = {}
    """Parameters for a fast, rough fit, as the contract checks and the smoke board use."""

    def check(self, graph: Graph) -> None:
        """Raise `UsageError`, before any work starts, if the method cannot run on this graph."""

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
