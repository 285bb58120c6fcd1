"""Two accounts of the known positives: a sharp one that trusts them, and a blunt one."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from pubench_crossfit.algebra import ramp
from pubench_crossfit.bias import Bias
from pubench_crossfit.experts import Experts, of_column, weighted_sum
from pubench_crossfit.folds import Folds
from pubench_crossfit.link import Link
from pubench_crossfit.stacking import Stack, blunt_stack, stack

MISSED = 0.25  # the share of known positives that may score like negatives in the blunt fit
MOST_POSITIVE = 0.8  # of all nodes
STEEPNESS = 2  # balanced classes and a heavy penalty leave the blunt stack's slope too flat
CEILING = 0.85  # how sure the blunt fit may be, where few positives are left to find
MIXTURE_STEPS, MIXTURE_SAMPLE = 30, 50_000
# Where edges have times, positives go on appearing, and busy nodes are likelier to be next. The
# blunt stack gives degree no credit, so it gets this fixed weight.
ACTIVITY = 0.7
BANDWIDTH = 0.2  # of the scores' density, in standard deviations


@dataclass(frozen=True)
class Fit:
    chances: np.ndarray
    """Each node's chance of being positive if it is unlabeled: the mean over the folds."""
    held_out: np.ndarray
    """That chance by the one fold that did not see the node's label."""
    stack: Stack
    folds: Folds

    @property
    def score(self) -> np.ndarray:
        """Each node's held-out, standardised score."""
        return self.folds.held_out(self.stack.opinion.scores)


def sharp_fit(
    experts: Experts, covariates: np.ndarray, folds: Folds, rounds: int, rng: np.random.Generator
) -> tuple[Fit, Link]:
    """Take the known positives for a random sample, but for the bias along the covariates."""
    visible = folds.visible(folds.labeled)
    targets = visible.astype(np.float32)
    # Later rounds learn from posteriors, and keep what the labels alone said as an anchor.
    anchors = experts.of_trees(targets)
    for done in range(1, rounds + 1):
        opinions = anchors + experts.opinions(targets)
        stacked = stack(opinions, covariates, folds, rng, cross_fitted=done == rounds)
        del opinions  # or they would be held while the next are made
        scores = stacked.opinion.scores
        link = Link(folds.held_out(scores), covariates @ stacked.bias, folds.labeled)
        if done == 1:
            anchors.append(stacked.opinion)
        if done < rounds:
            targets = np.where(visible, 1, link.posterior(scores, 1 - 1 / folds.count))
    return _fit(link.posterior(scores), stacked, folds), link


def blunt_fit(
    experts: Experts,
    covariates: np.ndarray,
    bias: Bias,
    folds: Folds,
    rounds: int,
    rng: np.random.Generator,
) -> Fit:
    """Start from what all known positives share, and grow to the class's own boundary.

    From the second round a likely positive is as good a target as a known one, so the experts
    can no longer tell the two apart, and do not learn the selection.
    """
    description = experts.description
    visible = folds.visible(folds.labeled)
    targets, trust = visible.astype(np.float32), bias.trust(description.x)
    if description.walks:
        links = description.walks.links[description.nodes[folds.labeled]]
        next_to_known = description.restricted(links.T @ targets[folds.labeled])
        covariates = np.c_[covariates, folds.held_out(next_to_known) > 0]
    trees = experts.of_trees(targets, trust)
    opinions = trees + experts.blunt_opinions(bias.removed(targets), trust)
    for done in range(1, rounds + 1):
        stacked = blunt_stack(opinions, covariates, folds, rng)
        if done == rounds and description.walks and "times" in description.graph.attributes:
            busy = of_column(description.x, description.views["degrees"].start, folds.count)
            total = weighted_sum([stacked.opinion, busy], np.array([1, ACTIVITY]))
            stacked = replace(stacked, opinion=total)
        scores = bias.removed(stacked.opinion.scores)
        boundary = _boundary(folds.held_out(scores), folds.labeled)
        positive = special.expit(STEEPNESS * stacked.slope * (scores - boundary))
        if done < rounds:
            opinions = trees + experts.opinions(np.where(visible, 1, positive))
    propensity = bias.strength * bias.propensity[:, None]
    return _fit(positive * (1 - propensity) / (1 - CEILING * positive * propensity), stacked, folds)


def _fit(chances: np.ndarray, stacked: Stack, folds: Folds) -> Fit:
    # The small second term keeps the order of the scores where the chances are flat.
    chances = 0.999 * chances + 0.001 * special.expit(stacked.opinion.scores / 4)
    return Fit(chances.mean(axis=1, dtype=float), folds.held_out(chances), stacked, folds)


def _boundary(score: np.ndarray, labeled: np.ndarray) -> float:
    """The score above which a node is more likely positive than not.

    Selection distorts the share of labels among the best scores, so that share is not used. The
    nodes that score as well as most known positives are counted as positive instead. If two
    Gaussians find a clear gap between the classes lower down, the boundary moves there.
    """
    known, score = score[labeled], score[:: 1 + len(score) // MIXTURE_SAMPLE].astype(float)
    counted = (score >= np.quantile(known, MISSED)).mean() / (1 - MISSED)
    start = gap = float(np.quantile(score, 1 - min(counted, MOST_POSITIVE)))
    upper = (score > start).astype(float)
    for _ in range(MIXTURE_STEPS):
        if not 0 < (share := upper.mean()) < 1:
            return start
        high, low = np.average(score, weights=upper), np.average(score, weights=1 - upper)
        variance = score.var() - share * (1 - share) * (high - low) ** 2
        slope = max(high - low, 1e-6) / max(variance, 1e-6)
        gap = min(start, (high + low) / 2 - special.logit(share) / slope)
        upper = special.expit(slope * (score - gap))
    separation = np.sqrt(slope * max(high - low, 0))  # in standard deviations
    # A long tail is fitted by two Gaussians too, but there the nodes only get denser lower down.
    at_start, at_gap = (np.exp(-(((score - at) / BANDWIDTH) ** 2) / 2).sum() for at in (start, gap))
    is_gap = ramp(separation, 2.5, 3.5) * (1 - ramp(at_gap / (at_start + 1e-9), 1, 1.5))
    return start + float(is_gap * (gap - start))
