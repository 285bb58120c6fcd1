"""A bias in who became known so strong that whole ranges of nodes hold hardly any label.

There the want of labels says nothing of the class. So the blunt fit compares a node only with
those whose chance of being known is like its own.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pubench_crossfit.algebra import (
    auroc,
    centered,
    column_means,
    column_spreads,
    correlations,
    inner,
    ramp,
)
from pubench_crossfit.description import Description
from pubench_crossfit.link import MOST_TILT, Link

KNOTS = np.linspace(-MOST_TILT, MOST_TILT, 11, dtype=np.float32)
CUTOFFS_TRIED = 4
CUTOFF_SLOPE = 3  # log-odds for each standard deviation of the column
EXCEPTIONS = 0.03  # the share of known positives that may lie on the wrong side of a cutoff


@dataclass(frozen=True)
class Bias:
    sign: str
    """What it is, in words."""
    strength: float
    """From 0 to 1."""
    tilt: np.ndarray
    """Each node's log-odds of being known if it is positive, beside a typical known positive's."""
    propensity: np.ndarray
    """That chance itself."""

    def removed(self, values: np.ndarray) -> np.ndarray:
        """The values, less their piecewise-linear regression on the tilt."""
        if not self.strength:
            return values
        tilt = self.tilt.clip(-MOST_TILT, MOST_TILT).astype(np.float32)[:, None]
        basis = np.maximum(1 - abs(tilt - KNOTS) / (KNOTS[1] - KNOTS[0]), 0)
        gram = inner(basis, basis) + 10 * np.eye(len(KNOTS))
        levels = np.linalg.solve(gram, inner(basis, centered(values)))
        return values - basis @ (self.strength * levels).astype(np.float32)

    def trust(self, x: np.ndarray) -> np.ndarray:
        """From 0 to 1 for each column: low if it is a stand-in for the tilt."""
        if not self.strength:
            return np.ones(x.shape[1])
        return 1 - self.strength * correlations(self.tilt.astype(np.float32), x).clip(-1, 1) ** 2


def find_bias(
    description: Description, labeled: np.ndarray, link: Link, slopes: np.ndarray
) -> Bias:
    """A cutoff in a column, or else the link's own tilt if its `slopes` are steep.

    A slope of 1, as when positives are found in proportion to their degree, needs no more remedy
    than the sharp fit has.
    """
    strength = float(ramp(slopes.max(initial=0), 1.4, 2.1) * ramp(link.tilt.std(), 0.7, 1.5))
    sign = "whole ranges of degree or time hold hardly any"
    fitted = Bias(sign, strength, link.tilt, link.propensity)
    cutoff = _by_cutoff(description, labeled)
    if cutoff is None or not (share := cutoff.strength):
        return fitted
    return Bias(
        max(cutoff, fitted, key=lambda bias: bias.strength).sign,
        share + (1 - share) * strength,
        share * cutoff.tilt + (1 - share) * fitted.tilt,
        share * cutoff.propensity + (1 - share) * fitted.propensity,
    )


def _by_cutoff(description: Description, labeled: np.ndarray) -> Bias | None:
    """The column, if any, at which the known positives stop short, as if a threshold chose them.

    A column that marks the class also stands out in the unlabeled nodes that the other columns
    pick. One that only marks who became known, such as an account's age, does not.
    """
    x, degrees = description.x, description.views.get("degrees")
    columns = np.r_[: len(description.subjects), [degrees.start] if degrees else []].astype(int)
    mean, spread = column_means(x), column_spreads(x)
    shift = (column_means(x[labeled]) - mean) / spread

    def turned(column: int) -> np.ndarray:
        return (x[:, column] - mean[column]) / spread[column] * np.sign(shift[column])

    outstanding = columns[np.argsort(-abs(shift[columns]))[:CUTOFFS_TRIED]]
    tails = {at: _tail(turned(at), labeled) for at in outstanding if abs(shift[at]) > 0.6}
    column = min(tails, key=tails.__getitem__, default=None)
    if column is None or not (hard_edge := 1 - ramp(tails[column], 2.6, 3.6)):
        return None
    values, size = turned(column), abs(shift[column])
    beyond = values >= np.quantile(values[labeled], EXCEPTIONS, method="lower")
    if labeled[beyond].all():
        return None

    unrelated = (1 - correlations(values, x) ** 2) ** 4
    score = x @ (unrelated * shift / spread).astype(np.float32)
    own = (x[labeled] - mean) / spread
    score[labeled] -= own**2 @ unrelated / labeled.sum()  # each leaves itself out of the shift
    alike = np.flatnonzero(~labeled)[np.argsort(-score[~labeled])[: 20 + labeled.sum() // 2]]
    unshared = 1 - ramp(values[alike].mean() / size, 0.15, 0.35)
    # Beyond the edge of a column that is the class, nothing else would tell the labeled apart.
    margin = 0.3 / np.sqrt(labeled.sum())
    others_matter = ramp(auroc(score[beyond], labeled[beyond]) - margin, 0.56, 0.64)
    evidence = hard_edge * ramp(size, 0.6, 0.9) * unshared * others_matter
    name = description.name(column) if column < len(description.subjects) else "degree"
    tilt = CUTOFF_SLOPE * (values - size)
    sign = f"they seem to have been chosen by {name}"
    return Bias(sign, float(evidence), tilt, special.expit(tilt + CUTOFF_SLOPE))


def _tail(values: np.ndarray, labeled: np.ndarray) -> float:
    """The nodes above the lowest known positives, for each one above their median.

    That is 2 if a threshold chose them, and far more for a class, which thins out gradually.
    """
    if len(np.unique(values[labeled])) < 5:  # a flag or a category has an edge by nature
        return np.inf
    lowest, median = np.quantile(values[labeled], [EXCEPTIONS, 0.5], method="lower")
    return float((values >= lowest).sum() / (values >= median).sum())
