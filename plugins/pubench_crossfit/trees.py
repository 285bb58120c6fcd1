"""Gradient-boosted oblivious trees: every node of a level asks the same question.

They are written here, in Numba, because each fold needs its own model and leave-one-out leaves.
"""

import numpy as np
from numba import njit
from scipy import special

from pubench_crossfit.sampling import weighted_sample

BINS, DEPTH, RATE, PENALTY = 32, 4, 0.12, 5.0
CUTS = special.ndtr(np.linspace(-2.4, 2.4, BINS - 1))  # finer in the tails, where rare classes lie
SAMPLE = 3000  # rows of each class to train on, or a 50th of a large graph


def boosted_scores(
    tables: list[np.ndarray], targets: np.ndarray, trees: int, rng: np.random.Generator
) -> np.ndarray:
    """For each column of targets, every node's log-odds relative to the mean."""
    columns = [column for table in tables for column in table.T]
    bins = np.stack([np.searchsorted(np.quantile(x, CUTS), x).astype(np.uint8) for x in columns])
    tries = int(np.clip(len(bins) // 4, 2, 32))
    sample = max(SAMPLE, len(targets) // 50)
    scores = np.zeros_like(targets)
    for fold, target in enumerate(targets.T):
        if not target.any():
            continue
        rows, weight = weighted_sample(sample * (target / target.sum() + 1 / len(target)), rng)
        candidates = rng.integers(len(bins), size=(trees, DEPTH, tries))
        questions, leaves, left_out = _grow(bins.take(rows, 1), target[rows], weight, candidates)
        scores[:, fold] = _apply(bins, questions, leaves)
        scores[rows, fold] = left_out
    return scores


@njit(cache=True)
def _grow(
    bins: np.ndarray, target: np.ndarray, weight: np.ndarray, candidates: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each level's column and cut, the leaves, and each row's score from leaves without it."""
    trees, rows = len(candidates), len(target)
    questions, leaves = np.zeros((trees, DEPTH, 2), np.int64), np.zeros((trees, 2**DEPTH))
    score, left_out = np.zeros(rows), np.zeros(rows)
    slope, curve = np.zeros(rows), np.zeros(rows)
    odds_against = weight.sum() / (weight * target).sum() - 1
    for tree in range(trees):
        for i in range(rows):
            p = 1 / (1 + odds_against * np.exp(-score[i]))
            slope[i], curve[i] = weight[i] * (target[i] - p), weight[i] * p * (1 - p)
        leaf = np.zeros(rows, np.uint8)
        for level in range(DEPTH):
            column, cut = _best_question(bins, candidates[tree, level], leaf, level, slope, curve)
            questions[tree, level, 0], questions[tree, level, 1] = column, cut
            _descend(leaf, bins[column], cut)
        slopes, curves = np.zeros(2**DEPTH), np.full(2**DEPTH, PENALTY)
        for i in range(rows):
            slopes[leaf[i]] += slope[i]
            curves[leaf[i]] += curve[i]
        for i in range(rows):
            at = leaf[i]
            leaves[tree, at] = RATE * slopes[at] / curves[at]
            score[i] += leaves[tree, at]
            left_out[i] += RATE * (slopes[at] - slope[i]) / (curves[at] - curve[i])
    return questions, leaves, left_out


@njit(cache=True)
def _best_question(
    bins: np.ndarray,
    columns: np.ndarray,
    leaf: np.ndarray,
    level: int,
    slope: np.ndarray,
    curve: np.ndarray,
) -> tuple[int, int]:
    best, question = -1.0, (0, 0)
    for column in columns:
        sums, values = np.zeros((2**level, BINS, 2)), bins[column]
        for i in range(len(leaf)):
            sums[leaf[i], values[i], 0] += slope[i]
            sums[leaf[i], values[i], 1] += curve[i]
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
            if gain > best:
                best, question = gain, (column, cut)
    return question


@njit(cache=True)
def _descend(leaf: np.ndarray, values: np.ndarray, cut: int) -> None:
    for i in range(len(leaf)):
        leaf[i] = 2 * leaf[i] + (values[i] > cut)


@njit(cache=True)
def _apply(bins: np.ndarray, questions: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    score = np.zeros(bins.shape[1])
    for tree in range(len(leaves)):
        leaf = np.zeros(len(score), np.uint8)
        for level in range(DEPTH):
            _descend(leaf, bins[questions[tree, level, 0]], questions[tree, level, 1])
        for i in range(len(score)):
            score[i] += leaves[tree, leaf[i]]
    return score
