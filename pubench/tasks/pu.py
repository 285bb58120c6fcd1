"""Positive-unlabeled node classification, with the protocol of Yoo et al. (ICDM 2021)."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from pubench.core.errors import UsageError
from pubench.core.graph import UNKNOWN, Graph, read_only
from pubench.core.method import Method, Prediction, Problem, Round
from pubench.core.task import (
    InvalidPrediction,
    Scores,
    Split,
    Task,
    checked_probabilities,
    checked_shape,
)
from pubench.tasks.binary_metrics import decision_metrics, ranking_metrics
from pubench.tasks.labeling import Labeling, choose_labeled

HELD_OUT_SHARE = 0.2  # of the known positives, under validation="positives"
VALIDATION_POSITIVES, VALIDATION_NEGATIVES = 0.1, 0.2  # of each class, under "negatives"


@dataclass(frozen=True, eq=False, kw_only=True)
class PUProblem(Problem):
    """A graph with some known positives and no known negatives."""

    labeled_mask: np.ndarray
    """True at the known positives."""
    prior: float | None = None
    """The positive share of the unlabeled nodes, for methods that declare `uses_prior`."""
    negative_mask: np.ndarray | None = None
    """Under `rank`, true at the known negatives, if there are any."""
    reviewed_mask: np.ndarray | None = None
    """Under `rank`, true where a review of the list gave the label, positive or negative."""


class PU(Task):
    """Find the hidden positives of a graph, given some positives and no negatives."""

    name: ClassVar = "pu"
    metrics: ClassVar = (
        *("f1", "accuracy", "precision", "recall", "auroc", "average_precision"),
        "prior_error",
    )
    default_metrics: ClassVar = ("f1", "accuracy")

    label_rate: Annotated[float, Field(gt=0, lt=1)] = 0.5
    prior: Literal["unknown", "known"] | None = "unknown"
    labeling: Labeling = "random"
    validation: Literal["positives", "negatives"] | None = None

    def split(self, graph: Graph, seed: int) -> "PUSplit":
        y, rng = graph.labels(), self.split_random_state(seed)
        truth, known = y == graph.positive, y != UNKNOWN
        positives, negatives = np.flatnonzero(truth), np.flatnonzero(known & ~truth)
        count = _share(self.label_rate, positives)
        if count == 0:
            raise UsageError(
                f"A label rate of {self.label_rate:g} leaves none of the {len(positives)} "
                f"positives labeled. Use at least {math.ceil(1e4 / len(positives)) / 1e4:g}."
            )
        labeled = choose_labeled(self.labeling, graph, positives, count, rng)
        held_out = np.empty(0, int)
        if self.validation == "positives":
            labeled, held_out = hold_out(labeled, rng)
        elif self.validation == "negatives":
            hidden = rng.permutation(np.setdiff1d(positives, labeled))
            held_out = np.append(
                hidden[: max(1, _share(VALIDATION_POSITIVES, positives))],
                rng.permutation(negatives)[: max(1, _share(VALIDATION_NEGATIVES, negatives))],
            )
        labeled_mask, val_mask = (np.isin(np.arange(len(y)), at) for at in (labeled, held_out))
        test_mask = known & ~labeled_mask & ~val_mask
        for kind, left in (("positive", truth), ("negative", ~truth)):
            if not left[test_mask].any():
                raise UsageError(f"No {kind} node is left to score. (A label of -1 means unknown.)")
        return PUSplit(self, graph, seed, truth, read_only(labeled_mask), val_mask, test_mask)

    def describe(self) -> str:
        how = {"random": "at random", "degree": "by degree", "cluster": "in clusters"}
        parts = [f"{100 * self.label_rate:g}% of the positives labeled {how[self.labeling]}"]
        if self.prior:
            parts.append(f"prior {self.prior}")
        parts.append(self.describe_split())
        if self.validation:
            nodes = "known positives" if self.validation == "positives" else "nodes of both classes"
            parts.append(f"validation on held-out {nodes}")
        return ", ".join(parts)

    def describe_dataset(self, graph: Graph) -> str:
        classes, counts = np.unique(graph.labels()[graph.y != UNKNOWN], return_counts=True)
        if len(classes) == 2 and graph.positive == 1:
            return ""
        largest = " (the largest)" if graph.positive == classes[counts.argmax()] else ""
        return f"class {graph.positive}{largest} is positive"

    def for_method(self, method: Method) -> Self:
        return self.model_copy(
            update={"prior": (self.prior or "unknown") if method.uses_prior else None}
        )

    def for_tuning(self) -> Self:
        return self.model_copy(update={"validation": self.validation or "positives"})


@dataclass(frozen=True, eq=False)
class PUSplit(Split):
    task: PU
    graph: Graph
    seed: int
    truth: np.ndarray
    labeled_mask: np.ndarray
    val_mask: np.ndarray
    test_mask: np.ndarray

    @property
    def true_prior(self) -> float:
        """The positive share of the unlabeled nodes whose truth is known."""
        return float(self.truth[self.test_mask | self.val_mask].mean())

    def problem(self, device: str = "cpu") -> PUProblem:
        priors = {None: None, "unknown": float(self.labeled_mask.mean()), "known": self.true_prior}
        return PUProblem(
            graph=self.graph.without_labels(),
            seed=self.seed,
            device=device,
            labeled_mask=read_only(self.labeled_mask.copy()),
            prior=priors[self.task.prior],
        )

    def score(self, prediction: Prediction) -> Scores:
        probabilities, decisions = checked_outputs(prediction, self.graph.num_nodes)
        truth, test = self.truth[self.test_mask], self.test_mask
        metrics = decision_metrics(truth, decisions[test])
        metrics |= ranking_metrics(truth, probabilities[test])
        # Where some truth is unknown, so is the share that the method estimates.
        if prediction.prior is not None and (self.graph.labels() != UNKNOWN).all():
            metrics["prior_error"] = abs(float(prediction.prior) / self.true_prior - 1)
        warnings = []
        if decisions[test].all() or not decisions[test].any():
            warnings.append(f"calls every node {'positive' if decisions[test][0] else 'negative'}")
        trace = [self._score_round(step) for step in prediction.trace]
        return Scores(metrics, self._validation_score(decisions), trace, warnings)

    def _score_round(self, step: Round) -> dict[str, float | None]:
        decisions = checked_probabilities(step.probabilities, self.truth.shape) > 0.5
        return {
            "loss": None if math.isnan(step.loss) else float(step.loss),
            "f1": decision_metrics(self.truth[self.test_mask], decisions[self.test_mask])["f1"],
            "prior": None if step.prior is None else float(step.prior),
            "true_prior": self.true_prior,
        }

    def _validation_score(self, decisions: np.ndarray) -> float | None:
        if self.task.validation == "negatives":
            return decision_metrics(self.truth[self.val_mask], decisions[self.val_mask])["f1"]
        if self.task.validation == "positives":
            # Lee and Liu's (2003) recall² / share called positive is precision × recall up to a
            # constant, so calling everything positive earns nothing.
            called = decisions[~self.labeled_mask].mean()
            return float(decisions[self.val_mask].mean() ** 2 / called) if called else 0.0
        return None


def hold_out(labeled: np.ndarray, rng: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
    """Split the indices of known positives into those to train on and those to validate on."""
    if len(labeled) < 2:
        raise UsageError("Validation needs at least two known positives, and there is one.")
    count = max(1, _share(HELD_OUT_SHARE, labeled))
    shuffled = rng.permutation(labeled)
    return shuffled[count:], shuffled[:count]


def checked_outputs(prediction: Prediction, num_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities and decisions of a valid PU prediction."""
    probabilities = checked_probabilities(prediction.probabilities, (num_nodes,))
    if prediction.prior is not None and not 0 <= prediction.prior <= 1:
        raise InvalidPrediction(f"the prior is {prediction.prior}, outside 0 to 1")
    warnings = prediction.warnings
    if not (isinstance(warnings, list | tuple) and all(isinstance(w, str) for w in warnings)):
        raise InvalidPrediction(f"the warnings must be a list of strings, not {warnings!r}")
    if prediction.decisions is None:
        return probabilities, probabilities > 0.5
    decisions = checked_shape(prediction.decisions, (num_nodes,), "decisions")
    if not np.isin(decisions, (0, 1)).all():
        raise InvalidPrediction("the decisions must be true or false")
    return probabilities, decisions.astype(bool)


def _share(rate: float, nodes: np.ndarray) -> int:
    return math.floor(rate * len(nodes) + 1e-9)  # 0.29 × 100 is 28.999… in floating point
