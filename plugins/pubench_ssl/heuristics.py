"""Graphs built from the features, as symmetric adjacency matrices."""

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
    pairs = points.nearest(k)
    squares = _squared_lengths(points, pairs)
    variance = bandwidth**2 * (squares.mean() or 1)
    return _adjacency(pairs, points.count, np.exp(-squares.astype(float) / (2 * variance)))


def self_tuning_graph(points: Points, k: int) -> sparse.csr_array:
    """Weights exp(−4d² / σᵢσⱼ) on the kNN edges, where σᵢ is the distance to i's k-th nearest.

    The local scale is that of Zelnik-Manor and Perona (2004).
    """
    pairs = points.nearest(k)
    squares = _squared_lengths(points, pairs)
    ends, lengths = pairs.ravel(), np.sqrt(np.tile(squares, 2))
    order = np.lexsort((lengths, ends))
    firsts = np.searchsorted(ends[order], np.arange(points.count))
    scales = lengths[order[firsts + min(k, points.count - 1) - 1]]
    # Copies of a point have a scale of 0, and the cap keeps their other neighbours attached.
    ratios = np.minimum(squares / (scales[pairs].prod(axis=0, dtype=float) + 1e-30), 4)
    return _adjacency(pairs, points.count, np.exp(-4 * ratios))


def with_given_edges(adjacency: sparse.csr_array, points: Points) -> sparse.csr_array:
    """The given edges, if any, beside which all of a point's neighbours weigh about one edge."""
    if not points.graph.num_edges:
        return adjacency
    return points.graph.adjacency() + adjacency / max(adjacency.sum() / points.count, 1e-12)


def _squared_lengths(points: Points, pairs: np.ndarray) -> np.ndarray:
    x = points.x
    per_pair = x.size // points.count + 1
    blocks = np.array_split(pairs, pairs.shape[1] * per_pair // VALUES_AT_ONCE + 1, axis=1)
    return np.concatenate([((x[i] - x[j]) ** 2).sum(axis=1) for i, j in blocks])


def _adjacency(pairs: np.ndarray, count: int, weights: np.ndarray | float = 1) -> sparse.csr_array:
    values = np.broadcast_to(weights, pairs.shape[1]).astype(np.float32)
    upper = sparse.csr_array((values, tuple(pairs)), shape=(count, count))
    return upper + upper.T
