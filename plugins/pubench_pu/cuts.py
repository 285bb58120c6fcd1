"""Calls for the methods whose scores are an order, and say nothing at 0.5."""

import numpy as np

from pubench import PUProblem


def cut_at_prior(scores: np.ndarray, problem: PUProblem) -> np.ndarray:
    """The known positives and the prior's share of the rest, by score.

    Nodes that tie at the cut are called together, unless theirs is the lowest score of all.
    """
    unlabeled = scores[~problem.labeled_mask]
    cut = np.quantile(unlabeled, 1 - (problem.prior or 0), method="higher")
    return problem.labeled_mask | ((scores >= cut) & (scores > unlabeled.min()))
