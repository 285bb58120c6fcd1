"""The half of a graph that a user does not have: features from edges, or edges from features."""

import numpy as np
from scipy import sparse

from pubench.core.errors import UsageError
from pubench.core.features import is_bag_of_words, scale_features
from pubench.core.graph import Graph, Matrix
from pubench.core.neighbors import knn_edges

COORDINATES = 32
NEIGHBORS = 10
MAX_KNN_NODES = 200_000  # the search is exact, so its time grows with the square


def structural_features(pairs: np.ndarray, num_nodes: int) -> np.ndarray:
    """A node's degree, that of its neighbours, and its place in a spectral embedding."""
    from sklearn.utils.extmath import randomized_svd

    adjacency = Graph(np.ones((num_nodes, 1)), pairs).adjacency()
    degrees = adjacency.sum(axis=1)
    around = adjacency @ np.log1p(degrees) / np.maximum(degrees, 1)
    # Adding the mean degree keeps small components from taking every coordinate (Qin and Rohe
    # 2013), and adding the identity keeps the negative eigenvalues out.
    scale = sparse.diags_array((degrees + max(degrees.mean(), 1)) ** -0.5)
    operator = scale @ adjacency @ scale + 0.5 * sparse.eye_array(num_nodes, dtype=np.float32)
    rank = min(COORDINATES, num_nodes - 1)
    passes = 20 if adjacency.nnz < 2_000_000 else 4
    vectors, _, _ = randomized_svd(operator, rank, n_iter=passes, random_state=0)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    vectors[degrees == 0] = 0
    return np.column_stack([np.log1p(degrees), around, vectors])


def similarity_edges(features: Matrix) -> np.ndarray:
    """Edges from each node to those whose features are nearest."""
    if features.shape[0] > MAX_KNN_NODES:
        raise UsageError(
            f"With no edges, at most {MAX_KNN_NODES:,} nodes can be linked to their nearest "
            f"neighbours, and there are {features.shape[0]:,}. Give --edges FILE."
        )
    if is_bag_of_words(features):
        return knn_edges(features, NEIGHBORS, "cosine")
    return knn_edges(scale_features(features, "standard"), NEIGHBORS)
