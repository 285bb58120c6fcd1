"""A model's state while it trains, which the loops for the CPU and for a GPU share."""

import random
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pubench.nn.adam import Adam
from pubench.nn.ensemble import Ensemble

Loss = Callable[[Any], Tensor]
NOISE_MEMORY = 50  # epochs over which a noisy loss is averaged


class Trainer:
    """Seeds that stop may leave the model, and return at the end."""

    def __init__(
        self, model: Ensemble, loss: Loss, monitor: Loss | None, lr: float, weight_decay: float
    ) -> None:
        model.move_generators()
        self.model, self.loss, self.monitor = model, loss, monitor
        self.generators, self.count = model.generators, len(model.generators)
        self.live = list(range(self.count))
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        if not self.weights:
            raise ValueError("the model has no parameter to train")
        self.optimizer = Adam(self.weights, lr, weight_decay)
        self.state = [*model.parameters(), *model.buffers()]
        if self.count > 1 and any(tensor.shape[:1] != (self.count,) for tensor in self.state):
            raise ValueError("every parameter and buffer needs the seeds as its first axis")
        self.best = [tensor.detach().clone() for tensor in self.state]
        self.device = self.weights[0].device
        self.epoch = model.epoch = torch.zeros((), dtype=torch.int64, device=self.device)
        self.recent_loss = torch.zeros(self.count, device=self.device)
        self.noisy = self._alike_in_evaluation = self._has_run = False

    @property
    def can_compare_epochs(self) -> bool:
        """A noisy loss is lowest by luck, and would stop a seed long before it has learned."""
        return self.monitor is not None or not self.noisy

    def forward(self) -> tuple[Tensor, Tensor]:
        """Start an epoch. This gives each seed's loss, and the value that judges the epoch."""
        self.epoch.add_(1)
        before = None if self._has_run else self._random_state()
        output = self._output()
        losses = self._one_a_seed(self.loss(output))
        if not self._has_run:
            self._has_run, self.noisy = True, before != self._random_state()
            self._alike_in_evaluation = self._is_alike_in_evaluation(output)
        if self.monitor is not None:
            with torch.no_grad():
                evaluated = output.detach() if self._alike_in_evaluation else self._evaluate()
                values = self.monitor(evaluated)
            return losses, self._one_a_seed(values)
        if self.noisy:
            change = (losses.detach() - self.recent_loss) / self.epoch.clamp(max=NOISE_MEMORY)
            return losses, self.recent_loss.add_(change)
        return losses, losses.detach()

    def step(self, losses: Tensor) -> None:
        self.optimizer.step(torch.autograd.grad(losses.sum(), self.weights, allow_unused=True))

    def keep(self, going: list[int]) -> None:
        """Cut the model down to these of its rows."""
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

    def _output(self) -> Any:
        """The model's output for all seeds, so that a loss need not know which have stopped."""
        output = self.model()
        if len(self.live) == self.count:
            return output
        if isinstance(output, Mapping):
            return {name: self._fill(tensor) for name, tensor in output.items()}
        return self._fill(output) if isinstance(output, Tensor) else tuple(map(self._fill, output))

    def _fill(self, output: Tensor) -> Tensor:
        """A stopped seed borrows a live one's output, with no way back for gradients."""
        filler = output[:1].detach().expand(self.count, *output.shape[1:])
        return filler.index_copy(0, torch.tensor(self.live), output)

    @torch.no_grad()
    def _evaluate(self) -> Any:
        self.model.eval()
        output = self._output()
        self.model.train()
        return output

    def _is_alike_in_evaluation(self, output: Any) -> bool:
        """If so, the monitor needs no pass of its own."""
        if self.monitor is None or self.noisy or not isinstance(output, Tensor):
            return False
        evaluated = self._evaluate()
        return isinstance(evaluated, Tensor) and torch.equal(output, evaluated)

    def _random_state(self) -> list[Any]:
        states = [torch.get_rng_state(), *(generator.get_state() for generator in self.generators)]
        if self.device.type == "cuda":
            states.append(torch.cuda.get_rng_state(self.device))
        _, key, position, *_ = np.random.get_state()
        arrays = [np.asarray(state).tobytes() for state in (key, *states)]
        return [*arrays, position, random.getstate()]

    def _one_a_seed(self, losses: Tensor) -> Tensor:
        if losses.numel() != self.count:
            raise ValueError(
                f"a loss must give one value a seed, ({self.count},), not {tuple(losses.shape)}"
            )
        return losses if losses.ndim == 1 else losses.reshape(self.count)


def _resize(tensor: Tensor, values: Tensor) -> None:
    """Give a tensor new contents of another shape, in a way that autograd notices."""
    with torch.no_grad():
        tensor.set_(values)  # type: ignore[call-overload]
