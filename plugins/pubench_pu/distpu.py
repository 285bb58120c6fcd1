"""Zhao et al., "Dist-PU: PU Learning from a Label Distribution Perspective", CVPR 2022."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from pydantic import NonNegativeFloat, NonNegativeInt

from pubench import nn

if TYPE_CHECKING:
    from torch import Tensor

SATURATED = 30  # the entropy of a larger logit is zero in float32


class DistPU(nn.GCNMethod):
    """Aligns the mean prediction with the prior, and keeps predictions sharp. Without mixup."""

    title: ClassVar = "Dist-PU"
    capturable: ClassVar = True
    uses_prior: ClassVar = True

    patience: NonNegativeInt = 0
    """No early stop: the loss rises for a while whenever the mean prediction crosses the prior."""
    entropy: NonNegativeFloat = 0.002
    """The weight of the entropy of the unlabeled nodes' predictions."""

    def loss(self, logits: Tensor, batch: nn.Batch) -> Tensor:
        missed = nn.risk(logits, positive=batch.labeled)  # |p̄_P − 1|
        called = nn.risk(logits, negative=batch.unlabeled)  # p̄_U
        alignment = missed + (called - batch.prior).abs() / (2 * batch.prior)
        entropy = (batch.unlabeled * _entropy(logits)).double().sum(-1).to(logits.dtype)
        return alignment + self.entropy * entropy


def _entropy(logits: Tensor) -> Tensor:
    # Built from exp and log, whose rounding does not depend on a seed's place in the batch.
    margin = logits.abs().clamp(max=SATURATED)
    odds = (-margin).exp()
    return (1 + odds).log() + margin * odds / (1 + odds)
