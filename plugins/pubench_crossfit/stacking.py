"""Combine the experts' opinions into one, with non-negative weights.

Leaving a node out lowers its neighbourhood's label count, so a negative weight could read the
node's label from what is missing. Non-negative weights cannot.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from pubench_crossfit.algebra import ramp
from pubench_crossfit.experts import Opinion, weighted_sum
from pubench_crossfit.folds import Folds
from pubench_crossfit.sampling import weighted_sample

PENALTY = 3.0  # the precision of the weights' normal prior
FLOOR = 0.1  # the share of known positives taken to look like any other node
MOST_KNOWN = 3000
TRUSTED = 1000  # no model is exactly right, so the evidence never counts as more labels than this
LEAST_WEIGHT = 1e-4
BLUNT_PENALTY, BIAS_PENALTY = 0.03, 0.005  # in the blunt stack, for each known positive


@dataclass(frozen=True)
class Stack:
    opinion: Opinion
    """The standardised weighted sum."""
    slope: float
    """The log-odds of being positive that one unit of it is worth."""
    bias: np.ndarray
    """How much each covariate adds to a positive's log-odds of being known."""
    evidence: float = 0.0
    """From 0 to 1: how sure it is that the covariates matter."""


def stack(
    opinions: list[Opinion],
    covariates: np.ndarray,
    folds: Folds,
    rng: np.random.Generator,
    cross_fitted: bool,
) -> Stack:
    """Fit p(labeled) = σ(a + bias · covariates) × σ(weights · opinions + b).

    If `cross_fitted`, each column's weights are fitted without its fold. Otherwise the known
    positives would score a little higher than the hidden ones, and the prior would come out low.
    """
    opinions, x, rows, weight = _sample(opinions, folds, rng, favor_high=True)
    known, covariates, size = folds.labeled[rows], covariates[rows], len(opinions)
    label_rate = np.clip(4 * folds.labeled.mean(), 1e-4, 0.7)
    start = np.r_[np.full(size, 2 / size), -2, special.logit(label_rate)]
    random = _fit(x, covariates[:, :0], known, weight, start)
    fitted = np.r_[random.x, np.zeros(covariates.shape[1])]
    biased = _fit(x, covariates, known, weight, fitted)
    evidence = float(ramp((random.fun - biased.fun) / (1 + folds.labeled.sum() / TRUSTED), 2, 6))
    fitted += evidence * (biased.x - fitted)
    bias, weights = fitted[size + 2 :], np.tile(fitted[:size, None], folds.count)
    for column in range(folds.count if cross_fitted else 0):
        rest = folds.of[rows] != column
        if known[rest].any() and not known[rest].all():
            data = x[rest], covariates[rest, :0], known[rest], weight[rest]
            weights[:, column] = _fit(*data, fitted[: size + 2], covariates[rest] @ bias).x[:size]
    total = weighted_sum(opinions, weights / weights.sum(axis=0)).standardized()
    return Stack(total, _spread(x @ fitted[:size], weight), bias, evidence)


def blunt_stack(
    opinions: list[Opinion], covariates: np.ndarray, folds: Folds, rng: np.random.Generator
) -> Stack:
    """Class-balanced logistic regression, which asks that all known positives score well.

    The likelihood of `stack` is content to single out the commonest kind. The covariates take
    their share of the credit here, and are then left out of the score.
    """
    opinions, x, rows, weight = _sample(opinions, folds, rng, favor_high=False)
    known, size = folds.labeled[rows], len(opinions)
    balanced = weight / np.where(known, weight @ known, weight @ ~known)
    design = np.c_[x, covariates[rows], np.ones(len(rows))]
    penalty = np.r_[np.full(size, BLUNT_PENALTY), np.full(covariates.shape[1], BIAS_PENALTY), 0]

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ theta
        value = balanced @ (np.logaddexp(0, odds) - known * odds) + penalty @ theta**2 / 2
        return value, (balanced * (special.expit(odds) - known)) @ design + penalty * theta

    bounds = [*[(LEAST_WEIGHT, None)] * (design.shape[1] - 1), (None, None)]
    fitted = optimize.minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    total = weighted_sum(opinions, fitted[:size]).standardized()
    return Stack(total, _spread(x @ fitted[:size], weight), fitted[size:-1])


def _sample(
    opinions: list[Opinion], folds: Folds, rng: np.random.Generator, favor_high: bool
) -> tuple[list[Opinion], np.ndarray, np.ndarray, np.ndarray]:
    """The standardised opinions, and their held-out scores on a weighted sample of rows."""
    labeled = folds.labeled
    silent = Opinion(np.zeros((len(labeled), folds.count), np.float32), lambda r: 0.0 * r.word)
    opinions = [opinion.standardized() for opinion in opinions]
    opinions = [opinion for opinion in opinions if opinion.scores.any()] or [silent]
    interest = np.ones(len(labeled))
    if favor_high:  # unlabeled nodes that score low say little about the weights
        mean = sum(folds.held_out(opinion.scores) for opinion in opinions) / len(opinions)
        interest = np.maximum(special.expit(1.5 * mean - 1), 0.05)
    known = min(labeled.sum(), MOST_KNOWN)
    others = interest * (max(2000, 8 * known) / interest.sum())
    rows, weight = weighted_sample(np.where(labeled, known / labeled.sum(), others), rng)
    held_out = [opinion.scores[rows, folds.of[rows]] for opinion in opinions]
    return opinions, np.stack(held_out, axis=1, dtype=float), rows, weight


def _spread(values: np.ndarray, weight: np.ndarray) -> float:
    return float(np.sqrt(np.average(values**2, weights=weight)))


def _fit(
    x: np.ndarray,
    covariates: np.ndarray,
    known: np.ndarray,
    weight: np.ndarray,
    start: np.ndarray,
    offset: np.ndarray | float = 0.0,
) -> optimize.OptimizeResult:
    """The likeliest weights, b, a and bias, in that order."""
    size, share, sign = x.shape[1], np.average(known, weights=weight), np.where(known, 1, -1)

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        weights, (b, a), bias = np.split(theta, [size, size + 2])
        rate, sigmoid = special.expit(a), special.expit(x @ weights + b)
        floor = FLOOR * share / rate
        positive = floor + (1 - floor) * sigmoid
        propensity = special.expit(a + offset + covariates @ bias)
        likelihood = ~known + sign * positive * propensity + 1e-12
        pull = weight * sign / likelihood * propensity
        by_score = pull * (1 - floor) * sigmoid * (1 - sigmoid)
        by_propensity = pull * positive * (1 - propensity)
        by_a = by_propensity.sum() - floor * (1 - rate) * (pull @ (1 - sigmoid))
        value = (PENALTY * weights @ weights + bias @ bias) / 2 - np.log1p(-rate)
        gradient = (
            PENALTY * weights - by_score @ x,
            (-by_score.sum(), rate - by_a),
            bias - by_propensity @ covariates,
        )
        return value - weight @ np.log(likelihood), np.concatenate(gradient)

    bounds = [(LEAST_WEIGHT, None)] * size + [(None, None), (min(special.logit(share), 6), 6)]
    bounds += [(0, None)] * covariates.shape[1]
    return optimize.minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-6})
