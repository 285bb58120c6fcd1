"""PSSL as a PU method. This is our extension: neither paper has it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from pubench import Prediction, PUProblem, nn
from pubench_ssl.pssl import LearnedGraphMethod

if TYPE_CHECKING:
    from torch import Tensor

    from pubench_ssl.network import Network


class PositiveUnlabeledPSSL(LearnedGraphMethod):
    """Our extension of PSSL: the non-negative risk, with the given edges among the candidates."""

    title: ClassVar = "PSSL"
    uses_prior: ClassVar = True
    grid: ClassVar = {"k": (1, 3, 10), "weight_decay": (2e-4, 5e-4)}

    k: PositiveInt = 3
    extra: NonNegativeInt = 7
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.7
    lr: PositiveFloat = 0.01
    weight_decay: NonNegativeFloat = 2e-4

    def fit_many(self, problems: Sequence[PUProblem]) -> list[Prediction]:
        return [
            Prediction(found.probabilities[:, 1], artifacts=found.artifacts)
            for pair in self.networks(problems, classes=2)
            for found in self._fit_batch(*pair)
        ]

    def _fit_batch(self, problems: Sequence[PUProblem], network: Network) -> list[Prediction]:
        from pubench_ssl.classifier import mean_log_probabilities

        batch = nn.Batch(problems)

        def risk(logits: Tensor) -> Tensor:
            negative, positive = mean_log_probabilities(logits).unbind(-1)
            # The sigmoid loss is flat at "all negative", and on bags of words training stays there.
            return nn.nonnegative_risk(positive - negative, batch, surrogate="logistic")

        # There are no validation labels, and the sampled loss is too noisy to stop by.
        return self.train(network, risk, keep_last=True)
