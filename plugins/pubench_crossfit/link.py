"""From a score to a probability, with a posterior over the number of positives.

The model is p(labeled) = p(positive | score) × propensity. The first is a sigmoid between a floor
and a ceiling. The second is σ(a + tilt), where `tilt` is what the covariates add. A curve fixes
the number of positives, and so a. With the nodes in bins, every curve on a grid is weighed by its
likelihood, at a cost that is the same for any graph.
"""

import numpy as np
from scipy import special

from pubench_crossfit import threads

SLOPES = np.geomspace(0.25, 24, 14)[:, None, None]
FLOORS = np.array([0, 0.03, 0.1, 0.25])[:, None, None, None]  # as shares of the sigmoid's mean
OFFSETS = 60
CEILING_POWERS = np.array([0, 0.02, 0.05, 0.12, 0.35])[:, None]  # see `_ceilings`
TRUSTED = 400  # no curve is exactly right, so the evidence never counts as more labels than this
TILT_STEP, MOST_TILT = 0.7, 7


class Link:
    """The posterior over curves, given each node's held-out, standardised score."""

    def __init__(self, score: np.ndarray, tilt: np.ndarray, labeled: np.ndarray) -> None:
        self.tilt = tilt.clip(-MOST_TILT, MOST_TILT)
        self.knots, by_score = _bins(score, _score_edges(score, labeled))
        self.tilts, by_tilt = _bins(
            self.tilt, np.arange(TILT_STEP / 2 - MOST_TILT, MOST_TILT, TILT_STEP)
        )
        shape, cell = (len(self.knots), len(self.tilts)), by_score * len(self.tilts) + by_tilt
        size, hits = (
            np.bincount(at, minlength=np.prod(shape)).reshape(shape) for at in (cell, cell[labeled])
        )
        mass, labeled_share = size.sum(axis=1) / len(score), labeled.mean()

        curves, slopes = _curves(self.knots, mass, labeled_share)
        propensities = _propensities(curves @ size, self.tilts, labeled.sum())
        row, column = size.nonzero()
        chances = (
            (curves[:, row] * propensities[:, column]).clip(1e-30, 1 - 1e-6).astype(np.float32)
        )
        evidence = (
            np.log(chances) @ hits[row, column] + np.log1p(-chances) @ (size - hits)[row, column]
        )

        reach = curves @ mass
        explained = (curves**2 @ mass - reach**2) / (reach * (1 - reach))
        ceilings = _ceilings(explained)
        shares = reach * ceilings  # the positive share of all nodes
        rates = np.minimum(labeled_share / shares, 1)
        # Mild beliefs: some positives are hidden, most nodes are negative, and classes differ.
        belief = np.sqrt((1 - rates) * reach * np.minimum(slopes, 4)) * (1 - reach) ** 2
        weights = special.softmax(
            evidence / (1 + labeled.sum() / TRUSTED) + np.log(belief + 1e-300)
        )
        hidden = np.maximum(shares - labeled_share, 0) * len(score)
        self.fewest, self.hidden, self.most = _quantiles(hidden, weights, (0.05, 0.5, 0.95))
        """The number of hidden positives, and the ends of its 90% interval."""
        self.label_rate = labeled.sum() / (labeled.sum() + self.hidden)

        weight = weights.sum(axis=0)
        self.explained = float(weight @ explained)
        """The share of the classes' variance that the score explains."""
        likely = weight > 1e-6 * weight.max()
        self._weight = weight[likely] / weight[likely].sum()
        ceiling = (weights * ceilings).sum(axis=0)[likely] / weight[likely]
        self.propensity = (
            np.interp(self.tilt, self.tilts, weight @ propensities).clip(0, 0.99).astype(np.float32)
        )
        """Each node's chance of being known, if it is positive."""
        self._positive = (curves[likely] * ceiling[:, None])[:, :, None]
        self._labeled = (curves[likely, :, None] * propensities[likely, None, :]).clip(0, 1 - 1e-6)

    def posterior(self, scores: np.ndarray, visible_share: float = 1.0) -> np.ndarray:
        """p(positive | unlabeled), where only `visible_share` of the labels are shown."""
        shown = self._labeled * visible_share
        by_curve = np.maximum(self._positive - shown, 0) / (1 - shown)
        table = np.tensordot(self._weight, by_curve, 1)
        place = np.interp(self.tilt, self.tilts, np.arange(len(self.tilts)))

        def interpolated(rows: slice) -> np.ndarray:
            found = np.zeros_like(scores[rows])
            for level, curve in enumerate(table.T):
                share = 1 - abs(place[rows] - level)
                near = np.flatnonzero(share > 0)
                found[near] += share[near, None] * np.interp(scores[rows][near], self.knots, curve)
            return found

        return threads.fill(np.empty_like(scores), interpolated)


def _score_edges(score: np.ndarray, labeled: np.ndarray) -> np.ndarray:
    """Bins that are fine wherever the nodes or the known positives are dense."""
    steps = np.linspace(0, 1, 15)
    sample, even = score[:: 1 + len(score) // 50_000], np.linspace(score.min(), score.max(), 19)
    edges = np.unique([*np.quantile(sample, steps), *np.quantile(score[labeled], steps), *even])
    return edges[1:-1]


def _bins(values: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each bin that is not empty, and each value's place among those bins."""
    at = np.searchsorted(edges, values)
    size = np.bincount(at)
    used = size > 0
    return np.bincount(at, values)[used] / size[used], (used.cumsum() - 1)[at]


def _propensities(positives: np.ndarray, tilts: np.ndarray, known: int) -> np.ndarray:
    """σ(a + tilt) for each curve and tilt, with the a that labels as many as are known."""
    low, high = np.full((len(positives), 1), -25.0), np.full((len(positives), 1), 15.0)
    for _ in range(20):
        middle = (low + high) / 2
        propensities = special.expit(middle + tilts)
        over = (positives * propensities).sum(axis=1, keepdims=True) > known
        low, high = np.where(over, low, middle), np.where(over, middle, high)
    # What bisection leaves is scaled away, since the likelihoods are compared closely.
    return propensities * known / (positives * propensities).sum(axis=1, keepdims=True)


def _curves(z: np.ndarray, mass: np.ndarray, labeled_share: float) -> tuple[np.ndarray, np.ndarray]:
    """`[curves, bins]` and their slopes: from no hidden positive to hardly any negative."""
    ends = np.array([labeled_share, max(0.95, (1 + labeled_share) / 2)])
    low, high = -SLOPES * z.max() - 20, -SLOPES * z.min() + 20
    for _ in range(24):  # bisect for the offsets that give those two shares
        offset = (low + high) / 2
        over = (special.expit(SLOPES * z + offset) @ mass > ends)[..., None]
        low, high = np.where(over, low, offset), np.where(over, offset, high)
    offsets = np.linspace(high[:, 0], low[:, 1], OFFSETS + 1, axis=1)[:, 1:]
    sigmoids = special.expit(SLOPES * z + offsets)
    floors = FLOORS * (sigmoids @ mass)[..., None]
    curves = floors + (1 - floors) * sigmoids
    return curves.reshape(-1, len(z)), np.broadcast_to(SLOPES[..., 0], curves.shape[:-1]).ravel()


def _ceilings(explained: np.ndarray) -> np.ndarray:
    """`[powers, curves]`: what share of the top-scoring nodes may really be positive.

    Labels cannot tell a low ceiling from a low label rate. So the ceiling is not fitted, but
    averaged over: the less of the classes' variance a curve explains, the lower it may be.
    """
    return np.clip(explained, 1e-4, 1) ** CEILING_POWERS


def _quantiles(values: np.ndarray, weights: np.ndarray, levels: tuple[float, ...]) -> list[float]:
    order = values.argsort(axis=None)
    values, weights = values.ravel()[order], weights.ravel()[order]
    return np.interp(levels, weights.cumsum() - weights / 2, values).tolist()
