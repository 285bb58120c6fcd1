"""A GCN trained on each of the classic PU risks. Equations are those of the GRAB paper."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal

from pubench import nn

if TYPE_CHECKING:
    from torch import Tensor


class CrossEntropy(nn.GCNMethod):
    """Cross-entropy, with every unlabeled node taken as negative."""

    title: ClassVar = "GCN+CE"
    capturable: ClassVar = True

    def loss(self, logits: Tensor, batch: nn.Batch) -> Tensor:
        return nn.risk(logits, batch.targets, 1 - batch.targets, "logistic") / logits.shape[1]


class UnbiasedRisk(nn.GCNMethod):
    """The unbiased PU risk estimator (du Plessis et al., 2015)."""

    title: ClassVar = "GCN+URE"
    capturable: ClassVar = True
    uses_prior: ClassVar = True

    def loss(self, logits: Tensor, batch: nn.Batch) -> Tensor:
        positives = batch.expected_positives
        return nn.risk(logits, positives, batch.unlabeled - positives)  # Eq. 1


class NonNegativeRisk(nn.GCNMethod):
    """The non-negative PU risk estimator (Kiryo et al., 2017)."""

    title: ClassVar = "GCN+NRE"
    capturable: ClassVar = True
    uses_prior: ClassVar = True

    correction: Literal["clip", "ascend"] = "clip"
    """What to do when the negative term falls below zero: ignore it, or step against it."""

    def loss(self, logits: Tensor, batch: nn.Batch) -> Tensor:
        return nn.nonnegative_risk(logits, batch, ascend=self.correction == "ascend")  # Eq. 2
