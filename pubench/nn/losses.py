"""Weighted risks, from which the PU losses are built."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from pubench.nn import kernels
from pubench.nn.autograd import first_order
from pubench.nn.batch import Batch
from pubench.nn.operators import has_kernels

Surrogate = Literal["sigmoid", "logistic"]
LOGIT_LIMIT = 80  # exp overflows float32 a little above this
TIE_BREAK = 1e-3


def risk(
    logits: Tensor,
    positive: Tensor | float = 0.0,
    negative: Tensor | float = 0.0,
    surrogate: Surrogate = "sigmoid",
) -> Tensor:
    """Σᵢ positiveᵢ ℓ(zᵢ, +1) + negativeᵢ ℓ(zᵢ, −1) for each seed: `[seeds, nodes]` → `[seeds]`.

    The sigmoid loss is ℓ(z, y) = σ(−yz), and the logistic loss (cross-entropy) is −log σ(yz). The
    weights are constants: no gradient reaches them.
    """
    if surrogate not in ("sigmoid", "logistic"):
        raise ValueError(f"the surrogate must be sigmoid or logistic, not {surrogate!r}")
    for shape in (getattr(weight, "shape", ()) for weight in (positive, negative)):
        sizes = zip(reversed(shape), reversed(logits.shape), strict=False)
        if len(shape) > logits.ndim or any(size not in (1, full) for size, full in sizes):
            raise ValueError(
                f"weights of shape {tuple(shape)} do not fit logits of shape "
                f"{tuple(logits.shape)}; one weight a seed is [seeds, 1]"
            )
    if surrogate == "sigmoid" and logits.ndim == 2 and has_kernels(logits):
        return _FusedSigmoidRisk.apply(logits, positive, negative)
    return _Risk.apply(logits, positive, negative, surrogate)


def nonnegative_risk(
    logits: Tensor, batch: Batch, ascend: bool = False, surrogate: Surrogate = "sigmoid"
) -> Tensor:
    """The non-negative PU risk of Kiryo et al. (NeurIPS 2017).

    With `ascend`, a negative term below zero is stepped against, as in their code, and not just
    clipped. The value is the same either way.
    """
    on_positives = risk(logits, positive=batch.expected_positives, surrogate=surrogate)
    on_negatives = risk(
        logits, negative=batch.unlabeled - batch.expected_positives, surrogate=surrogate
    )
    if not ascend:
        return on_positives + on_negatives.clamp(min=0)
    against = on_positives.detach() - (on_negatives - on_negatives.detach())
    return torch.where(on_negatives < 0, against, on_positives + on_negatives)


def validation_error(logits: Tensor, batch: Batch) -> Tensor:
    """1 − F1 on the validation nodes for each seed, as a `monitor` for `fit`.

    A trace of the sigmoid loss breaks ties, which are common among so few nodes.
    """
    positive, negative = batch.validation
    called = logits > 0
    found, false_alarms = (called * positive).sum(1), (called * negative).sum(1)
    f1 = 2 * found / (found + false_alarms + positive.sum(1))
    return 1 - f1 + TIE_BREAK * risk(logits, positive, negative) / (positive + negative).sum(1)


class _Risk(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, positive: Any, negative: Any, surrogate: str) -> Any:
        odds = _odds(logits)
        no = (1 + odds).reciprocal_()
        yes = odds.mul_(no)
        missed, false_alarm = positive * no, negative * yes
        if surrogate == "sigmoid":
            ctx.slope = (false_alarm * no).sub_(missed * yes)
            terms = missed.add_(false_alarm)
        else:
            ctx.slope = false_alarm.sub_(missed)
            terms = -(yes.log_().mul_(positive) + no.log_().mul_(negative))
        return terms.sum(-1, dtype=torch.float64).to(logits.dtype)

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> Any:
        return grad[..., None] * ctx.slope, None, None, None


class _FusedSigmoidRisk(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, *weights: Any) -> Any:
        arrays = (each.numpy() if isinstance(each, Tensor) else each for each in weights)
        positive, negative = (np.array(a, np.float32, copy=None, ndmin=2) for a in arrays)
        risks, ctx.slope = kernels.sigmoid_risk(_odds(logits).numpy(), positive, negative)
        return torch.from_numpy(risks)

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> Any:
        return torch.from_numpy(grad.numpy()[:, None] * ctx.slope), None, None


def _odds(logits: Tensor) -> Tensor:
    # Not torch.sigmoid: it rounds the end of a tensor differently from the rest, which would tie a
    # seed's result to its place in the batch.
    return logits.clamp(-LOGIT_LIMIT, LOGIT_LIMIT).exp_()
