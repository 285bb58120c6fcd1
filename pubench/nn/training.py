"""Training with early stopping: one loop that suits a CPU, and one that suits a GPU."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.utils.deterministic
from torch import Tensor

from pubench.nn import cuda_graph
from pubench.nn.ensemble import Ensemble
from pubench.nn.trainer import Loss, Trainer

EPOCHS_BETWEEN_WAITS = 50


@dataclass(frozen=True)
class Fit:
    """The best epoch of each seed."""

    output: Any
    """What the model returns there in evaluation mode: a tensor, or a tuple or dict of them."""
    loss: np.ndarray
    """The lowest loss or value of `monitor`. For a noisy loss, its mean over the last epochs."""
    epochs: np.ndarray
    """How many epochs each seed ran before it stopped."""


def fit(
    model: Ensemble,
    loss: Loss,
    *,
    epochs: int = 1000,
    lr: float = 1e-3,
    patience: int = 5,
    patient_above: float = math.inf,
    weight_decay: float = 0.0,
    monitor: Loss | None = None,
    keep_last: bool = False,
    capture: bool = False,
) -> Fit:
    """Train every seed of `model` with Adam, and leave it at each seed's best epoch.

    `loss` maps `model()` to one value a seed. The best epoch has the lowest loss or, if `monitor`
    is given, its lowest value on the output in evaluation mode. A seed stops after `patience`
    epochs without a new best, or never if that is 0; a value of `patient_above` or more starts
    that count again. `keep_last` runs all the epochs and keeps the last. So does a training that
    draws random numbers, as dropout does, and has no `monitor`.

    `capture` lets a GPU replay one epoch's operators without running Python. It is a promise that
    every epoch runs the same ones, and changes only the model's parameters and buffers.
    """
    trainer = Trainer(model, loss, monitor, lr, weight_decay)
    with _without_denormals(), _deterministic(trainer.device), torch.enable_grad():
        model.train()
        stopping = epochs, patience or epochs, patient_above, keep_last
        if trainer.device.type == "cpu":
            best, ran = _shrinking_loop(trainer, *stopping)
        else:
            best, ran = _fixed_loop(trainer, *stopping, capture)
        trainer.restore_best()
        with torch.no_grad():
            return Fit(model.eval()(), np.array(best), np.array(ran))


def _shrinking_loop(
    trainer: Trainer, epochs: int, patience: int, patient_above: float, keep_last: bool
) -> tuple[list[float], list[int]]:
    """A seed that stops leaves the model, and costs nothing from then on."""
    best, since, ran = [math.inf] * trainer.count, [0] * trainer.count, [0] * trainer.count
    for epoch in range(1, epochs + 1):
        losses, judged = trainer.forward()
        values, improved, going = judged.tolist(), [], []
        for row, seed in enumerate(trainer.live):
            if not math.isfinite(values[seed]):
                raise FloatingPointError(f"the loss is NaN or infinite in epoch {epoch}")
            if values[seed] < best[seed] or keep_last or not trainer.can_compare_epochs:
                best[seed], since[seed] = values[seed], epoch
                improved.append(row)
            elif values[seed] >= patient_above:
                since[seed] = epoch
            if epoch - since[seed] < patience:
                going.append(row)
            ran[seed] = epoch
        _remember(trainer, improved)
        if epoch == epochs or not going:
            break
        trainer.step(losses)
        del losses  # so that the next epoch reuses this one's memory, which is in the cache
        if len(going) < len(trainer.live):
            trainer.keep(going)
    return best, ran


@torch.no_grad()
def _remember(trainer: Trainer, rows: list[int]) -> None:
    for best, tensor in zip(trainer.best, trainer.state, strict=True):
        if len(rows) == trainer.count:
            best.copy_(tensor)
        else:
            for row in rows:
                best[trainer.live[row]] = tensor[row]


def _fixed_loop(
    trainer: Trainer,
    epochs: int,
    patience: int,
    patient_above: float,
    keep_last: bool,
    capture: bool,
) -> tuple[list[float], list[int]]:
    """Every epoch runs the same operators, and seldom waits. A stopped seed trains on, unheeded."""
    best = torch.full((trainer.count,), math.inf, dtype=torch.float64, device=trainer.device)
    since = torch.zeros_like(best, dtype=torch.int64)  # the epoch from which patience counts

    def run_epoch() -> None:
        losses, values = trainer.forward()
        with torch.no_grad():
            going = trainer.epoch - since <= patience
            going &= best.isfinite() | (since == 0)  # a failure stays, with its epoch
            improved = going
            if trainer.can_compare_epochs and not keep_last:
                improved = going & ((values < best) | ~values.isfinite())
            torch.where(improved, values, best, out=best)
            restarts = improved | (going & (values >= patient_above))
            torch.where(restarts, trainer.epoch, since, out=since)
            for kept, tensor in zip(trainer.best, trainer.state, strict=True):
                torch.where(_along_seeds(improved, tensor), tensor, kept, out=kept)
        trainer.step(losses)

    epoch = 0
    advance: Callable[[], None] = run_epoch
    if capture and epochs >= EPOCHS_BETWEEN_WAITS and trainer.device.type == "cuda":
        state = [*trainer.state, *trainer.best, *trainer.optimizer.state]
        state += [trainer.epoch, trainer.recent_loss, best, since]
        advance = cuda_graph.run_and_capture(run_epoch, state, trainer.generators)
        epoch = cuda_graph.CHECKED_STEPS
    while True:
        count = min(EPOCHS_BETWEEN_WAITS, epochs - epoch)
        for _ in range(count):
            advance()
        epoch += count
        values, at = torch.stack([best, since]).numpy(force=True)
        if len(failed := at[~np.isfinite(values)]):
            raise FloatingPointError(f"the loss is NaN or infinite in epoch {failed.min():.0f}")
        if epoch == epochs or (epoch - at >= patience).all():
            return values.tolist(), np.minimum(at + patience, epochs).astype(int).tolist()


def _along_seeds(mask: Tensor, tensor: Tensor) -> Tensor:
    """The mask, shaped to pick whole seeds. A model of one seed may have no axis for it."""
    return mask.view([] if len(mask) == 1 else [-1] + [1] * (tensor.ndim - 1))


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Saturated sigmoids give denormal gradients, which are many times slower on some CPUs."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@contextmanager
def _deterministic(device: torch.device) -> Iterator[None]:
    """On a GPU, ask for sums in a fixed order. Torch warns of an operator that has none."""
    settings: Any = torch.utils.deterministic
    mode, fills = torch.get_deterministic_debug_mode(), settings.fill_uninitialized_memory
    if device.type != "cpu" and not mode:
        torch.set_deterministic_debug_mode("warn")
        settings.fill_uninitialized_memory = False  # an extra launch for every new tensor
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(mode)
        settings.fill_uninitialized_memory = fills
