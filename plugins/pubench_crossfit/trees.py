"""Gradient-boosted oblivious trees: every node of a level makes the same split.

They are written here, in Numba, because each fold needs its own model and leave-one-out leaves.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from pubench import nn
from pubench_crossfit import threads
from pubench_crossfit.sampling import weighted_sample

BINS, DEPTH, RATE, PENALTY = 32, 4, 0.12, 5.0
CUTS = special.ndtr(np.linspace(-2.4, 2.4, BINS - 1))  # finer in the tails, where rare classes lie
SAMPLE = 3000, 20_000  # rows of each class to train on: a 50th of the nodes, within these bounds
QUANTILE_SAMPLE = 20_000
TIE = 1e-4  # values or gains this close are equal, so that rounding does not choose between them
BLOCK = 1024  # rows that stay in the cache while every cut or tree visits them


class Trees:
    """Bins the columns of `x` once, for any number of fits."""

    def __init__(self, x: np.ndarray) -> None:
        sample = x[:: max(1, len(x) // QUANTILE_SAMPLE)]
        cuts = np.quantile(sample, CUTS, axis=0, method="lower").T + TIE
        self.cuts = cuts.astype(np.float32, order="C")
        self.bins = self._binned(x)

    def fit(
        self,
        targets: np.ndarray,
        trees: int,
        rng: np.random.Generator,
        column_weights: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """Log-odds for each column of targets, and a function that gives their mean for new rows.

        Each column of `x` is tried for a split in proportion to `column_weights`.
        """
        width, count = self.bins.shape
        chances = np.cumsum(np.ones(width) if column_weights is None else column_weights + 1e-9)
        tries, sample = np.clip(width // 4, 2, 32), np.clip(count // 50, *SAMPLE)
        scores, generators = np.empty_like(targets), rng.spawn(targets.shape[1])

        def grow(fold: int) -> tuple[np.ndarray, np.ndarray]:
            target, rng = targets[:, fold], generators[fold]
            rows, weight = weighted_sample(
                sample * (target / max(target.sum(), 1) + 1 / count), rng
            )
            candidates = chances.searchsorted(chances[-1] * rng.random((trees, DEPTH, tries)))
            splits, leaves, left_out = _grow(
                self.bins.take(rows, 1), target[rows], weight, candidates
            )
            scores[:, fold] = _apply(self.bins, splits, leaves)
            scores[rows, fold] = left_out
            return splits, leaves

        forests = threads.each(grow, range(targets.shape[1]), count)

        def predict(x: np.ndarray) -> np.ndarray:
            bins = self._binned(x)
            return np.mean([_apply(bins, *forest) for forest in forests], axis=0)

        return scores, predict

    def _binned(self, x: np.ndarray) -> np.ndarray:
        bins = np.empty(x.shape[::-1], np.uint8)

        def bin_column(at: int) -> None:
            bins[at] = _bin(np.ascontiguousarray(x[:, at]), self.cuts[at])

        threads.each(bin_column, range(len(bins)), len(x))
        return bins


@nn.kernel
def _bin(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """`searchsorted` by counting, which has no branches to mispredict."""
    bins = np.zeros(len(values), np.uint8)
    for start in range(0, len(values), BLOCK):
        block, counts = values[start : start + BLOCK], bins[start : start + BLOCK]
        for cut in cuts:
            for i in range(len(block)):
                counts[i] += block[i] > cut
    return bins


@nn.kernel
def _grow(
    bins: np.ndarray, target: np.ndarray, weight: np.ndarray, candidates: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each level's column and cut, the leaves, and each row's score from leaves without it."""
    trees, rows = len(candidates), len(target)
    splits, leaves = np.zeros((trees, DEPTH, 2), np.int64), np.zeros((trees, 2**DEPTH))
    score, left_out = np.zeros(rows), np.zeros(rows)
    gradient, hessian = np.zeros(rows), np.zeros(rows)
    odds_against = weight.sum() / max((weight * target).sum(), 1e-9) - 1
    for tree in range(trees):
        for i in range(rows):
            p = 1 / (1 + odds_against * np.exp(-score[i]))
            gradient[i], hessian[i] = weight[i] * (target[i] - p), weight[i] * p * (1 - p)
        leaf = np.zeros(rows, np.uint8)
        for level in range(DEPTH):
            column, cut = _best_split(bins, candidates[tree, level], leaf, level, gradient, hessian)
            splits[tree, level, 0], splits[tree, level, 1] = column, cut
            _descend(leaf, bins[column], cut)
        gradient_sums, hessian_sums = np.zeros(2**DEPTH), np.full(2**DEPTH, PENALTY)
        for i in range(rows):
            gradient_sums[leaf[i]] += gradient[i]
            hessian_sums[leaf[i]] += hessian[i]
        for i in range(rows):
            at = leaf[i]
            leaves[tree, at] = RATE * gradient_sums[at] / hessian_sums[at]
            score[i] += leaves[tree, at]
            left_out[i] += (
                RATE * (gradient_sums[at] - gradient[i]) / (hessian_sums[at] - hessian[i])
            )
    return splits, leaves, left_out


@nn.kernel
def _best_split(
    bins: np.ndarray,
    columns: np.ndarray,
    leaf: np.ndarray,
    level: int,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> tuple[int, int]:
    best, split = -1.0, (0, 0)
    for column in columns:
        sums, values = np.zeros((2**level, BINS, 2)), bins[column]
        for i in range(len(leaf)):
            sums[leaf[i], values[i], 0] += gradient[i]
            sums[leaf[i], values[i], 1] += hessian[i]
        for part in sums:
            for cut in range(1, BINS):
                part[cut, 0] += part[cut - 1, 0]
                part[cut, 1] += part[cut - 1, 1]
        for cut in range(BINS):
            gain = 0.0
            for at in range(len(sums)):
                below, size = sums[at, cut, 0], sums[at, cut, 1]
                gain += below**2 / (size + PENALTY)
                gain += (sums[at, -1, 0] - below) ** 2 / (sums[at, -1, 1] - size + PENALTY)
            if gain > best * (1 + TIE):
                best, split = gain, (column, cut)
    return split


@nn.kernel
def _descend(leaf: np.ndarray, values: np.ndarray, cut: int) -> None:
    for i in range(len(leaf)):
        leaf[i] = 2 * leaf[i] + (values[i] > cut)


@nn.kernel
def _apply(bins: np.ndarray, splits: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    scores = np.zeros(bins.shape[1])
    for start in range(0, len(scores), BLOCK):
        score = scores[start : start + BLOCK]
        leaf = np.empty(len(score), np.uint8)
        for tree in range(len(leaves)):
            leaf[:] = 0
            for column, cut in splits[tree]:
                _descend(leaf, bins[column][start : start + BLOCK], cut)
            for i in range(len(score)):
                score[i] += leaves[tree, leaf[i]]
    return scores
