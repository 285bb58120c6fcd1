"""PU problems stacked into the tensors that a loss needs."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pubench.core.errors import UsageError
from pubench.nn.ensemble import Ensemble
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
    arrays: dict[str, Tensor]
    """The method's own arrays for each problem, by name: `[seeds, ...]`. Floats are float32."""
    model: Ensemble
    """Under `GCNMethod`, the network in training, with its `inputs`, `epoch` and `rand`."""
    outputs: Mapping[str, Tensor]
    """Under `GCNMethod`, this epoch's `logits`, with whatever else the model returned."""

    def __init__(
        self,
        problems: Sequence[PUProblem],
        targets: Sequence[np.ndarray] | None = None,
        arrays: Sequence[Mapping[str, np.ndarray]] = ({},),
    ) -> None:
        self.problems, self.graph, self.state = problems, problems[0].graph, {}
        self.device = problems[0].device
        self.labeled_mask = mask = self._stack([problem.labeled_mask for problem in problems])
        self.labeled, self.unlabeled = mask / mask.sum(1, True), ~mask / (~mask).sum(1, True)
        self.targets = (mask if targets is None else self._stack(targets)).float()
        self.arrays = {name: self._stack([own[name] for own in arrays]) for name in arrays[0]}

    @cached_property
    def edge_index(self) -> Tensor:
        """Every edge in both directions: `[2, 2 * edges]`."""
        return torch.tensor(self.graph.edge_index, device=self.device)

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

    @cached_property
    def validation(self) -> tuple[Tensor, Tensor]:
        """1 at the positive validation nodes, and 1 at the negative ones."""
        given = [p.validation_labels for p in self.problems if p.validation_labels is not None]
        if len(given) < len(self.problems):
            raise UsageError(
                "select=validation needs validation nodes of both classes: "
                "add --validation negatives."
            )
        labels = self._stack(given)
        return (labels == 1).float(), (labels == 0).float()

    def _stack(self, arrays: Sequence[np.ndarray]) -> Tensor:
        stacked = np.stack(arrays)
        dtype = torch.float32 if stacked.dtype.kind == "f" else None
        return torch.tensor(stacked, dtype=dtype, device=self.device)
