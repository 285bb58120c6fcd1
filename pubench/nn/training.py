"""The one training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pubench.nn.adam import Adam
from pubench.nn.ensemble import Ensemble


@dataclass(frozen=True)
class Fit:
    """The best epoch of each seed."""

    output: Any
    """What the model returns there in evaluation mode: a tensor or a tuple of them."""
    loss: np.ndarray
    """The lowest loss, or the lowest value of `monitor`."""
    epochs: np.ndarray
    """How many epochs each seed ran before it stopped."""


def fit(
    model: Ensemble,
    loss: Callable[[Any], Tensor],
    *,
    epochs: int = 1000,
    lr: float = 1e-3,
    patience: int | None = 5,
    weight_decay: float = 0.0,
    monitor: Callable[[Any], Tensor] | None = None,
    keep_last: bool = False,
) -> Fit:
    """Train every seed of `model` with Adam, and leave it at each seed's best epoch.

    `loss` maps `model()` to one value a seed. The best epoch has the lowest loss or, if `monitor`
    is given, its lowest value on the output in evaluation mode. A seed stops after `patience`
    epochs without a new best, and costs nothing from then on. `keep_last` runs all the epochs and
    keeps the last, for losses too noisy to choose by.
    """
    seeds = _Seeds(model, lr, weight_decay)
    best, best_epoch, ran = [math.inf] * seeds.count, [0] * seeds.count, [0] * seeds.count
    with _without_denormals(), torch.enable_grad():
        model.train()
        for epoch in range(1, epochs + 1):
            losses = _one_a_seed(loss(seeds.output()), seeds.count)
            values = (losses if monitor is None else seeds.evaluate(monitor)).tolist()
            improved, going = [], []
            for row, seed in enumerate(seeds.live):
                if not math.isfinite(values[seed]):
                    raise FloatingPointError(f"the loss is NaN or infinite in epoch {epoch}")
                if values[seed] < best[seed] or keep_last:
                    best[seed], best_epoch[seed] = values[seed], epoch
                    improved.append(row)
                if epoch - best_epoch[seed] < (patience or epochs):
                    going.append(row)
                ran[seed] = epoch
            seeds.remember(improved)
            if epoch == epochs or not going:
                break
            seeds.step(losses)
            del losses  # so that the next epoch reuses this one's memory, which is in the cache
            if len(going) < len(seeds.live):
                seeds.keep(going)
        seeds.restore_best()
        with torch.no_grad():
            return Fit(model.eval()(), np.array(best), np.array(ran))


class _Seeds:
    """A model's state while it trains. Seeds that stop leave it, and return at the end."""

    def __init__(self, model: Ensemble, lr: float, weight_decay: float) -> None:
        self.model, self.generators = model, model.generators
        self.count = len(model.generators)
        self.live = list(range(self.count))
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        self.optimizer = Adam(self.weights, lr, weight_decay)
        self.state = [*model.parameters(), *model.buffers()]
        if self.count > 1 and any(tensor.shape[:1] != (self.count,) for tensor in self.state):
            raise ValueError("every parameter and buffer needs the seeds as its first axis")
        self.best = [tensor.detach().clone() for tensor in self.state]

    def output(self) -> Any:
        """The model's output for all seeds, so that a loss need not know which have stopped."""
        output = self.model()
        if len(self.live) == self.count:
            return output
        # A stopped seed borrows a live one's output, with no way back for gradients.
        return self._fill(output) if isinstance(output, Tensor) else tuple(map(self._fill, output))

    def evaluate(self, monitor: Callable[[Any], Tensor]) -> Tensor:
        self.model.eval()
        with torch.no_grad():
            values = _one_a_seed(monitor(self.output()), self.count)
        self.model.train()
        return values

    def step(self, losses: Tensor) -> None:
        self.optimizer.step(torch.autograd.grad(losses.sum(), self.weights, allow_unused=True))

    @torch.no_grad()
    def remember(self, rows: list[int]) -> None:
        if len(rows) == self.count:
            torch._foreach_copy_(self.best, self.state)
        elif rows:
            source, target = torch.tensor(rows), torch.tensor([self.live[row] for row in rows])
            for best, tensor in zip(self.best, self.state, strict=True):
                best[target] = tensor[source]

    def keep(self, going: list[int]) -> None:
        self.live = [self.live[row] for row in going]
        self.model.generators = [self.generators[seed] for seed in self.live]
        rows = torch.tensor(going)
        for tensor in self.state:
            _resize(tensor, tensor.detach()[rows])
        self.optimizer.keep(rows)

    def restore_best(self) -> None:
        self.model.generators = self.generators
        for best, tensor in zip(self.best, self.state, strict=True):
            _resize(tensor, best)

    def _fill(self, output: Tensor) -> Tensor:
        filler = output[:1].detach().expand(self.count, *output.shape[1:])
        return filler.index_copy(0, torch.tensor(self.live, device=output.device), output)


def _resize(tensor: Tensor, values: Tensor) -> None:
    """Give a tensor new contents of another shape, in a way that autograd notices."""
    with torch.no_grad():
        tensor.set_(values)  # type: ignore[call-overload]


def _one_a_seed(losses: Tensor, seeds: int) -> Tensor:
    if losses.numel() != seeds:
        raise ValueError(
            f"a loss must give one value a seed, ({seeds},), not {tuple(losses.shape)}"
        )
    return losses if losses.ndim == 1 else losses.reshape(seeds)


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Saturated sigmoids give denormal gradients, which are many times slower on some CPUs."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
