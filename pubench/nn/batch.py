"""PU problems stacked into the tensors that a loss needs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pubench.tasks.pu import PUProblem


class Batch:
    """Several PU problems on one graph. Unless said otherwise, tensors are `[seeds, nodes]`."""

    labeled_mask: Tensor
    labeled: Tensor
    """Weights that average over the known positives."""
    unlabeled: Tensor
    """Weights that average over all other nodes."""
    targets: Tensor
    """Each node's label from 0 to 1: the labeled mask, unless the method supplied its own."""
    state: dict[str, Any]
    """For a loss that remembers something from one epoch to the next."""

    def __init__(
        self, problems: Sequence[PUProblem], targets: Sequence[np.ndarray] | None = None
    ) -> None:
        self.problems, self.state = problems, {}
        device = problems[0].device
        mask = torch.tensor(np.stack([problem.labeled_mask for problem in problems]), device=device)
        self.labeled_mask = mask
        self.labeled, self.unlabeled = mask / mask.sum(1, True), ~mask / (~mask).sum(1, True)
        own = mask if targets is None else torch.tensor(np.stack(targets), device=device)
        self.targets = own.float()

    @cached_property
    def prior(self) -> Tensor:
        """`[seeds]`: the positive share of the unlabeled nodes."""
        priors = [problem.prior for problem in self.problems]
        if None in priors:
            raise ValueError("a method that reads the prior must set `uses_prior = True`")
        return self.labeled.new_tensor(priors)

    @cached_property
    def expected_positives(self) -> Tensor:
        """`prior × labeled`: the known positives, weighted to stand for the hidden ones."""
        return self.prior[:, None] * self.labeled
