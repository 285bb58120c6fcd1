"""Models that hold one independent network for each seed."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter


class Ensemble(torch.nn.Module):
    """One network a seed, trained side by side.

    Every parameter, buffer and output has the seeds as its first axis. Keep what the seeds share,
    such as the graph, in plain attributes. Each seed draws from a generator of its own, so that it
    trains the same whichever seeds are beside it. Until training starts they draw on the CPU, so
    that a seed has the same initial weights on every device.
    """

    epoch: Tensor
    """Under `fit`, the number of the current epoch, from 1, on the device."""

    def __init__(self, seeds: Sequence[int], device: str = "cpu") -> None:
        super().__init__()
        self.device = device
        self.generators = [torch.Generator().manual_seed(int(seed)) for seed in seeds]

    def move_generators(self) -> None:
        """Draw on the model's device from now on, as `fit` does."""
        if self.generators[0].device.type != torch.device(self.device).type:
            seeds = [generator.initial_seed() for generator in self.generators]
            self.generators = [torch.Generator(self.device).manual_seed(seed) for seed in seeds]

    def zeros(self, *shape: int) -> Parameter:
        return Parameter(torch.zeros(len(self.generators), *shape, device=self.device))

    def uniform(self, bound: float, *shape: int) -> Parameter:
        """A parameter drawn from ±`bound`."""
        return Parameter((2 * self.rand(*shape) - 1) * bound)

    def glorot(self, inputs: int, outputs: int) -> Parameter:
        return self.uniform(math.sqrt(6 / (inputs + outputs)), inputs, outputs)

    def rand(self, *shape: int) -> Tensor:
        """Uniform noise: `[seeds, *shape]`."""
        return self._noise(torch.rand, shape)

    def randn(self, *shape: int) -> Tensor:
        """Standard normal noise: `[seeds, *shape]`."""
        return self._noise(torch.randn, shape)

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        if not self.training or rate == 0:
            return x
        return x * self.rand(*x.shape[1:]).ge_(rate).div_(1 - rate)

    def _noise(self, draw: Callable[..., Tensor], shape: tuple[int, ...]) -> Tensor:
        noise = torch.stack([draw(shape, generator=g, device=g.device) for g in self.generators])
        return noise.to(self.device)


class Single(Ensemble):
    """An ordinary torch module with its inputs, as an ensemble of one seed for `fit`."""

    def __init__(self, module: torch.nn.Module, *inputs: Any) -> None:
        super().__init__([0])
        self.module, self.inputs = module, inputs

    def forward(self) -> Tensor:
        return self.module(*self.inputs).squeeze(-1)[None]
