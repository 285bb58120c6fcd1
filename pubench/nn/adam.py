"""Adam (Kingma and Ba, ICLR 2015), with torch's defaults and its form of weight decay.

`torch.optim` takes a second to import its compiler, and its state cannot shed finished seeds.
"""

import math
from collections.abc import Sequence

import numpy as np
from torch import Tensor

from pubench.nn import kernels
from pubench.nn.operators import has_kernels

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


class Adam:
    def __init__(self, weights: Sequence[Tensor], lr: float, weight_decay: float = 0.0) -> None:
        self.weights, self.lr, self.weight_decay = weights, lr, weight_decay
        self.steps = 0
        self._attach([weight.new_zeros(2, *weight.shape) for weight in weights])

    def keep(self, rows: Tensor) -> None:
        """Follow the weights, once they have been cut down to these seeds."""
        self._attach([moments[:, rows].contiguous() for moments in self._moments])

    def step(self, grads: Sequence[Tensor | None]) -> None:
        self.steps += 1
        correction = math.sqrt(1 - BETA2**self.steps)
        rate, epsilon = self.lr * correction / (1 - BETA1**self.steps), EPSILON * correction
        constants = np.array([BETA1, BETA2, rate, epsilon, self.weight_decay], np.float32)
        for index, grad in enumerate(grads):
            if grad is None:
                continue
            if flat := self._flat[index]:
                kernels.adam(grad.numpy().ravel(), *flat, constants)
            else:
                weight, (mean, square) = self.weights[index].detach(), self._moments[index]
                grad = grad.add(weight, alpha=self.weight_decay)
                mean.lerp_(grad, 1 - BETA1)
                square.lerp_(grad.square(), 1 - BETA2)
                weight.addcdiv_(mean, square.sqrt().add_(epsilon), value=-rate)

    def _attach(self, moments: list[Tensor]) -> None:
        self._moments = moments
        self._flat = [
            [tensor.numpy().ravel() for tensor in (weight.detach(), *pair)]
            if has_kernels(weight) and weight.is_contiguous()
            else None
            for weight, pair in zip(self.weights, moments, strict=True)
        ]
