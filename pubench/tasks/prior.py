"""The share of positives among the unlabeled nodes, estimated from the known positives alone.

A blunt linear model scores every node without seeing that node's label. If the known positives
are a random sample of the positives, the labeled share rises with the score and levels off where
every node is positive. That plateau is the label frequency (Elkan and Noto, 2008), which gives
the prior. Every plausible curve is weighed and none is chosen, so the estimate has no jumps.
"""

import numpy as np
from scipy import special

from pubench.core.graph import Graph
from pubench.core.smoothing import compress_features, smooth

BINS = 128
LOG_ODDS = np.linspace(-11, 3, 400)  # the candidate shares: from 1 in 60,000 to 95%
SLOPES = np.geomspace(0.4, 25, 12)  # of the log-odds of being positive, for a unit of score
# Where the labels say little, the estimate falls back on these beliefs.
LOG_ODDS_BELIEF = -((LOG_ODDS - np.log(0.15)) ** 2) / 2
SLOPE_BELIEF = -(np.log(SLOPES / 2) ** 2) / 2
PLATEAU_BELIEF = 3  # how strongly curves are favoured that are sure of the known positives


def estimate_prior(graph: Graph, labeled_mask: np.ndarray, seed: int = 0) -> float:
    """The positive share of the unlabeled nodes: always above 0 and below 1.

    It needs one known positive. Negatives that the model cannot tell from positives count as
    positives, so on a hard graph the estimate is too high. Nothing is drawn at random, so every
    `seed` gives the same estimate.
    """
    own = compress_features(graph.features, columns=graph.columns)
    # A true mean. Hubs are often likelier to be known, and longer rows would give them away.
    around = smooth(graph, own) / smooth(graph, np.ones_like(own[:, :1]))
    scores = _leave_one_out_scores(np.hstack([_evened(own), _evened(around)]), labeled_mask)
    prior = _posterior_mean(scores, labeled_mask)
    # Smoothed features can single out a cluster or the hubs, and then few positives seem to be
    # left. A node's own features cannot, so they are believed if they find many more.
    known, hidden = labeled_mask.sum(), prior * (~labeled_mask).sum()
    if exhausted := np.interp(known / (known + hidden), [0.35, 0.45], [0, 1]):
        own_scores = _leave_one_out_scores(_evened(own), labeled_mask)
        signal = own_scores[labeled_mask].mean() / max(scores[labeled_mask].mean(), 1e-9)
        ratio = _posterior_mean(own_scores, labeled_mask) / prior
        believed = np.interp(signal, [0.4, 0.55], [0, 1]) * np.interp(ratio, [1.2, 1.5], [0, 1])
        prior *= ratio ** (exhausted * believed)
    return float(prior)


def _leave_one_out_scores(x: np.ndarray, labeled: np.ndarray) -> np.ndarray:
    """Standardised ridge scores. `x` is centred in place."""
    x -= x.mean(axis=0)
    target = labeled - labeled.mean()
    penalty = 2 * len(x) / labeled.sum()  # the fewer the labels, the blunter the model
    inverse = np.linalg.inv(x.T @ x + penalty * np.eye(x.shape[1]))
    leverage = np.einsum("ij,ij->i", x @ inverse, x)
    scores = (x @ (inverse @ (target @ x)) - leverage * target) / (1 - leverage)
    return (scores - scores.mean()) / max(scores.std(), 1e-9)


def _evened(values: np.ndarray) -> np.ndarray:
    """Centred rows of about unit length. Long rows are shortened, but keep their order."""
    centered = values - values.mean(axis=0, dtype=np.float64)
    squares = np.einsum("ij,ij->i", centered, centered)[:, None]
    return centered / np.sqrt((squares + squares.mean()) / 2 + 1e-6)


def _posterior_mean(scores: np.ndarray, labeled: np.ndarray) -> float:
    """The likely share, if p(labeled | score) = frequency × σ(slope × score + offset)."""
    levels = np.linspace(scores.min() - 0.1, scores.max() + 0.1, BINS)
    known, unlabeled = (_histogram(scores[mask], levels) for mask in (labeled, ~labeled))
    positives = known.sum() + special.expit(LOG_ODDS) * unlabeled.sum()
    frequency = (known.sum() / positives)[:, None]
    log_posterior = SLOPE_BELIEF[:, None] + LOG_ODDS_BELIEF
    for row, slope in enumerate(SLOPES):
        curves = _logistic_curves(slope * levels, known + unlabeled, positives)
        chance = frequency * curves
        likelihood = special.xlogy(known, chance) + special.xlog1py(unlabeled, -chance)
        log_posterior[row] += likelihood.sum(axis=1) + special.xlogy(PLATEAU_BELIEF, curves @ known)
    return float(special.expit(special.softmax(log_posterior).sum(axis=0) @ LOG_ODDS))


def _logistic_curves(logits: np.ndarray, counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """`[totals, bins]`: σ(logits + offset), each at the offset that expects so many positives."""
    offsets = np.linspace(-logits.max() - 12, -logits.min() + 5, 4 * BINS)
    expected = special.expit(logits + offsets[:, None]) @ counts
    return special.expit(logits + np.interp(np.log(totals), np.log(expected), offsets)[:, None])


def _histogram(scores: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Counts at each level. A score is shared between its two nearest, so rounding moves little."""
    upper_share, lower = np.modf(np.interp(scores, levels, np.arange(len(levels))))
    lower = lower.astype(int)
    return np.bincount(lower, 1 - upper_share, BINS) + np.bincount(lower + 1, upper_share, BINS)
