"""From a score to a probability, with a posterior over the label rate c.

The model is p(labeled | z) = c · p(positive | z), where p(positive | z) is a sigmoid above a
floor. A curve fixes the number of positives, and so c. With the scores in bins, every curve on a
grid can be weighed by its likelihood, at a cost that does not depend on the size of the graph.
"""

import numpy as np
from scipy import special

SLOPES = np.geomspace(0.25, 24, 14)[:, None, None]
FLOORS = np.array([0, 0.03, 0.1, 0.25])[:, None, None, None]  # as shares of the sigmoid's mean
OFFSETS = 80
TRUSTED = 1e9


class Link:
    """The posterior over curves, given each node's held-out, standardised score."""

    def __init__(self, score: np.ndarray, labeled: np.ndarray) -> None:
        self.knots, size, hits = _binned(score, labeled)
        nodes, known = size.sum(), hits.sum()
        self.curves = _curves(self.knots, size / nodes, known / nodes)
        positives = self.curves @ size
        self.rates = np.minimum(known / positives, 1 - 1e-9)[:, None]
        chance = np.maximum(self.rates * self.curves, 1e-300)
        evidence = np.log(chance) @ hits + np.log1p(-chance) @ (size - hits)
        self.weights = special.softmax(
            evidence / (1 + known / TRUSTED) + np.log1p(-positives / nodes)
        )
        priors = np.maximum(positives - known, 0) / (nodes - known)
        low, self.prior, high = _quantiles(priors, self.weights, (0.05, 0.5, 0.95))
        self.prior_interval = (low, high)

    def posterior(self, score: np.ndarray, visible_share: float = 1.0) -> np.ndarray:
        """p(positive | score, unlabeled), where only `visible_share` of the labels are shown."""
        c = self.rates * visible_share
        curve = self.weights @ ((1 - c) * self.curves / (1 - c * self.curves))
        # Scores beyond the outer knots keep their order.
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


def _curves(z: np.ndarray, mass: np.ndarray, labeled_share: float) -> np.ndarray:
    """`[curves, bins]`: from one that leaves no positive hidden to one with hardly a negative."""
    ends = np.array([labeled_share, max(0.95, (1 + labeled_share) / 2)])
    low, high = -SLOPES * z.max() - 20, -SLOPES * z.min() + 20
    for _ in range(24):  # bisect for the offsets that give those two shares
        offset = (low + high) / 2
        over = (special.expit(SLOPES * z + offset) @ mass > ends)[..., None]
        low, high = np.where(over, low, offset), np.where(over, offset, high)
    offsets = np.linspace(high[:, 0], low[:, 1], OFFSETS + 1, axis=1)[:, 1:]
    sigmoids = special.expit(SLOPES * z + offsets)
    floors = FLOORS * (sigmoids @ mass)[..., None]
    return (floors + (1 - floors) * sigmoids).reshape(-1, len(z))


def _quantiles(values: np.ndarray, weights: np.ndarray, levels: tuple[float, ...]) -> list[float]:
    order = values.argsort()
    return np.interp(levels, weights[order].cumsum() - weights[order] / 2, values[order]).tolist()
