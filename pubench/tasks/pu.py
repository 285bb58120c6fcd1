"""Positive-unlabeled node classification, with the protocol of Yoo et al. (ICDM 2021)."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, field_validator, model_validator

from pubench.core.arrays import read_only
from pubench.core.errors import UsageError
from pubench.core.graph import UNKNOWN, Graph
from pubench.core.method import Method, Prediction, Problem
from pubench.core.registry import current
from pubench.core.task import Split, Task
from pubench.tasks.metrics import f1

HELD_OUT_SHARE = 0.2  # of the known positives, under validation="positives"
VALIDATION_POSITIVES, VALIDATION_NEGATIVES = 0.1, 0.2  # of each class, under "negatives"
NAMED_PRIORS = ("unknown", "known", "estimated")
HIGHEST_PRIOR = 0.99  # where a multiple of the true prior is capped
CUTS = {"prior": "cut at the prior", "oracle": "oracle cut, chosen on the test labels"}


@dataclass(frozen=True, eq=False, kw_only=True)
class PUProblem(Problem):
    """A graph with some known positives."""

    labeled_mask: np.ndarray
    """True at the known positives."""
    prior: float | None = None
    """The positive share of the unlabeled nodes, for methods that declare `uses_prior`."""
    validation_labels: np.ndarray | None = None
    """With validation nodes of both classes: 1 or 0 at those, and -1 elsewhere. Not to train on."""
    negative_mask: np.ndarray | None = None
    """Under `rank`, true at the known negatives, if there are any."""
    reviewed_mask: np.ndarray | None = None
    """Under `rank`, true where a review of the list gave the label, positive or negative."""


class PU(Task):
    """Find the hidden positives of a graph, given some positives and no negatives."""

    default_methods: ClassVar = "grab,nre"
    default_metrics: ClassVar = ("f1", "accuracy")
    check_settings: ClassVar = {
        "usual": {"prior": "known"},
        "other": {"label_rate": 0.25, "prior": "unknown"},
        "scarce": {"labeled": 1, "prior": "known"},
    }

    label_rate: float | None = Field(
        0.5, gt=0, lt=1, description="The share of the positives that is labeled."
    )
    labeled: PositiveInt | None = Field(None, description="Their number, in place of a share.")
    prior: str | float | None = Field(
        "unknown",
        description="unknown, known, estimated, a share such as 0.1, or 0.5x for half the truth.",
    )
    labeling: str = Field("random", description="random, degree, cluster, rule, or a plugin's.")
    threshold: Literal["method", "prior", "oracle"] = Field(
        "method", description="The method's own cut, one at the prior, or the oracle's best."
    )
    validation: Literal["positives", "negatives"] | None = Field(
        None, description="Validate on known positives (as --tune does), or add negatives."
    )

    @model_validator(mode="before")
    @classmethod
    def _rate_or_count(cls, given: dict[str, Any]) -> dict[str, Any]:
        given = given if given.get("labeled") is None else {"label_rate": None} | given
        if (given.get("label_rate", 0.5) is None) == (given.get("labeled") is None):
            raise ValueError("give either label_rate or labeled")
        return given

    @field_validator("prior")
    @classmethod
    def _read_prior(cls, prior: str | float | None) -> str | float | None:
        if prior is None or prior in NAMED_PRIORS:
            return prior
        with suppress(ValueError):
            number = float(str(prior).removesuffix("x"))
            if str(prior).endswith("x") and 0 < number < math.inf:
                return f"{number:g}x"
            if 0 < number < 1:
                return number
        raise ValueError(
            f"it should be {', '.join(NAMED_PRIORS)}, a share between 0 and 1, or a multiple of "
            "the true prior such as 0.5x"
        )

    def split(self, graph: Graph, seed: int) -> "PUSplit":
        rng, truth = self.split_random_state(seed), graph.positive_mask()
        known = graph.labels() != UNKNOWN
        fixed = self.fixed_masks(graph, seed) if self.splits == "fixed" else None
        train, val, test = [mask & known for mask in fixed] if fixed else [known] * 3
        labeled = self._label(graph, np.flatnonzero(truth & train), rng)
        held_out = np.empty(0, int)
        if self.validation == "positives":
            labeled, held_out = _hold_out(labeled, rng)
        elif self.validation == "negatives" and fixed:
            held_out = np.flatnonzero(val)
        elif self.validation == "negatives":
            positives, negatives = np.flatnonzero(truth), np.flatnonzero(known & ~truth)
            hidden = rng.permutation(np.setdiff1d(positives, labeled))
            held_out = np.append(
                hidden[: max(1, _share(VALIDATION_POSITIVES, positives))],
                rng.permutation(negatives)[: max(1, _share(VALIDATION_NEGATIVES, negatives))],
            )
        train, val = (np.isin(np.arange(len(truth)), at) for at in (labeled, held_out))
        test = test & ~train & ~val
        for kind, left in (("positive", truth), ("negative", ~truth)):
            if not left[test].any():
                raise UsageError(f"No {kind} node is left to score. (A label of -1 means unknown.)")
        if self.validation and not truth[val].any():
            raise UsageError("No positive node is left to validate on.")
        masks = {"train_mask": train, "val_mask": val, "test_mask": test}
        return PUSplit(task=self, graph=graph, seed=seed, truth=truth, **masks)

    def _label(self, graph: Graph, positives: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
        count = self.labeled or _share(self.label_rate or 0, positives)
        if len(positives) < max(count, 1):
            raise UsageError(
                f"It has {len(positives)} positives, too few to label {count or 'one'}."
            )
        if count == 0:
            raise UsageError(
                f"A label rate of {self.label_rate:g} leaves none of the {len(positives)} "
                f"positives labeled. Use at least {math.ceil(1e4 / len(positives)) / 1e4:g}."
            )
        labeling = current().labelings[self.labeling].value
        labeled = np.asarray(labeling(graph, positives.copy(), count, rng))
        if labeled.shape != (count,) or len(np.intersect1d(labeled, positives)) != count:
            raise UsageError(
                f"The labeling {self.labeling} must return the indices of {count} different nodes "
                "among the positives that it is given."
            )
        return labeled

    def describe(self) -> str:
        amount = self.labeled or f"{100 * (self.label_rate or 0):g}%"
        how = "at random" if self.labeling == "random" else f"by {self.labeling}"
        parts = [f"{amount} of the positives labeled {how}"]
        if self.prior:
            parts.append(f"prior {self.prior}".replace("x", " times the truth"))
        if self.threshold in CUTS:
            parts.append(CUTS[self.threshold])
        parts += [f"{k} {v}" for k, v in self.changed_params.items() if k not in PU.model_fields]
        parts.append(self.describe_split())
        if self.validation:
            nodes = "known positives" if self.validation == "positives" else "nodes of both classes"
            parts.append(f"validation on held-out {nodes}")
        return ", ".join(parts)

    def describe_dataset(self, graph: Graph) -> str:
        if isinstance(graph.positive, tuple):
            return f"classes {' and '.join(map(str, graph.positive))} are positive"
        classes, counts = np.unique(graph.labels()[graph.y != UNKNOWN], return_counts=True)
        if len(classes) == 2 and graph.positive == 1:
            return ""
        largest = " (the largest)" if graph.positive == classes[counts.argmax()] else ""
        return f"class {graph.positive}{largest} is positive"

    def for_method(self, method: Method) -> Self:
        needed = method.uses_prior or self.threshold == "prior"
        return self.model_copy(update={"prior": (self.prior or "unknown") if needed else None})

    def for_fit(self, method: Method) -> Self:
        return self.model_copy(update={"threshold": "method"}).for_method(method)

    def for_tuning(self) -> Self:
        return self.model_copy(update={"validation": self.validation or "positives"})


class PUSplit(Split):
    task: PU

    @property
    def labeled_mask(self) -> np.ndarray:
        return self.train_mask

    @property
    def true_prior(self) -> float:
        """The positive share of the unlabeled nodes whose truth is known."""
        return float(self.truth[self._unlabeled_with_truth].mean())

    @property
    def _unlabeled_with_truth(self) -> np.ndarray:
        return ~self.labeled_mask & (self.graph.labels() != UNKNOWN)

    @cached_property
    def prior(self) -> float | None:
        """The prior that the setting supplies."""
        match self.task.prior:
            case "unknown":
                return float(self.labeled_mask.mean())
            case "known":
                return self.true_prior
            case "estimated":
                from pubench.tasks.prior import estimate_prior  # its solvers are slow to import

                return estimate_prior(self.visible_graph, self.labeled_mask, self.seed)
            case str(multiple):
                return min(float(multiple.removesuffix("x")) * self.true_prior, HIGHEST_PRIOR)
            case share:
                return share

    def problem(self, device: str = "cpu") -> PUProblem:
        revealed = read_only(np.where(self.val_mask, self.truth, UNKNOWN))
        return PUProblem(
            graph=self.visible_graph,
            seed=self.seed,
            device=device,
            labeled_mask=read_only(self.labeled_mask.copy()),
            prior=self.prior,
            validation_labels=revealed if self.task.validation == "negatives" else None,
        )

    def calls(self, answer: Prediction) -> np.ndarray:
        scores = answer.probabilities
        if self.task.threshold == "oracle":
            return scores >= _best_cut(self.truth[self.test_mask], scores[self.test_mask])
        if self.task.threshold == "method":
            return super().calls(answer)
        # A prior that comes from the truth is a share of the nodes whose truth is known.
        is_true = self.task.prior == "known" or str(self.task.prior).endswith("x")
        pool = np.flatnonzero(self._unlabeled_with_truth if is_true else ~self.labeled_mask)
        pool = np.random.RandomState(self.seed).permutation(pool)  # ids are often sorted by class
        top = pool[np.argsort(-scores[pool], kind="stable")[: round((self.prior or 0) * len(pool))]]
        calls = self.labeled_mask | (scores > scores[top].min(initial=np.inf))
        calls[top] = True
        return calls

    def score_round(self, probabilities: np.ndarray) -> dict[str, float]:
        scores = probabilities[self.test_mask]
        return {
            "f1": f1(self.truth[self.test_mask], scores, scores > 0.5),
            "true_prior": self.true_prior,
        }

    def validation_score(self, answer: Prediction) -> float | None:
        if self.task.validation is None:
            return None
        # The oracle's cut comes from the test labels, which must not choose a candidate.
        calls = super().calls(answer) if self.task.threshold == "oracle" else self.calls(answer)
        val = self.val_mask
        if self.task.validation == "negatives":
            return f1(self.truth[val], answer.probabilities[val], calls[val])
        # Lee and Liu's (2003) recall² / share called positive is precision × recall up to a
        # constant, so calling everything positive earns nothing.
        called = calls[~self.labeled_mask].mean()
        return float(calls[val].mean() ** 2 / called) if called else 0.0


def _hold_out(labeled: np.ndarray, rng: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
    """Split the indices of known positives into those to train on and those to validate on."""
    if len(labeled) < 2:
        raise UsageError("Validation needs at least two known positives, and there is one.")
    count = max(1, _share(HELD_OUT_SHARE, labeled))
    shuffled = rng.permutation(labeled)
    return shuffled[count:], shuffled[:count]


def _best_cut(truth: np.ndarray, scores: np.ndarray) -> float:
    """The threshold with the highest F1."""
    cuts, level = np.unique(-scores, return_inverse=True)
    hits, called = np.bincount(level, truth).cumsum(), np.bincount(level).cumsum()
    return float(-cuts[np.argmax(hits / (called + hits[-1]))])


def _share(rate: float, nodes: np.ndarray) -> int:
    return math.floor(rate * len(nodes) + 1e-9)  # 0.29 × 100 is 28.999… in floating point
