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
from pubench_crossfit.flows import FIRST_SEEN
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
    """The column, if any, at which the known positives stop short, as if a threshold chose them."""
    x, views, subjects = description.x, description.views, description.subjects
    mean, spread = column_means(x), column_spreads(x)
    shift = (column_means(x[labeled]) - mean) / spread
    # Hubs and early arrivals are so often the known ones that they need less evidence.
    usual = {views["degrees"].start: 1} if "degrees" in views else {}
    if FIRST_SEEN in subjects:
        usual[subjects.index(FIRST_SEEN)] = -1
    outstanding = np.argsort(-abs(shift[: len(subjects)]), kind="stable")[:CUTOFFS_TRIED].tolist()

    found = []
    for column in dict.fromkeys([*usual, *outstanding]):
        size, direction = abs(shift[column]), np.sign(shift[column])
        values = (x[:, column] - mean[column]) / spread[column] * direction
        edge, median = np.quantile(values[labeled], [EXCEPTIONS, 0.5], method="lower")
        beyond = values >= edge
        # This is 2 if a threshold chose them, and far more for a class, which thins out gradually.
        tail = beyond.sum() / (values >= median).sum()
        is_graded = len(np.unique(values[labeled])) >= 5  # a flag has an edge by nature
        evidence = is_graded * (1 - ramp(tail, 2.6, 3.6)) * ramp(size, 0.6, 0.9)
        if evidence := evidence * (not labeled[beyond].all()):
            evidence *= _marks_no_class(x, labeled, values, beyond)
        if usual.get(column) == direction:
            piled_at_edge = (1 - ramp(tail, 1.4, 1.8)) * ramp(1 - beyond.mean(), 0.3, 0.45)
            evidence = max(evidence, piled_at_edge * ramp(labeled.sum(), 20, 50))
        if evidence:
            name = description.name(column) if column < len(subjects) else "degree"
            tilt = CUTOFF_SLOPE * (values - size)
            propensity = special.expit(2 + CUTOFF_SLOPE * (values - edge))
            sign = f"they seem to have been chosen by {name}"
            found.append((tail, Bias(sign, float(evidence), tilt, propensity)))
    # A strong column can pass too, since the true cutoff misleads its test. Its edge is softer.
    return max(found, key=lambda pair: pair[1].strength / pair[0] ** 4)[1] if found else None


def _marks_no_class(
    x: np.ndarray, labeled: np.ndarray, values: np.ndarray, beyond: np.ndarray
) -> float:
    """The evidence that `values`, high in the known positives, only tell who became known.

    A column that marks the class is also high in the unlabeled nodes that the other columns pick.
    And beyond its edge, nothing else would tell the known positives from the rest.
    """
    mean, spread = column_means(x), column_spreads(x)
    own, unrelated = (x[labeled] - mean) / spread, (1 - correlations(values, x) ** 2) ** 4
    score = x @ (unrelated * own.mean(axis=0) / spread).astype(np.float32)
    score[labeled] -= own**2 @ unrelated / len(own)  # each leaves itself out of that mean
    best = np.argsort(-score[~labeled], kind="stable")[: 20 + len(own) // 2]
    picked = values[~labeled][best]
    # If few positives are left, only the very best picks are among them.
    few = picked[: 1 + len(picked) // 4]
    shared = max(picked.mean(), few.mean() - 2 / np.sqrt(len(few)))
    unshared = 1 - ramp(shared / values[labeled].mean(), 0.15, 0.35)
    others_matter = auroc(score[beyond], labeled[beyond]) - 0.3 / np.sqrt(len(own))
    return float(unshared * ramp(others_matter, 0.56, 0.64))
