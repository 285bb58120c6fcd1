"""Fitting a PU method on a user's graph, in this process."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pubench.core.errors import UsageError
from pubench.core.graph import read_only
from pubench.core.method import Method, Prediction
from pubench.core.registry import Registry
from pubench.core.specs import expand, format_spec, parse_specs
from pubench.core.task import InvalidPrediction
from pubench.inputs.assembly import OwnGraph
from pubench.ranking import held_out
from pubench.runner.seeding import seeded
from pubench.tasks.pu import PUProblem, checked_outputs

DEFAULT_METHOD = "crossfit"


class MethodFailed(RuntimeError):
    """A method raised an error, or returned something that is no prediction."""


@dataclass(frozen=True)
class Candidate:
    label: str
    method: Method


def find_candidates(registry: Registry, specs: str | Sequence[str]) -> list[Candidate]:
    """The methods that text such as `grab[epsilon=0.8|0.9],nre` names."""
    candidates = []
    for spec in parse_specs(specs):
        entry = registry.methods["pu"][spec.name]
        grid = expand(spec.grid)
        for params in grid:
            label = spec.label if spec.label and len(grid) == 1 else format_spec(entry.name, params)
            candidates.append(Candidate(label, entry.value.configure(entry.name, params)))
    return candidates


@dataclass(frozen=True)
class Fitter:
    own: OwnGraph
    prior: float | None
    seed: int
    device: str

    def recovery(self, candidate: Candidate) -> held_out.Recovery:
        """Fit with some known positives hidden, and see where they rank."""
        known = self.own.positive_mask
        folds = held_out.draw_folds(self.own.graph, known, self.seed)
        predictions = self._fit(candidate, folds)
        outputs = [checked_outputs(each, len(known)) for each in predictions]
        return held_out.measure(folds, outputs, known)

    def final(self, candidate: Candidate) -> Prediction:
        """Fit with every known positive."""
        return self._fit(candidate, [np.empty(0, int)])[0]

    def _fit(self, candidate: Candidate, folds: Sequence[np.ndarray]) -> list[Prediction]:
        problems = [self._problem(candidate.method, hidden) for hidden in folds]
        try:
            with seeded(self.seed):
                predictions = list(candidate.method.fit_many(problems))
            if [type(each) for each in predictions] != [Prediction] * len(problems):
                raise InvalidPrediction("fit must return one pubench.Prediction for each problem")
            for prediction in predictions:
                checked_outputs(prediction, self.own.graph.num_nodes)
        except UsageError:
            raise
        except Exception as error:
            raise MethodFailed(
                f"{candidate.label} failed: {type(error).__name__}: {error}"
            ) from error
        return predictions

    def _problem(self, method: Method, hidden: np.ndarray) -> PUProblem:
        labeled = self.own.positive_mask.copy()
        unlabeled = (~labeled).sum()
        labeled[hidden] = False
        if not method.uses_prior:
            prior = None
        elif self.prior is None:
            prior = float(labeled.mean())
        else:
            prior = float((self.prior * unlabeled + len(hidden)) / (unlabeled + len(hidden)))
        return PUProblem(
            graph=self.own.graph,
            seed=self.seed,
            device=self.device,
            labeled_mask=read_only(labeled),
            prior=prior,
        )
