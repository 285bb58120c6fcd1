"""Edges as Bernoulli variables, given by their logits.

Everything is built from exp and log, because torch's sigmoid and softplus round the end of a tensor
differently from the rest, which would tie a result to the batch and to the number of threads.
"""

from typing import Any

import torch
from torch import Tensor

LOGIT_LIMIT = 80  # exp overflows float32 a little above this


def probability(logits: Tensor) -> Tensor:
    return (1 + _odds(-logits)).reciprocal()


def concrete(logits: Tensor, uniform: Tensor, temperature: float) -> Tensor:
    """Relaxed samples (Maddison et al., ICLR 2017): `[seeds, samples, edges]`, like `uniform`.

    A softmax over two values with Gumbel noise is a sigmoid of one value with logistic noise.
    """
    return _Concrete.apply(logits, uniform, temperature)


def mean_kl(logits: Tensor, prior_logits: Tensor) -> Tensor:
    """Eq. 7, averaged over the edges: `[seeds, edges]` → `[seeds]`."""
    return _MeanKL.apply(logits, prior_logits)


class _Concrete(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, uniform: Tensor, temperature: float) -> Any:
        against = (1 - uniform).div_(uniform).log_().sub_(logits[:, None]).div_(temperature)
        samples = against.clamp_(max=LOGIT_LIMIT).exp_().add_(1).reciprocal_()
        ctx.temperature = temperature
        ctx.save_for_backward(samples)
        return samples

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        (samples,) = ctx.saved_tensors
        return (1 - samples).mul_(samples).mul_(grad).sum(1).div_(ctx.temperature), None, None


class _MeanKL(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, prior_logits: Tensor) -> Any:
        odds = _odds(logits)
        absent = (1 + odds).reciprocal_()
        # KL = q (logit q − logit ρ) + log((1 − q) / (1 − ρ))
        terms = odds.mul_(absent).mul_(logits.clamp(max=LOGIT_LIMIT).sub_(prior_logits))
        ctx.slope = terms * absent
        terms += absent.mul_(1 + _odds(prior_logits)).log_()
        return terms.mean(-1)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return ctx.slope * (grad[:, None] / ctx.slope.shape[1]), None


def _odds(logits: Tensor) -> Tensor:
    return logits.clamp(max=LOGIT_LIMIT).exp_()
