"""What the methods that train a network share: their parameters and their batching."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, ClassVar, TypeVar

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from pubench import Method, Problem, SSLProblem, nn
from pubench_ssl.points import Scaling

if TYPE_CHECKING:
    from pubench_ssl.classifier import CrossEntropy, Layers

P = TypeVar("P", bound=Problem)


class NetworkMethod(Method):
    quick: ClassVar = {"epochs": 20, "lr": 0.05}

    hidden: PositiveInt = 32
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    epochs: PositiveInt = 200
    lr: PositiveFloat = 0.02
    weight_decay: NonNegativeFloat = 5e-4
    scaling: Scaling = "auto"

    def warm_up(self) -> None:
        import_module("pubench_ssl.classifier")
        import_module("sklearn.neighbors")

    def layers(self, classes: int) -> Layers:
        from pubench_ssl.classifier import Layers

        return Layers(self.hidden, classes, self.dropout)


class ValidatedMethod(NetworkMethod):
    """A network that keeps the epoch with the lowest cross-entropy on the validation points."""

    patience: NonNegativeInt = 20
    """Epochs without a lower validation loss before a seed stops; 0 never stops early."""


def batches(problems: Sequence[P], floats_per_seed: int) -> Iterator[Sequence[P]]:
    """The problems, in groups that suit their device."""
    size = nn.seeds_at_once(floats_per_seed, problems[0].device)
    return (problems[start : start + size] for start in range(0, len(problems), size))


def cross_entropies(problems: Sequence[SSLProblem]) -> tuple[CrossEntropy, CrossEntropy]:
    """The losses on the training points and on the validation points."""
    from pubench_ssl.classifier import CrossEntropy

    y, device = [problem.y for problem in problems], problems[0].device
    return (
        CrossEntropy(y, [problem.train_mask for problem in problems], device),
        CrossEntropy(y, [problem.val_mask for problem in problems], device),
    )
