"""Graphs built from the features alone, as symmetric adjacency matrices."""

import numpy as np
from scipy import sparse

from pubench_ssl.points import Points, pair_keys

VALUES_AT_ONCE = 1 << 22  # bounds the memory that differences between points take


def knn_graph(points: Points, k: int) -> sparse.csr_array:
    """An edge wherever one point is among the `k` nearest to the other."""
    return _adjacency(points.nearest(k), points.count)


def sampled_knn_graph(points: Points, k: int, alpha: float, seed: int) -> sparse.csr_array:
    """Each kNN edge with probability `alpha`, and each other pair with 1 − `alpha`."""
    rng, count, nearest = np.random.default_rng(seed), points.count, points.nearest(k)
    kept = nearest[:, rng.random(nearest.shape[1]) < alpha]
    # Drawing how many cells of the matrix come up, and then which, avoids a pass over all of them.
    cells = rng.choice(count**2, rng.binomial(count**2, 1 - alpha), replace=False)
    drawn = np.stack(np.divmod(cells, count))
    is_near = np.isin(cells, pair_keys(nearest, count), assume_unique=True)
    added = drawn[:, (drawn[0] < drawn[1]) & ~is_near]
    return _adjacency(np.hstack([kept, added]), count)


def rbf_graph(points: Points, k: int, bandwidth: float) -> sparse.csr_array:
    """Weights exp(−d² / 2σ²) on the kNN edges, where σ is `bandwidth` × their RMS length."""
    x, pairs = points.x, points.nearest(k)
    per_pair = x.size // points.count + 1
    blocks = np.array_split(pairs, pairs.shape[1] * per_pair // VALUES_AT_ONCE + 1, axis=1)
    squares = np.concatenate([((x[i] - x[j]) ** 2).sum(axis=1) for i, j in blocks])
    variance = bandwidth**2 * (squares.mean() or 1)
    return _adjacency(pairs, points.count, np.exp(-squares / (2 * variance)))


def _adjacency(pairs: np.ndarray, count: int, weights: np.ndarray | float = 1) -> sparse.csr_array:
    values = np.broadcast_to(weights, pairs.shape[1]).astype(np.float32)
    upper = sparse.csr_array((values, tuple(pairs)), shape=(count, count))
    return upper + upper.T
