"""Metrics of a binary classifier.

scikit-learn has them all and the tests compare with it, but importing it would add a second to
the start of every worker.
"""

import numpy as np


def decision_metrics(truth: np.ndarray, decisions: np.ndarray) -> dict[str, float]:
    hits, called, positives = (truth & decisions).sum(), decisions.sum(), truth.sum()
    return {
        "f1": float(2 * hits / (called + positives)),
        "accuracy": float((truth == decisions).mean()),
        "precision": float(hits / max(called, 1)),
        "recall": float(hits / positives),
    }


def ranking_metrics(truth: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    _, level = np.unique(-scores, return_inverse=True)  # tied nodes share a level
    positives, negatives = np.bincount(level, truth), np.bincount(level, ~truth)
    hits, misses = positives.cumsum(), negatives.cumsum()
    return {
        "auroc": float(negatives @ (hits - positives / 2) / (hits[-1] * misses[-1])),
        "average_precision": float(positives @ (hits / (hits + misses)) / hits[-1]),
    }
