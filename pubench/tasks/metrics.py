"""The built-in metrics.

scikit-learn has most of them, and the tests compare with it, but importing it takes a second.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from pubench.core.graph import UNKNOWN
from pubench.core.method import Prediction
from pubench.core.task import Metric


def f1(truth: ndarray, probabilities: ndarray, decisions: ndarray) -> float:
    """The harmonic mean of precision and recall."""
    return float(2 * (truth & decisions).sum() / (decisions.sum() + truth.sum()))


def accuracy(truth: ndarray, probabilities: ndarray, decisions: ndarray) -> float:
    """The share of the calls that are right."""
    return float((truth == decisions).mean())


def precision(truth: ndarray, probabilities: ndarray, decisions: ndarray) -> float:
    """The positive share of the nodes that are called positive."""
    return float((truth & decisions).sum() / max(decisions.sum(), 1))


def recall(truth: ndarray, probabilities: ndarray, decisions: ndarray) -> float:
    """The share of the positives that are called positive."""
    return float(decisions[truth].mean())


def auroc(truth: ndarray, probabilities: ndarray, decisions: ndarray | None = None) -> float:
    """The chance that a positive outranks a negative."""
    positives, negatives = _counts_by_rank(truth, probabilities)
    above = positives.cumsum() - positives / 2
    return float(negatives @ above / (positives.sum() * negatives.sum()))


def average_precision(
    truth: ndarray, probabilities: ndarray, decisions: ndarray | None = None
) -> float:
    """The precision at each positive's place in the ranking, averaged."""
    positives, negatives = _counts_by_rank(truth, probabilities)
    hits = positives.cumsum()
    return float(positives @ (hits / (hits + negatives.cumsum())) / hits[-1])


def prior_error(split: Any, prediction: Prediction) -> float | None:
    """|estimate / truth − 1|, for a method that estimates the prior."""
    # Where some truth is unknown, so is the share that the method estimates.
    if prediction.prior is None or (split.graph.labels() == UNKNOWN).any():
        return None
    return abs(prediction.prior / split.truth[~split.train_mask].mean() - 1)


def _counts_by_rank(truth: ndarray, scores: ndarray) -> tuple[ndarray, ndarray]:
    """The positives and the negatives at each distinct score, from the top."""
    _, level = np.unique(-scores, return_inverse=True)
    return np.bincount(level, truth), np.bincount(level, ~truth)


F1 = Metric(f1, "F1")
ACCURACY = Metric(accuracy, "Accuracy")
PRECISION = Metric(precision, "Precision")
RECALL = Metric(recall, "Recall")
AUROC = Metric(auroc, "AUROC")
AVERAGE_PRECISION = Metric(average_precision, "Average precision")
PRIOR_ERROR = Metric(prior_error, "Prior error", lower_is_better=True, sees_split=True)
