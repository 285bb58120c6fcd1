"""Features that merely repeat the known labels.

Such a feature explains every known positive and no hidden one, so a method that sees it learns
nothing else. A merely good feature differs: unlabeled nodes share its values with the positives.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pubench.core.graph import Matrix

REASON = "repeats the known positives"
STRAYS = 0.05  # unlabeled nodes that may look like known positives, as a share of the latter


@dataclass(frozen=True)
class Known:
    positive: np.ndarray
    unlabeled: np.ndarray
    """Neither a known positive nor cleared, since a `reviewed` column marks both."""

    def repeated_by(self, values: np.ndarray) -> bool:
        """Whether the positives have values, or lack them, as hardly any other node does."""
        values = np.where(np.isnan(values), -np.inf, values)
        ours, others = values[self.positive], np.sort(values[self.unlabeled])
        strays = min(int(STRAYS * len(ours)), (len(others) - 1) // 2)
        low, high = others[strays], others[-1 - strays]
        # An old flag marks only some of them, but so does the top end of a good measurement.
        if ((ours < low) | (ours > high)).mean() >= (0.5 if low == high else 0.9):
            return True
        usual = np.sort(ours)[len(ours) // 2]
        return bool((ours == usual).mean() >= 0.5 and (others == usual).sum() <= strays)

    def repeating_columns(self, matrix: Matrix) -> list[int]:
        if isinstance(matrix, np.ndarray):
            return [at for at, column in enumerate(matrix.T) if self.repeated_by(column)]
        # A sparse column can stand out only if it is set for half of one side or the other.
        used = matrix != 0
        sides = [
            used[np.flatnonzero(side)].mean(axis=0) for side in (self.positive, self.unlabeled)
        ]
        suspects = np.flatnonzero(np.maximum(*sides) >= 0.5)
        columns = sparse.csc_array(matrix[:, suspects])
        return [
            int(suspect)
            for at, suspect in enumerate(suspects)
            if self.repeated_by(columns[:, [at]].toarray().ravel())
        ]
