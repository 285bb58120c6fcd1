"""Calls for the methods whose scores are an order, and say nothing at 0.5."""

import numpy as np

from pubench import PUProblem


def cut_at_prior(scores: np.ndarray, problem: PUProblem) -> np.ndarray:
    """The known positives and the prior's share of the rest, by score.

    Only the kinds of node that have a known positive are called. Nodes that tie at the cut are
    called together, unless theirs is the lowest score of all.
    """
    labeled, kinds = problem.labeled_mask, problem.graph.kinds
    if kinds is not None:
        scores = np.where(np.isin(kinds.codes, kinds.codes[labeled]), scores, scores.min())
    cut = np.quantile(scores[~labeled], 1 - (problem.prior or 0), method="higher")
    return labeled | ((scores >= cut) & (scores > scores[~labeled].min()))
