"""Columns that give the labels away.

One that repeats the known positives explains all of them and no hidden one, so a method learns
nothing else. A merely strong feature differs: many unlabeled nodes share its values with them.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
from scipy import sparse

from pubench.core.arrays import Matrix, dense
from pubench.inputs.notes import Notes, shown

Finding = Literal["leak", "doubt"] | None


@dataclass(frozen=True)
class Known:
    """The known positives, and the nodes that are neither known nor cleared."""

    positive: np.ndarray
    others: np.ndarray
    reason: ClassVar[str] = "repeats the known positives"
    yields_to_choice: ClassVar[bool] = False
    """Whether a column that the user has chosen is kept all the same."""

    def at(self, nodes: np.ndarray) -> Self:
        return type(self)(self.positive[nodes], self.others[nodes])

    def judge(self, values: np.ndarray) -> Finding:
        """Whether the positives have values, or lack them, as hardly any other node does."""
        values = np.where(np.isnan(values), -np.inf, values)
        ours, others = values[self.positive], np.sort(values[self.others])
        if len(ours) == 0 or len(others) == 0:
            return None
        strays = min(len(ours) // 20, (len(others) - 1) // 2)
        low, high = others[strays], others[-1 - strays]
        # An old flag marks only some of them, but so does the top end of a good measurement.
        if ((ours < low) | (ours > high)).mean() >= (0.5 if low == high else 0.9):
            return "leak"
        typical, usual = np.sort(ours)[len(ours) // 2], others[len(others) // 2]
        if (ours == typical).mean() >= 0.5 and (others == typical).sum() <= strays:
            return "leak"
        # A flag on nearly all of them and on few others: a true one would leave few to find.
        marks = [(ours == typical, others == typical), (ours != usual, others != usual)]
        marked = min((rest.sum() for most, rest in marks if most.mean() >= 0.9), default=np.inf)
        if marked < min(0.4 * len(ours), len(others) / 4):
            return "leak"
        return "doubt" if marked < min(0.75 * len(ours), len(others) / 2) else None

    def judge_matrix(self, matrix: Matrix) -> dict[int, Finding]:
        """The findings for the columns that have one."""
        suspects = np.arange(matrix.shape[1])
        if sparse.issparse(matrix):  # only a column set for half of either side can stand out
            used, sides = (matrix != 0).astype(np.float32), (self.positive, self.others)
            shares = [side @ used / max(side.sum(), 1) for side in sides]
            suspects = np.flatnonzero(np.maximum(*shares) >= 0.5)
            matrix = sparse.csc_array(matrix[:, suspects])
        columns = (dense(matrix[:, at : at + 1]).ravel() for at in range(len(suspects)))
        findings = zip(suspects.tolist(), map(self.judge, columns), strict=True)
        return {at: finding for at, finding in findings if finding}

    def judge_text(self, counts: Matrix, missing: np.ndarray) -> Finding:
        """A word may be a leak, and so may having a text at all."""
        findings = [*self.judge_matrix(counts).values(), self.judge(np.where(missing, np.nan, 0))]
        return "leak" if "leak" in findings else None

    def judge_edges(self, values: np.ndarray, index: np.ndarray, most_levels: int) -> Finding:
        """A flag or a type may mark the edges that leave the positives, reach them, or both."""
        levels, counts = np.unique(values[self.positive[index].any(axis=0)], return_counts=True)
        if len(levels) > most_levels:
            return None
        for level, count in zip(levels, counts, strict=True):
            if 2 * count < np.count_nonzero(values == level):  # it is mostly elsewhere
                continue
            touched = np.zeros((3, len(self.positive)))
            source, target = index[:, values == level]
            touched[0, source] = touched[1, target] = touched[2, source] = touched[2, target] = 1
            if any(self.judge(marks) == "leak" for marks in touched):
                return "leak"
        return None

    def rejects(self, name: str, finding: Finding, notes: Notes) -> bool:
        """Whether a column with this finding is left out. Any finding gets a warning."""
        if finding == "leak":
            notes.warnings.append(
                f"Left out the column {shown(name)}, which {self.reason}: a method would learn "
                "nothing else"
            )
        elif finding == "doubt":
            notes.warnings.append(
                f"Kept the column {shown(name)}, which almost {self.reason}. If it was made from "
                "them, exclude it"
            )
        return finding == "leak"


@dataclass(frozen=True)
class Truth(Known):
    """A dataset's positives and negatives. Only a nearly perfect answer is a leak."""

    reason: ClassVar[str] = "gives away the labels"
    yields_to_choice: ClassVar[bool] = True

    def judge(self, values: np.ndarray) -> Finding:
        labeled = self.positive | self.others
        values, positive = values[labeled].astype(np.float64), self.positive[labeled]
        smaller = min(positive.sum(), (~positive).sum())
        levels, codes = np.unique(values, return_inverse=True)
        ours, others = (np.bincount(codes, side, len(levels)) for side in (positive, ~positive))
        allowed = smaller // 50
        if 1 < len(levels) <= max(smaller / 5, 2) and np.minimum(ours, others).sum() <= allowed:
            return "leak"
        if smaller < 10:
            return None
        missing = np.isnan(values)
        for marked in (missing, ~missing):  # such as a date that only positives have
            if (marked & ~positive).sum() <= allowed and marked[positive].mean() >= 0.5:
                return "leak"
        low, high = np.sort(values[positive])[[allowed // 2, -1 - allowed // 2]]
        if missing.any() or ((values >= low) & (values <= high) & ~positive).sum() > allowed:
            return None
        return "leak" if (levels % 1 == 0).all() else "doubt"  # a row number, or a measurement
