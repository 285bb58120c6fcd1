"""The scaled features and nearest neighbours that every method here starts from."""

from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from pubench import Cost, Graph, is_bag_of_words, knn_edges, memoize, mixes_scales, scale_features

Scaling = Literal["auto", "unit", "tfidf", "standard", "range", "none"]
"""`auto` gives a bag of words rows of `unit` length, and standardises other features.

`tfidf` weighs words by their rarity first, and `range` scales each feature to a range of 1.
"""

NEIGHBOR_GRID = (10, 20, 50, 150)  # the same for all methods, since k matters most
SEARCH_SECONDS = 1e-4  # for each point
BYTES_PER_PAIR = 80


class Points:
    """A graph's nodes as points in feature space."""

    def __init__(
        self, graph: Graph, scaling: Scaling, words: Scaling = "unit", numbers: Scaling = "standard"
    ) -> None:
        """`auto` stands for `words` or `numbers`. A table with both is scaled column by column."""
        if scaling == "auto" and not mixes_scales(graph.columns):
            scaling = words if is_bag_of_words(graph.features) else numbers
        self.graph, self.scaling = graph, scaling
        self.count = graph.num_nodes

    @cached_property
    def x(self) -> np.ndarray | sparse.csr_array:
        """The scaled features."""
        from sklearn.preprocessing import minmax_scale, normalize

        features = self.graph.features
        match self.scaling:
            case "unit":
                return normalize(features)
            case "tfidf":
                from sklearn.feature_extraction.text import TfidfTransformer

                return sparse.csr_array(TfidfTransformer().fit_transform(features))
            case "range":
                return minmax_scale(self.graph.x)
            case other:
                return scale_features(features, other, self.graph.columns)

    def nearest(self, k: int) -> np.ndarray:
        """`[2, pairs]`: each point and its `k` nearest, every pair once, lower index first."""
        return memoize(_nearest_pairs, self.graph, k=k, scaling=self.scaling)


def graph_cost(graph: Graph, pairs: float, seconds: float, floats: float = 0) -> Cost:
    """The cost of finding that many `pairs` of neighbours, and of the work that follows."""
    memory = BYTES_PER_PAIR * pairs + 4 * (3 * graph.features.size + floats)
    return Cost(SEARCH_SECONDS * graph.num_nodes + seconds, memory)


def distinct_pairs(edges: np.ndarray, count: int) -> np.ndarray:
    """Edges among `count` points as sorted pairs, whatever their direction."""
    keys = np.sort(pair_keys(edges, count))  # several times quicker than np.unique's hashing
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], count))


def pair_keys(edges: np.ndarray, count: int) -> np.ndarray:
    """One number for each edge, the same in both directions."""
    return edges.min(axis=0) * count + edges.max(axis=0)


def _nearest_pairs(graph: Graph, k: int, scaling: Scaling) -> np.ndarray:
    # By Euclidean distance, an empty document would be everyone's nearest neighbour.
    metric = "cosine" if scaling in ("unit", "tfidf") else "euclidean"
    return distinct_pairs(knn_edges(Points(graph, scaling).x, k, metric), graph.num_nodes)
