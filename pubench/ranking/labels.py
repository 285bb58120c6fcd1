"""What is known about each node, from the user's lists and from reviews."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Labels:
    """Boolean masks over the nodes."""

    positive: np.ndarray
    negative: np.ndarray
    reviewed: np.ndarray
    """Where a review of the list gave the label."""
    eligible: np.ndarray
    """The nodes of the kinds that the known positives are."""

    @cached_property
    def first_positives(self) -> np.ndarray:
        """Those that were known before any review."""
        return self.positive & ~self.reviewed

    @cached_property
    def listed(self) -> np.ndarray:
        """The nodes to rank."""
        return self.eligible & ~self.positive & ~self.negative

    def best_first(self, scores: np.ndarray) -> np.ndarray:
        """The indices of the listed nodes, in order of score."""
        nodes = np.flatnonzero(self.listed)
        return nodes[np.argsort(-scores[nodes], kind="stable")]
