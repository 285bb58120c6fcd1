"""Nearest-neighbour graphs, for data that comes without edges."""

import numpy as np

from pubench.core.graph import Matrix


def knn_edges(features: Matrix, k: int, metric: str = "euclidean") -> np.ndarray:
    """`[2, nodes * k]` directed edges from each node to its `k` nearest others, nearest first."""
    from sklearn.neighbors import NearestNeighbors

    nodes = features.shape[0]
    k = min(k, nodes - 1)
    search = NearestNeighbors(n_neighbors=k, metric=metric).fit(features)
    return np.stack([np.arange(nodes).repeat(k), search.kneighbors(return_distance=False).ravel()])
