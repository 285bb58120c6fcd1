"""Adam (Kingma and Ba, ICLR 2015), with torch's defaults and its form of weight decay.

`torch.optim` takes a second to import its compiler, and its state cannot shed finished seeds.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pubench.nn import kernels
from pubench.nn.operators import has_kernels

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


class Adam:
    def __init__(self, weights: Sequence[Tensor], lr: float, weight_decay: float = 0.0) -> None:
        self.weights, self.lr, self.weight_decay = weights, lr, weight_decay
        self.means = [torch.zeros_like(w, memory_format=torch.contiguous_format) for w in weights]
        self.squares = [mean.clone() for mean in self.means]
        self.steps = 0

    @torch.no_grad()
    def step(self, grads: Sequence[Tensor | None]) -> None:
        self.steps += 1
        correction = math.sqrt(1 - BETA2**self.steps)
        rate, epsilon = self.lr * correction / (1 - BETA1**self.steps), EPSILON * correction
        constants = np.array([BETA1, BETA2, rate, epsilon, self.weight_decay], np.float32)
        for weight, grad, mean, square in zip(
            self.weights, grads, self.means, self.squares, strict=True
        ):
            if grad is None:
                continue
            if has_kernels(weight) and weight.is_contiguous():
                flat = (tensor.numpy().ravel() for tensor in (weight, grad, mean, square))
                kernels.adam(*flat, constants)
            else:
                grad = grad.add(weight, alpha=self.weight_decay)
                mean.lerp_(grad, 1 - BETA1)
                square.lerp_(grad.square(), 1 - BETA2)
                weight.addcdiv_(mean, square.sqrt().add_(epsilon), value=-rate)
