"""Label-free descriptions of the nodes: a few dense columns, and their averages over the graph."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse, special

from pubench.core.arrays import Matrix, dense
from pubench.core.features import is_bag_of_words, mixes_scales
from pubench.core.graph import Column, Graph

POWER_ITERATIONS = 5


def compress_features(
    features: Matrix, size: int = 64, columns: Sequence[Column] = ()
) -> np.ndarray:
    """At most `size` dense columns: a truncated SVD of TF-IDF rows, or else of normal scores.

    If a graph's `columns` mix numbers with text, the numbers come on top of those, and weigh as
    much as the text does.
    """
    if not mixes_scales(columns):
        x = _tfidf(features) if is_bag_of_words(features) else _normal_scores(dense(features))
        return _leading_directions(x, size)
    counts = [index for column in columns if column.kind != "number" for index in column.indices]
    topics = _leading_directions(_tfidf(features[:, counts]), size)
    numbers = _normal_scores(dense(features[:, np.delete(np.arange(features.shape[1]), counts)]))
    weight = np.sqrt(topics.var(axis=0).sum() / max(numbers.shape[1], 1))
    return np.hstack([topics, (weight or 1) * numbers])


def smooth(graph: Graph, values: np.ndarray, steps: int = 10, damping: float = 0.9) -> np.ndarray:
    """Personalised-PageRank averages of `[nodes, columns]` values, as in APPNP."""
    links = graph.adjacency() + sparse.eye_array(graph.num_nodes, dtype=np.float32)
    scale = sparse.diags_array(links.sum(axis=1) ** -0.5)
    step = damping * (scale @ links @ scale)
    smoothed, restart = values, (1 - damping) * values
    for _ in range(steps):
        smoothed = step @ smoothed
        smoothed += restart
    return smoothed


def _leading_directions(x: Matrix, size: int) -> np.ndarray:
    if x.shape[1] <= size:
        return dense(x)
    basis = np.random.default_rng(0).standard_normal((x.shape[1], size), dtype=np.float32)
    for _ in range(POWER_ITERATIONS):
        basis, _ = np.linalg.qr(x.T @ (x @ basis))
    return x @ basis


def _tfidf(counts: Matrix) -> sparse.csr_array:
    x = sparse.csr_array(counts)
    documents = np.bincount(x.indices, minlength=x.shape[1])
    rarity = 1 + np.log((1 + x.shape[0]) / (1 + documents))
    x = x @ sparse.diags_array(rarity)
    lengths = np.sqrt(x.power(2).sum(axis=1))
    return (sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ x).astype(np.float32)


def _normal_scores(x: np.ndarray) -> np.ndarray:
    """Each column's ranks as centred normal quantiles, which tames heavy tails."""
    scores = np.empty(x.shape, np.float32)
    for column, values in enumerate(x.T):
        _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
        quantiles = special.ndtri((counts.cumsum() - counts / 2) / len(x))
        scores[:, column] = (quantiles - quantiles @ counts / len(x))[level]
    return scores
