"""From a score to a probability, with a posterior over the label rate c.

The model is p(labeled | z) = c · p(positive | z), where p(positive | z) is a sigmoid between
a floor and a ceiling. A curve fixes the number of positives, and so c. With the scores in bins,
every curve on a grid is weighed by its likelihood, at a cost that is the same for any graph.
"""

import numpy as np
from scipy import special

SLOPES = np.geomspace(0.25, 24, 14)[:, None, None]
FLOORS = np.array([0, 0.03, 0.1, 0.25])[:, None, None, None]  # as shares of the sigmoid's mean
OFFSETS = 80
DOUBTS = np.array([0, 0.02, 0.05, 0.12, 0.35])[:, None]  # see `_ceilings`
TRUSTED = 400  # no curve is exactly right, so the evidence never counts as more labels than this


class Link:
    """The posterior over curves, given each node's held-out, standardised score."""

    def __init__(self, score: np.ndarray, labeled: np.ndarray) -> None:
        self.knots, size, hits = _binned(score, labeled)
        mass, labeled_share = size / len(score), labeled.mean()
        curves, slopes = _curves(self.knots, mass, labeled_share)
        reach = curves @ mass
        # p(labeled | score) for each curve, scaled to give as many labels as there are.
        self.chances = np.clip(curves * (labeled_share / reach)[:, None], 1e-300, 1 - 1e-9)
        evidence = np.log(self.chances) @ hits + np.log1p(-self.chances) @ (size - hits)
        shares = reach * _ceilings(curves, mass)  # the positive share of all nodes
        self.rates = np.minimum(labeled_share / shares, 1)
        # Mild beliefs: some positives are hidden, most nodes are negative, and classes differ.
        belief = np.sqrt((1 - self.rates) * reach * np.minimum(slopes, 4)) * (1 - reach) ** 2
        tempered = evidence / (1 + hits.sum() / TRUSTED)
        self.weights = special.softmax(tempered + np.log(belief + 1e-300))
        priors = np.maximum(shares - labeled_share, 0) / (1 - labeled_share)
        low, self.prior, high = _quantiles(priors.ravel(), self.weights.ravel(), (0.05, 0.5, 0.95))
        self.prior_interval = (low, high)

    def posterior(self, score: np.ndarray, visible_share: float = 1.0) -> np.ndarray:
        """p(positive | score, unlabeled), where only `visible_share` of the labels are shown."""
        # (1 − c)p / (1 − cp) is the odds of being labeled, times (1 − c) / c.
        hidden_per_known = self.weights * (1 / (self.rates * visible_share) - 1)
        chances = self.chances * visible_share
        curve = np.minimum(hidden_per_known.sum(axis=0) @ (chances / (1 - chances)), 1)
        # The small second term keeps the order of scores where the curve is flat.
        return 0.9999 * np.interp(score, self.knots, curve) + 0.0001 * special.expit(score / 4)


def _binned(score: np.ndarray, labeled: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each bin's mean score, nodes and known positives. Bins are fine wherever either is dense."""
    steps = np.linspace(0, 1, 21)
    even = np.linspace(score.min(), score.max(), 25)
    edges = np.unique([*np.quantile(score, steps), *np.quantile(score[labeled], steps), *even])
    at = np.searchsorted(edges[1:-1], score)
    size = np.bincount(at)
    used = size > 0
    return np.bincount(at, score)[used] / size[used], size[used], np.bincount(at, labeled)[used]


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


def _ceilings(curves: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """`[doubts, curves]`: what share of the top-scoring nodes may really be positive.

    Labels cannot tell a low ceiling from a low label rate. So the ceiling is not fitted, but
    doubted: the less of the classes' variance a curve explains, the lower it may be.
    """
    mean = curves @ mass
    explained = (curves**2 @ mass - mean**2) / (mean * (1 - mean))
    return np.clip(explained, 1e-4, 1) ** DOUBTS


def _quantiles(values: np.ndarray, weights: np.ndarray, levels: tuple[float, ...]) -> list[float]:
    order = values.argsort()
    return np.interp(levels, weights[order].cumsum() - weights[order] / 2, values[order]).tolist()
