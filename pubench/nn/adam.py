"""Adam (Kingma and Ba, ICLR 2015), with torch's defaults and its form of weight decay.

`torch.optim.Adam` takes a second to import torch's compiler, and cannot shed finished seeds.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from pubench.nn import kernels
from pubench.nn.operators import has_kernels

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


class Adam:
    def __init__(self, weights: Sequence[Tensor], lr: float, weight_decay: float = 0.0) -> None:
        self.weights, self.lr, self.weight_decay = weights, lr, weight_decay
        self.steps = 0
        # On a GPU the counts stay with the weights, so that a replayed step advances them.
        self._counts = [weight.new_zeros((), dtype=torch.float32) for weight in weights]
        self._attach([[torch.zeros_like(weight), torch.zeros_like(weight)] for weight in weights])

    @property
    def state(self) -> list[Tensor]:
        return [*self._counts, *(moment for pair in self._moments for moment in pair)]

    def keep(self, rows: Tensor) -> None:
        """Follow the weights, once they have been cut down to these seeds."""
        self._attach([[moment[rows] for moment in pair] for pair in self._moments])

    def step(self, grads: Sequence[Tensor | None]) -> None:
        used = {index: grad for index, grad in enumerate(grads) if grad is not None}
        if self._flat:
            self._step_with_kernel(used)
        else:
            self._step_with_torch(used)

    def _step_with_kernel(self, grads: dict[int, Tensor]) -> None:
        self.steps += 1
        correction = math.sqrt(1 - BETA2**self.steps)
        rate, epsilon = self.lr * correction / (1 - BETA1**self.steps), EPSILON * correction
        constants = np.array([BETA1, BETA2, rate, epsilon, self.weight_decay], np.float32)
        for index, grad in grads.items():
            kernels.adam(grad.numpy().ravel(), *self._flat[index], constants)

    @torch.no_grad()
    def _step_with_torch(self, grads: dict[int, Tensor]) -> None:
        weights = [self.weights[index] for index in grads]
        adam(
            weights,
            [grad.contiguous() for grad in grads.values()],
            [self._moments[index][0] for index in grads],
            [self._moments[index][1] for index in grads],
            [],
            [self._counts[index] for index in grads],
            fused=all(weight.is_contiguous() for weight in weights),  # one launch for them all
            amsgrad=False,
            beta1=BETA1,
            beta2=BETA2,
            lr=self.lr,
            weight_decay=self.weight_decay,
            eps=EPSILON,
            maximize=False,
        )

    def _attach(self, moments: list[list[Tensor]]) -> None:
        self._moments, self._flat = moments, []
        if all(has_kernels(weight) and weight.is_contiguous() for weight in self.weights):
            self._flat = [
                [tensor.numpy().ravel() for tensor in (weight.detach(), *pair)]
                for weight, pair in zip(self.weights, moments, strict=True)
            ]
