"""Fitting a PU method on a user's graph, in this process."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pubench.core.arrays import read_only
from pubench.core.errors import UsageError
from pubench.core.graph import Graph
from pubench.core.method import Method, Prediction
from pubench.plan.methods import Row
from pubench.ranking import held_out
from pubench.ranking.labels import Labels
from pubench.runner.fitting import checked_fit, prepare
from pubench.tasks.prior import estimate_prior
from pubench.tasks.pu import PUProblem


class MethodFailed(RuntimeError):
    """A method raised an error, or returned something that is no prediction."""


@contextmanager
def blaming(row: Row) -> Iterator[None]:
    """Report an error in the block as the method's failure."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        raise MethodFailed(f"{row.label} failed: {type(error).__name__}: {error}") from error


@dataclass(frozen=True, eq=False)
class Fitter:
    graph: Graph
    labels: Labels
    seed: int = 0
    device: str = "cpu"
    given_prior: float | None = None

    @cached_property
    def prior(self) -> float:
        """The positive share of the unlabeled nodes, for methods that need one."""
        return self.given_prior or estimate_prior(self.graph, self.labels.positive, self.seed)

    def final(self, row: Row) -> Prediction:
        """Fit with every label."""
        return self._fit(row, [np.empty(0, int)])[0]

    def recovery(self, row: Row, folds: held_out.Folds) -> held_out.Recovery:
        """Fit with each fold hidden, and see where it ranks."""
        predictions = self._fit(row, folds.hidden)
        scores = [each.probabilities for each in predictions]
        decisions = [np.asarray(each.decisions) for each in predictions]
        return held_out.measure(folds, self.labels, scores, decisions)

    def _fit(self, row: Row, folds: Sequence[np.ndarray]) -> list[Prediction]:
        problems = [self._problem(row.method, hidden) for hidden in folds]
        with blaming(row):
            prepare(row.method)
            return checked_fit(row.method, problems)

    def _problem(self, method: Method, hidden: np.ndarray) -> PUProblem:
        labeled, prior = self.labels.positive.copy(), None
        labeled[hidden] = False
        if method.uses_prior:
            prior = self.prior + (1 - self.prior) * len(hidden) / int((~labeled).sum())
        negative, reviewed = (
            read_only(mask.copy()) if mask.any() else None
            for mask in (self.labels.negative, self.labels.reviewed)
        )
        return PUProblem(
            graph=self.graph,
            seed=self.seed,
            device=self.device if method.uses_gpu else "cpu",
            labeled_mask=read_only(labeled),
            prior=prior,
            negative_mask=negative,
            reviewed_mask=reviewed,
        )
