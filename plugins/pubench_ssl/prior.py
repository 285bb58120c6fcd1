"""PSSL's Bernoulli prior ρ over edges. Pairs outside its candidates have ρ = 0 and cost nothing."""

from typing import Literal, NamedTuple

import numpy as np

from pubench_ssl.points import Points, distinct_pairs, pair_keys

Pattern = Literal["knn", "extended", "all"]


class Prior(NamedTuple):
    pairs: np.ndarray
    """`[2, candidates]`, sorted, with the lower index first."""
    probabilities: np.ndarray


def edge_prior(points: Points, pattern: Pattern, k: int, extra: int, alpha: float) -> Prior:
    """`alpha` for the kNN edges and any given edges, and 1 − `alpha` for other candidates."""
    count = points.count
    likely = distinct_pairs(np.hstack([points.graph.edge_index, points.nearest(k)]), count)
    if pattern == "all":
        pairs = np.stack(np.triu_indices(count, 1))
    else:
        further = points.nearest(k + extra if pattern == "extended" else k)
        pairs = distinct_pairs(np.hstack([likely, further]), count)
    is_likely = np.isin(pair_keys(pairs, count), pair_keys(likely, count), assume_unique=True)
    return Prior(pairs, np.where(is_likely, alpha, 1 - alpha))
