"""Label-free descriptions of the nodes: topics for words, scores for tables, and communities."""

import numpy as np
from scipy import sparse, special

from pubench import Graph
from pubench_crossfit import threads
from pubench_crossfit.algebra import centered, inner, orthonormal, spectrum, unit_rows
from pubench_crossfit.walks import Walks

VOCABULARY = 100  # fewer word-like columns than this are treated as a table
ROUNDING = 1e-6  # a 1 that came out of a calculation is still a 1
TOPIC_PASSES, COMMUNITY_PASSES = 4, 6
FOCUS = 0.1  # stresses the leading topics, which follow the classes best


def word_columns(graph: Graph) -> np.ndarray:
    """Which features are words: those of text, and many others that are binary or mostly zero."""
    x, text = graph.features, np.zeros(graph.num_features, bool)
    for column in graph.columns:
        text[column.indices] = column.kind == "words"
    if (~text).sum() < VOCABULARY:
        return text
    present = (x != 0).sum(axis=0)
    binary = (x > 1 - ROUNDING).sum(axis=0) - (x > 1 + ROUNDING).sum(axis=0) == present
    like_words = ~text & (binary | (((x < 0).sum(axis=0) == 0) & (present < x.shape[0] / 2)))
    return text | (like_words & (like_words.sum() >= VOCABULARY))


def tf_idf(graph: Graph) -> sparse.csr_array:
    """The word columns, weighted by their rarity, in rows of unit length."""
    x = sparse.csr_array(graph.features[:, word_columns(graph)]).log1p()
    rarity = np.log((1 + x.shape[0]) / (1 + np.bincount(x.indices, minlength=x.shape[1]))) + 1
    x = x @ sparse.diags_array(rarity.astype(np.float32))
    return sparse.diags_array(1 / np.maximum(np.sqrt(x.power(2).sum(axis=1)), 1e-12)) @ x


def topic_axes(graph: Graph, size: int) -> np.ndarray:
    """`[words, topics]`: the directions of TF-IDF that vary most between neighbourhoods."""
    x, walks = tf_idf(graph), Walks(graph)
    axes = np.random.default_rng(0).standard_normal((x.shape[1], size), dtype=np.float32)
    for _ in range(TOPIC_PASSES):
        axes, power = orthonormal(x.T @ centered(walks.step(walks.step(centered(x @ axes)))))
    return axes * (power / power.max(initial=1e-9)) ** FOCUS


def topics(graph: Graph, size: int) -> np.ndarray:
    """Each node's words on the topic axes, in rows of unit length."""
    return unit_rows(centered(tf_idf(graph) @ topic_axes(graph, size)))


def normal_scores(x: np.ndarray) -> np.ndarray:
    """Each column's ranks as normal quantiles, which tames heavy tails. Ties share a value."""
    count, scores = len(x), np.empty(x.shape[::-1], np.float32)
    # Indexed by twice the mean rank, which is a whole number.
    quantiles = special.ndtri(np.arange(2 * count) / (2 * count)).astype(np.float32)

    def score(column: int) -> None:
        values = np.ascontiguousarray(x[:, column])
        order = values.argsort()
        values = values[order]
        bounds = np.r_[0, np.flatnonzero(values[1:] != values[:-1]) + 1, count]
        ranked = np.repeat(quantiles[bounds[1:] + bounds[:-1]], np.diff(bounds))
        scores[column, order] = ranked - np.float32(ranked.mean(dtype=float))

    threads.each(score, range(x.shape[1]), count)
    return scores.T


def narrowed(x: np.ndarray, size: int) -> np.ndarray:
    """At most `size` columns: the leading principal components, if there are more."""
    return x if x.shape[1] <= size else x @ spectrum(inner(x, x))[1][:, :size]


def communities(graph: Graph, size: int) -> np.ndarray:
    """A regularised spectral embedding, in which nodes of one community lie close together."""
    walks = Walks(graph)
    slack = float(walks.degree.mean())  # keeps small dangling trees from taking the top places
    z = np.random.default_rng(0).standard_normal((graph.num_nodes, size), dtype=np.float32)
    for _ in range(COMMUNITY_PASSES):
        z, _ = orthonormal(centered(walks.step(walks.step(z, slack), slack)))
    return unit_rows(z)
