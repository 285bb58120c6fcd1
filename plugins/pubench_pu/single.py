"""What the methods share that train one seed at a time, on a network of their own."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from pubench import Method, PUProblem, nn


class SingleSeedMethod(Method):
    """Trains a network of its own with the non-negative risk."""

    uses_prior: ClassVar = True

    epochs: PositiveInt = 1000
    lr: PositiveFloat = 1e-3
    patience: NonNegativeInt = 5
    weight_decay: NonNegativeFloat = 0.0
    select: nn.Select = "loss"
    """The epoch to keep: by the training loss, or by F1 on the validation nodes."""
    validation_patience: NonNegativeInt = 0

    def train(self, model: nn.Ensemble, problem: PUProblem) -> np.ndarray:
        """Each node's probability, in the chosen epoch."""
        batch, validates = nn.Batch([problem]), self.select == "validation"
        fit = nn.fit(
            model,
            lambda logits: nn.nonnegative_risk(logits, batch),
            **self.model_dump(include={"epochs", "lr", "weight_decay"}),
            patience=self.validation_patience if validates else self.patience,
            patient_above=1 if validates else np.inf,  # the error at an F1 of 0
            monitor=(lambda logits: nn.validation_error(logits, batch)) if validates else None,
            capture=True,
        )
        return fit.output[0].double().sigmoid().numpy(force=True)
