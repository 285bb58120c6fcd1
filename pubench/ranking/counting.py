"""How many positives are left, and how many the next reviews will find.

A queue holds one node from each stratum of the list, drawn by lot. Its verdicts therefore count
the list's positives without bias (Horvitz and Thompson, 1952), however good the ranking was and
however the first positives were found.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from pubench.core.method import Prediction
from pubench.ranking.held_out import SIGNIFICANCE
from pubench.ranking.labels import Labels
from pubench.ranking.review_queue import Queue

TAILS = (0.05, 0.95)
MOST_UNSEEN = 0.5  # a round that says nothing about more of the list than this is left out
MOST_UNSEEN_FOR_ESTIMATE = 0.1
FEWEST_HITS = 5  # drawn positives, under which an estimate would rest on a few lucky draws
FEWEST_VERDICTS = 20
MOST_GAPS = 0.2  # with more rows skipped, the reviewer may have picked the likely ones


@dataclass(frozen=True)
class Count:
    """The positives in the list. A figure that the evidence does not support is None."""

    estimate: int | None
    low: int | None
    high: int | None
    basis: str
    """`reviews` or `method`."""


@dataclass(frozen=True, eq=False)
class Sample:
    """What one round says about the list as it is now."""

    weights: np.ndarray
    """For each drawn node with a verdict, how many others it stands for."""
    hits: np.ndarray
    """Which of them are positive."""
    found_since: int
    """The positives that later rounds took off the list."""
    unseen: int
    """Nodes that no verdict stands for: their stratum was skipped, or they are new."""
    gone: int
    """Nodes that left the list by another way than a queue, and may have been positive."""


def count_from_reviews(queues: Sequence[Queue], labels: Labels) -> Count | None:
    """None unless some queue came back with most of its drawn nodes reviewed."""
    listed = int(labels.listed.sum())
    samples = [_sample(queue, queues, labels) for queue in queues]
    samples = [each for each in samples if len(each.weights) and each.unseen < MOST_UNSEEN * listed]
    if not samples:
        return None
    # Each round is unbiased given those before it. Their shares must not depend on the verdicts.
    draws = np.array([len(each.weights) for each in samples])
    shares = draws / draws.sum()
    weights = np.concatenate([each.weights for each in samples]) * np.repeat(shares, draws)
    hits = np.concatenate([each.hits for each in samples])
    found, unseen, gone = shares @ [[each.found_since, each.unseen, each.gone] for each in samples]
    low, high = gamma_interval(weights, hits)
    estimate, low, high = weights @ hits - found, low - found - gone, high - found + unseen
    if high <= 0:  # later rounds found more than the draws allowed for
        return Count(None, None, None, "reviews")
    supported = hits.sum() >= FEWEST_HITS and unseen + gone <= MOST_UNSEEN_FOR_ESTIMATE * listed
    return Count(
        min(round(estimate), listed) if supported and estimate > 0 else None,
        int(np.clip(np.floor(low), 0, listed)),
        min(int(np.ceil(high)), listed),
        "reviews",
    )


def _sample(queue: Queue, queues: Sequence[Queue], labels: Labels) -> Sample:
    judged = ~labels.listed[queue.nodes]
    nodes, one_in = queue.nodes[judged], queue.one_in[judged]
    later = [other.nodes for other in queues if other.out_of < queue.out_of]
    since = np.setdiff1d(np.concatenate([nodes, *later]), nodes)
    since = since[~labels.listed[since]]
    growth = int(labels.listed.sum()) - (queue.out_of - len(nodes) - len(since))
    return Sample(
        weights=one_in[one_in > 1] - 1,
        hits=labels.positive[nodes[one_in > 1]],
        found_since=int(labels.positive[since].sum()),
        unseen=queue.out_of - int(one_in.sum()) + max(growth, 0),
        gone=max(-growth, 0),
    )


def gamma_interval(weights: np.ndarray, hits: np.ndarray) -> tuple[float, float]:
    """A 90% interval for a weighted count: the mid-p gamma interval of Fay and Kim (2017).

    Unlike a normal interval it holds with few hits or none, since it allows for one more hit of
    the greatest weight.
    """
    total, variance, greatest = weights @ hits, weights**2 @ hits, weights.max()

    def gamma_cdf(value: float, mean: float, variance: float) -> float:
        return special.gammainc(mean**2 / variance, value * mean / variance) if mean else 1.0

    def excess(value: float, level: float) -> float:
        with_one_more = gamma_cdf(value, total + greatest, variance + greatest**2)
        return (gamma_cdf(value, total, variance) + with_one_more) / 2 - level

    far = 10 * (total + greatest)
    low = optimize.brentq(excess, 0, far, args=TAILS[0]) if total else 0.0
    return low, optimize.brentq(excess, 0, far, args=TAILS[1])


def count_from_method(prediction: Prediction, labels: Labels, lower_end_only: bool) -> Count | None:
    """The method's own prior as a number of nodes, or None if it estimates none."""
    if prediction.prior is None and prediction.prior_interval is None:
        return None
    unlabeled, listed = int((~labels.positive).sum()), int(labels.listed.sum())
    estimate, low, high = (
        None if share is None else min(round(float(share) * unlabeled), listed)
        for share in (prediction.prior, *(prediction.prior_interval or (None, None)))
    )
    if lower_end_only:
        return Count(None, low, None, "method")
    return Count(estimate, low, high, "method")


def best_beat_drawn(queues: Sequence[Queue], labels: Labels) -> bool:
    """Whether the queues' best rows held more positives than their drawn rows: Fisher's test."""
    if not queues:
        return False
    from scipy.stats import fisher_exact  # slow to import

    nodes = np.concatenate([queue.nodes for queue in queues])
    best = np.concatenate([queue.one_in == 1 for queue in queues])
    table = [
        [mask[nodes[rows]].sum() for mask in (labels.positive, labels.negative)]
        for rows in (best, ~best)
    ]
    return bool(fisher_exact(table, alternative="greater").pvalue < SIGNIFICANCE)


def scores_overpromise(scores: np.ndarray, queues: Sequence[Queue], labels: Labels) -> bool:
    """Whether the scores, in order, promise clearly more than the last queue's best rows gave."""
    if not queues:
        return False
    last = min(queues, key=lambda queue: queue.out_of)
    best = last.nodes[(last.one_in == 1) & ~labels.listed[last.nodes]]
    if not len(best):
        return False
    promised = float(scores[: len(best)].mean())
    return bool(special.bdtr(labels.positive[best].sum(), len(best), promised) < SIGNIFICANCE)


def chances_by_rank(
    scores: np.ndarray, calibrated: bool, queues: Sequence[Queue], labels: Labels
) -> tuple[np.ndarray, str] | None:
    """The chance of a positive at each place of the list, and its basis. `scores` are in order."""
    if calibrated:
        return scores, "method"
    curve = chances_from_reviews(queues, labels)
    return None if curve is None else (curve, "reviews")


def chances_from_reviews(queues: Sequence[Queue], labels: Labels) -> np.ndarray | None:
    """The chances if the list is as good as the last one was, below the part that was reviewed.

    It is a logistic curve in the logarithm of the rank, fitted to the last queue's verdicts.
    """
    if not queues:
        return None
    last = min(queues, key=lambda queue: queue.out_of)
    judged = ~labels.listed[last.nodes]
    ranks, hits = last.ranks[judged], labels.positive[last.nodes[judged]]
    best = ranks[last.one_in[judged] == 1]
    if len(best) < max(FEWEST_VERDICTS, (1 - MOST_GAPS) * best.max(initial=0)):
        return None
    depth = np.log(ranks / len(ranks))

    def loss(theta: np.ndarray) -> float:
        logits = theta[0] + theta[1] * depth
        belief = (theta[0] / 4) ** 2 / 2 + ((theta[1] + 1) / 2) ** 2 / 2  # finite with no hits
        return np.logaddexp(0, logits).sum() - logits @ hits + belief

    level, slope = optimize.minimize(loss, [0.0, -1.0], bounds=[(None, None), (None, 0)]).x
    places = np.arange(labels.listed.sum()) + 1 + len(best)
    return special.expit(level + slope * np.log(places / len(ranks)))
