"""Label-free descriptions of the nodes: topics for words, scores for tables, and communities."""

import numpy as np
from scipy import sparse, special

from pubench import Graph
from pubench_crossfit.algebra import centered, orthonormal, spectrum, unit_rows
from pubench_crossfit.walks import Walks

VOCABULARY = 100  # fewer word-like columns than this are treated as a table
TOPIC_PASSES, COMMUNITY_PASSES = 4, 6
FOCUS = 0.1  # stresses the leading topics, which follow the classes best


def word_columns(graph: Graph) -> np.ndarray:
    """Which columns form a bag of words: many, never negative, and binary or mostly zero."""
    x = graph.features
    if x.shape[1] < VOCABULARY:
        return np.zeros(x.shape[1], bool)
    present = (x != 0).sum(axis=0)
    binary = (x == 1).sum(axis=0) == present
    words = binary | (((x < 0).sum(axis=0) == 0) & (present < x.shape[0] / 2))
    return words & (words.sum() >= VOCABULARY)


def topics(graph: Graph, size: int) -> np.ndarray:
    """TF-IDF rows, projected on the word directions that vary most between neighbourhoods."""
    x = sparse.csr_array(graph.features[:, word_columns(graph)]).log1p()
    rarity = np.log((1 + x.shape[0]) / (1 + np.bincount(x.indices, minlength=x.shape[1]))) + 1
    x = x @ sparse.diags_array(rarity.astype(np.float32))
    x = sparse.diags_array(1 / np.maximum(np.sqrt(x.power(2).sum(axis=1)), 1e-12)) @ x
    walks = Walks(graph)
    basis = np.random.default_rng(0).standard_normal((x.shape[1], size), dtype=np.float32)
    for _ in range(TOPIC_PASSES):
        basis, power = orthonormal(x.T @ centered(walks.step(walks.step(centered(x @ basis)))))
    return unit_rows(centered(x @ basis) * (power / power.max(initial=1e-9)) ** FOCUS)


def normal_scores(x: np.ndarray) -> np.ndarray:
    """Each column's ranks as normal quantiles, which tames heavy tails. Ties share a value."""
    scores = np.empty(x.shape, np.float32)
    for column, values in enumerate(x.T):
        _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
        scores[:, column] = special.ndtri((counts.cumsum() - counts / 2) / len(x))[level]
    return centered(scores)


def measurements(graph: Graph, columns: np.ndarray) -> np.ndarray:
    """The normal scores of the chosen columns, without those that are constant."""
    x = graph.features[:, columns]
    x = x if isinstance(x, np.ndarray) else x.toarray()
    return normal_scores(x[:, x.min(axis=0) < x.max(axis=0)])


def narrowed(x: np.ndarray, size: int) -> np.ndarray:
    """At most `size` columns: the leading principal components, if there are more."""
    return x if x.shape[1] <= size else x @ spectrum(x.T @ x)[1][:, :size]


def communities(graph: Graph, size: int) -> np.ndarray:
    """A regularised spectral embedding, in which nodes of one community lie close together."""
    walks = Walks(graph)
    slack = float(walks.degree.mean())  # keeps small dangling trees from taking the top places
    z = np.random.default_rng(0).standard_normal((graph.num_nodes, size), dtype=np.float32)
    for _ in range(COMMUNITY_PASSES):
        z, _ = orthonormal(centered(walks.step(walks.step(z, slack), slack)))
    return unit_rows(z)
