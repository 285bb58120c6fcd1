"""Learn from reviewed nodes and known negatives, which part the class from the selection.

With p the chance of being positive, e that a positive was known at the start, and d that a
negative was, each node contributes the chance of what was seen of it:

    known positive   p e            confirmed in review   p (1 − e)
    known negative   (1 − p) d      rejected in review    (1 − p)(1 − d)
    any other        p (1 − e) + (1 − p)(1 − d)

Nodes are reviewed for their scores or by lot, so that choice does not bias the likelihood. All of
p, e and d are logistic in the same signals: the first fits, the experts and the columns.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from pubench_crossfit.account import Account
from pubench_crossfit.algebra import column_means, column_spreads
from pubench_crossfit.experts import Experts, Opinion, of_column, weighted_sum
from pubench_crossfit.folds import Folds
from pubench_crossfit.sampling import weighted_sample

MOST_COLUMNS = 32
SAMPLE = 4000  # of the known positives, of the known negatives, and of the nodes with no label
# Prior standard deviations of the coefficients in p.
FIT_SPREAD, EXPERT_SPREAD, COLUMN_SPREAD = 0.7, 0.15, 0.2
# Those in d are the same. Those in e are these times as large, from no selection to a strong one.
SELECTIONS = (0.05, 1.0, 3.0)


@dataclass(frozen=True)
class Labels:
    known: np.ndarray
    """The positives that were known before any review."""
    negative: np.ndarray
    """The negatives that were."""
    confirmed: np.ndarray
    rejected: np.ndarray


def reviewed_fit(
    experts: Experts, account: Account, labels: Labels, folds: Folds, rng: np.random.Generator
) -> tuple[np.ndarray, Opinion]:
    """Each node's chance of being positive if it has no label, and the opinion behind it.

    `account` holds the fits to the known positives alone. The opinion is in log-odds, and has two
    columns: held out, and the mean over the folds.
    """
    first, of_fits = account.chances, account.opinions
    of_experts = _retrained(experts, labels, first, folds)
    columns = _columns(experts, labels.known | labels.confirmed)
    signals = of_fits + of_experts + columns
    sizes = [len(of_fits), len(of_experts), len(columns), 1]
    spread = np.repeat([FIT_SPREAD, EXPERT_SPREAD, COLUMN_SPREAD, 2], sizes)

    groups = [labels.known, labels.negative, labels.confirmed | labels.rejected]
    groups.append(~np.any(groups, axis=0))
    rows, weight = weighted_sample(
        np.select(groups, [SAMPLE / max(g.sum(), 1) for g in groups]), rng
    )
    design = np.stack([*(signal.scores[rows, 0] for signal in signals), np.ones(len(rows))], axis=1)
    center = np.zeros((3, len(spread)))
    center[0, : len(of_fits)] = account.slopes
    positives = np.where(labels.known, 1, first).mean()
    center[0, -1] = _intercept(design @ center[0], weight, positives)
    center[1, -1] = special.logit(min(labels.known.mean() / positives, 0.5))
    center[2, -1] = special.logit((labels.negative.sum() + 0.01) / (len(labels.known) + 1))

    seen = Labels(*(mask[rows] for mask in vars(labels).values()))
    found = []
    for selection in SELECTIONS:
        spreads = np.outer([1, selection, 1], spread)
        spreads[:, -1] = spread[-1]
        found.append(_maximize(design, weight, seen, center, spreads))
    coefficients, evidence = zip(*found, strict=True)
    theta = np.tensordot(special.softmax(evidence), coefficients, 1)

    # d enters at its mean, so that a known negative never raises the nodes that are like it.
    p, e = (weighted_sum(signals, row[:-1]) for row in theta[:2])
    odds = p.scores + theta[0, -1] - np.logaddexp(0, e.scores + theta[1, -1])
    odds -= np.log1p(-labels.negative.sum() / (1 + (~labels.known).sum()))
    return special.expit(odds[:, 1].astype(float)), Opinion(odds, p.effects)


def _retrained(experts: Experts, labels: Labels, first: np.ndarray, folds: Folds) -> list[Opinion]:
    """The experts on all positives, and on how the labels differ from what was expected."""
    positives = folds.visible(labels.known | labels.confirmed).astype(np.float32)
    surprise = (labels.confirmed - first).astype(np.float32)[:, None]
    surprises = folds.visible(labels.confirmed | labels.rejected | labels.negative) * surprise
    opinions = (
        experts.of_trees(positives) + experts.opinions(positives) + experts.opinions(surprises)
    )
    return [opinion.standardized().held_out_and_mean(folds) for opinion in opinions]


def _columns(experts: Experts, positive: np.ndarray) -> list[Opinion]:
    """The columns in which the positives stand out most, each standardised."""
    description = experts.description
    x = description.x[:, description.span("table", "own", "degrees", "near", "topics")]
    if not x.size:
        return []
    mean, spread = column_means(x), column_spreads(x)
    shift = abs(column_means(x[positive]) - mean) / spread

    chosen = np.argsort(-shift, kind="stable")[:MOST_COLUMNS]
    return [of_column(x, at, copies=2) for at in chosen]


def _intercept(odds: np.ndarray, weight: np.ndarray, share: float) -> float:
    """What to add to the log-odds so that this share of the nodes is positive."""
    limit, share = abs(odds).max() + 30, np.clip(share, 1e-9, 1 - 1e-9)
    return optimize.brentq(
        lambda b: np.average(special.expit(odds + b), weights=weight) - share, -limit, limit
    )


def _maximize(
    design: np.ndarray, weight: np.ndarray, labels: Labels, center: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, float]:
    """The likeliest coefficients of p, e and d, and Laplace's log evidence for this prior."""
    known, negative = labels.known, labels.negative
    if_positive = np.where(negative | labels.rejected, -np.inf, 0)
    if_negative = np.where(known | labels.confirmed, -np.inf, 0)

    def likelihoods(units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's log-likelihood, and its gradient in the three log-odds."""
        odds = (center + spread * units.reshape(center.shape)) @ design.T
        log_not, (p, e, d) = special.log_expit(-odds), special.expit(odds)
        as_positive = if_positive + odds[0] + log_not[1] + known * odds[1]
        as_negative = if_negative + log_not[2] + negative * odds[2]
        posterior = special.expit(as_positive - as_negative)
        gradients = posterior - p, posterior * (known - e), (1 - posterior) * (negative - d)
        return log_not[0] + np.logaddexp(as_positive, as_negative), np.stack(gradients)

    def loss(units: np.ndarray) -> tuple[float, np.ndarray]:
        values, gradients = likelihoods(units)
        gradient = spread * ((weight * gradients) @ design)
        return units @ units / 2 - weight @ values, units - gradient.ravel()

    best = optimize.minimize(
        loss, np.zeros(center.size), jac=True, method="L-BFGS-B", options={"ftol": 1e-7}
    )
    by_row = np.hstack(np.sqrt(weight)[:, None] * likelihoods(best.x)[1][..., None] * design)
    by_row *= spread.ravel()
    hessian = by_row.T @ by_row + np.eye(center.size)  # by Fisher's information
    evidence = -best.fun - np.linalg.slogdet(hessian)[1] / 2
    return center + spread * best.x.reshape(center.shape), evidence
