"""Garg et al., "Mixture Proportion Estimation and PU Learning: A Modern Approach", NeurIPS 2021."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field

from pubench import Prediction, PUProblem, nn

if TYPE_CHECKING:
    from torch import Tensor

DELTA, GAMMA = 0.1, 0.01  # the confidence level and the slack of the authors' bound


class TEDn(nn.GCNMethod):
    """Estimates the prior in every epoch, and drops that share of the unlabeled nodes."""

    title: ClassVar = "TEDn"
    keep_last: ClassVar = True  # the loss changes with the estimate, so epochs cannot be compared

    warmup: Annotated[float, Field(ge=0, le=1)] = 0.1
    """The share of the epochs in which no unlabeled node is dropped."""
    holdout: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """The share of P and of U that serves to estimate the prior, and is not trained on."""

    def rounds(self, problem: PUProblem) -> nn.Rounds:
        trained = yield problem.labeled_mask
        prior = Folds.draw(problem, self.holdout).estimate_prior(trained.probabilities)
        return Prediction(trained.probabilities, prior=prior)

    def loss(self, logits: Tensor, batch: nn.Batch) -> Tensor:
        state = batch.state.setdefault("tedn", {})  # apart from what a subclass keeps
        if not state:
            state.update(epoch=0, folds=[Folds.draw(p, self.holdout) for p in batch.problems])
        state["epoch"] += 1
        warm = state["epoch"] > self.warmup * self.epochs
        positive, negative = np.zeros((2, *logits.shape), np.float32)
        for seed, scores in enumerate(logits.numpy(force=True)):
            folds = state["folds"][seed]
            kept = folds.likely_negatives(scores) if warm else folds.unlabeled
            positive[seed, folds.positives] = 0.5 / len(folds.positives)
            negative[seed, kept] = 0.5 / len(kept)
        return nn.risk(logits, logits.new_tensor(positive), logits.new_tensor(negative), "logistic")


@dataclass(frozen=True)
class Folds:
    """The indices of the nodes to train on, and of those held out."""

    positives: np.ndarray
    held_positives: np.ndarray
    unlabeled: np.ndarray
    held_unlabeled: np.ndarray

    @classmethod
    def draw(cls, problem: PUProblem, share: float) -> Folds:
        rng, parts = np.random.default_rng(problem.seed), []
        for mask in (problem.labeled_mask, ~problem.labeled_mask):
            nodes = rng.permutation(np.flatnonzero(mask))
            count = max(1, int(share * len(nodes)))
            parts += [nodes[min(count, len(nodes) - 1) :], nodes[:count]]  # a lone node does both
        return cls(*parts)

    def estimate_prior(self, scores: np.ndarray) -> float:
        return best_bin_estimate(scores[self.held_positives], scores[self.held_unlabeled])

    def likely_negatives(self, scores: np.ndarray) -> np.ndarray:
        """The unlabeled training nodes, less the estimated share with the highest scores."""
        last = max(0, round((1 - self.estimate_prior(scores)) * len(self.unlabeled)) - 1)
        own = scores[self.unlabeled]
        return self.unlabeled[own <= np.partition(own, last)[last]]


def best_bin_estimate(positive: np.ndarray, unlabeled: np.ndarray) -> float:
    """The positive share of U, read off the top bin of scores that has the lowest upper bound."""
    cuts = np.sort(positive)  # between two positives, a higher cut is never worse
    q_p, q_u = (1 - np.searchsorted(s, cuts) / len(s) for s in (cuts, np.sort(unlabeled)))
    error = sum(np.sqrt(np.log(4 / DELTA) / (2 * len(s))) for s in (positive, unlabeled))
    best = np.argmin((q_u + (1 + GAMMA) * error) / q_p)
    return float(q_u[best] / q_p[best])
