"""Combine the experts' scores into one, with non-negative weights.

Leaving a node out lowers its neighbourhood's label count, so a negative weight could read the
node's label from what is missing. Non-negative weights cannot.
"""

import numpy as np
from scipy import optimize, special

from pubench_crossfit.sampling import weighted_sample

PENALTY = 1.0  # the precision of the weights' normal prior
FLOOR = 0.1  # the share of known positives taken to look like any other node
MOST_KNOWN = 5000


def stack(
    experts: list[np.ndarray],
    labeled: np.ndarray,
    fold: np.ndarray,
    rng: np.random.Generator,
    cross_fitted: bool,
) -> np.ndarray:
    """The standardised weighted sum of `[nodes, folds]` scores.

    If `cross_fitted`, each column's weights are fitted without its fold. Otherwise the known
    positives would score a little higher than the hidden ones, and the prior would come out low.
    """
    total = np.zeros((len(fold), fold.max() + 1), np.float32)
    experts = [x for x in map(_standardized, experts) if x.any()]
    if not experts:
        return total
    held_out = np.stack([x[np.arange(len(fold)), fold] for x in experts], axis=1)
    rows, weight = weighted_sample(_chances(held_out, labeled), rng)
    x, known = held_out[rows].astype(float), labeled[rows]
    label_rate = np.clip(4 * labeled.mean(), 1e-4, 0.7)
    start = np.r_[np.full(len(experts), 2 / len(experts)), -2, special.logit(label_rate)]
    shared = _fit(x, known, weight, start)
    for column in range(total.shape[1]):
        rest = fold[rows] != column
        refit = cross_fitted and known[rest].any() and not known[rest].all()
        fitted = _fit(x[rest], known[rest], weight[rest], shared) if refit else shared
        shares = fitted[:-2] / fitted[:-2].sum()
        total[:, column] = sum(
            float(s) * e[:, column] for s, e in zip(shares, experts, strict=True)
        )
    return _standardized(total)


def _standardized(x: np.ndarray) -> np.ndarray:
    spread = float(x.std(dtype=float))
    return (x - float(x.mean(dtype=float))) / spread if spread > 1e-8 else np.zeros_like(x)


def _chances(scores: np.ndarray, labeled: np.ndarray) -> np.ndarray:
    """Favour the unlabeled nodes that score high: the others say little about the weights."""
    known = min(labeled.sum(), MOST_KNOWN)
    interest = np.maximum(special.expit(1.5 * scores.mean(axis=1) - 1), 0.05)
    return np.where(
        labeled, known / labeled.sum(), interest * max(2000, 8 * known) / interest.sum()
    )


def _fit(x: np.ndarray, known: np.ndarray, weight: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The likeliest weights w, bias b and logit of c in p(labeled) ≈ c · σ(w · x + b)."""
    share = np.average(known, weights=weight)
    floor, sign = FLOOR * share, np.where(known, 1, -1)

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        w, c = theta[:-2], special.expit(theta[-1])
        p = special.expit(x @ w + theta[-2])
        likelihood = ~known + sign * (floor + (c - floor) * p)
        pull = weight * sign / likelihood
        by_score = pull * (c - floor) * p * (1 - p)
        value = PENALTY / 2 * w @ w - weight @ np.log(likelihood) - np.log1p(-c)
        by_c = c - c * (1 - c) * (pull @ p)
        return value, np.append(PENALTY * w - by_score @ x, (-by_score.sum(), by_c))

    rates = np.minimum((special.logit(share), 6), 6)
    bounds = [*[(1e-4, None)] * x.shape[1], (None, None), rates]
    options = {"ftol": 1e-6}
    return optimize.minimize(loss, start, jac=True, bounds=bounds, options=options).x
