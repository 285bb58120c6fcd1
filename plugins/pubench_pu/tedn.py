"""Garg et al., "Mixture Proportion Estimation and PU Learning: A Modern Approach", NeurIPS 2021."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field

from pubench import Prediction, PUProblem, nn
from pubench_pu.best_bin import best_bin_estimate, best_bin_estimates

if TYPE_CHECKING:
    from torch import Tensor


class TEDn(nn.GCNMethod):
    """Estimates the prior in every epoch, and drops that share of the unlabeled nodes."""

    title: ClassVar = "TEDn"
    keep_last: ClassVar = True  # the loss changes with the estimate, so epochs cannot be compared
    capturable: ClassVar = True

    warmup: Annotated[float, Field(ge=0, le=1)] = 0.1
    """The share of the epochs in which no unlabeled node is dropped."""
    holdout: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """The share of P and of U that serves to estimate the prior, and is not trained on."""

    def folds(self, problem: PUProblem) -> dict[str, np.ndarray]:
        """The indices of the nodes to train on, and of those held out."""
        rng, folds = np.random.default_rng(problem.seed), {}
        for name, mask in (("P", problem.labeled_mask), ("U", ~problem.labeled_mask)):
            nodes = rng.permutation(np.flatnonzero(mask))
            count = max(1, int(self.holdout * len(nodes)))
            folds[f"trained {name}"] = nodes[min(count, len(nodes) - 1) :]  # a lone node does both
            folds[f"held {name}"] = nodes[:count]
        return folds

    def prepare(self, problem: PUProblem) -> dict[str, np.ndarray]:
        """Each fold's size, and what to add to the scores so that other nodes sort last."""
        arrays, everyone = {}, np.arange(problem.graph.num_nodes)
        for name, nodes in self.folds(problem).items():
            arrays[name] = np.where(np.isin(everyone, nodes), 0, np.inf)
            arrays[f"size of {name}"] = np.array([len(nodes)])
        arrays["positive"] = (arrays["trained P"] == 0) * 0.5 / arrays["size of trained P"]
        return arrays

    def rounds(self, problem: PUProblem) -> nn.Rounds:
        scores, folds = (yield problem.labeled_mask).probabilities, self.folds(problem)
        prior = best_bin_estimate(scores[folds["held P"]], scores[folds["held U"]])
        return Prediction(scores, prior=prior)

    def loss(self, logits: Tensor, batch: nn.Batch) -> Tensor:
        scores, arrays = logits.detach(), batch.arrays
        most_known = max(np.count_nonzero(problem.labeled_mask) for problem in batch.problems)
        cuts = _sort(scores + arrays["held P"])[:, : 1 + int(self.holdout * most_known)]
        sizes = arrays["size of held P"].double(), arrays["size of held U"].double()
        prior = best_bin_estimates(cuts.contiguous(), _sort(scores + arrays["held U"]), *sizes)
        dropped = prior * (batch.model.epoch > int(self.warmup * self.epochs))
        last = ((1 - dropped) * arrays["size of trained U"]).round().long().clamp(min=1) - 1
        unlabeled = scores + arrays["trained U"]
        kept = unlabeled.le_(_sort(unlabeled.clone()).gather(1, last))
        return nn.risk(logits, arrays["positive"], kept / (2 * kept.sum(1, True)), "logistic")


def _sort(scores: Tensor) -> Tensor:
    """Each row in ascending order. The argument may be overwritten."""
    if not scores.is_cpu:
        return scores.sort().values
    scores.numpy().sort()  # ten times as quick as torch's
    return scores
