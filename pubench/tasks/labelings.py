"""Ways in which positives come to be known. Each picks `count` of the positive nodes."""

import numpy as np
from numpy import ndarray
from numpy.random import RandomState
from scipy import sparse

from pubench.core.arrays import dense
from pubench.core.graph import Graph

CLUSTER_SIZE = 20  # a search stops here, so that a connected class still yields several clusters
RULE_SHARPNESS = 4  # the log-ratio between the chances of the first and the last positive
DECIMALS = 4  # what differs by less is a tie, so that rounding cannot change a split


def at_random(graph: Graph, positives: ndarray, count: int, rng: RandomState) -> ndarray:
    """Drawn uniformly, as GRAB's authors draw them."""
    return rng.choice(positives, count, replace=False)


def by_degree(graph: Graph, positives: ndarray, count: int, rng: RandomState) -> ndarray:
    """Drawn in proportion to degree + 1."""
    weights = 1 + np.bincount(graph.edge_index[0], minlength=graph.num_nodes)[positives]
    return rng.choice(positives, count, replace=False, p=weights / weights.sum())


def by_rule(graph: Graph, positives: ndarray, count: int, rng: RandomState) -> ndarray:
    """Mostly those that stand out in a few of the columns that mark the class."""
    x = graph.features.astype(np.float64)
    mean = x.mean(axis=0)
    variance = (x**2).mean(axis=0) - mean**2 if sparse.issparse(x) else x.var(axis=0)
    deviation = np.sqrt(np.where(variance > 1e-12 * mean**2, variance, np.inf))
    shift = ((x[positives].mean(axis=0) - mean) / deviation).round(DECIMALS)
    telling = np.argsort(-abs(shift), kind="stable")[: np.clip(graph.num_features // 4, 4, 30)]
    columns = rng.permutation(telling)[: max(2, len(telling) // 4)]
    scores = dense(x[positives][:, columns]) @ (np.sign(shift) / deviation)[columns]
    order = np.argsort(scores)
    level = np.cumsum(np.diff(scores[order], prepend=-np.inf) > 10**-DECIMALS) - 1
    sizes, rank = np.bincount(level), np.empty(len(positives))
    rank[order] = (sizes.cumsum() - sizes / 2)[level]  # tied positives share their mean rank
    weights = np.exp(RULE_SHARPNESS * rank / len(positives))
    return rng.choice(positives, count, replace=False, p=weights / weights.sum())


def in_clusters(graph: Graph, positives: ndarray, count: int, rng: RandomState) -> ndarray:
    """Found by breadth-first search among positive neighbours, from random starts."""
    links = graph.adjacency()[positives][:, positives]
    found = np.zeros(len(positives), bool)
    order: list[int] = []
    for start in rng.permutation(len(positives)):
        if len(order) >= count:
            break
        if found[start]:
            continue
        found[start] = True
        cluster = [start]
        for node in cluster:  # grows while it is searched
            neighbors = links.indices[links.indptr[node] : links.indptr[node + 1]]
            new = rng.permutation(neighbors[~found[neighbors]])[: CLUSTER_SIZE - len(cluster)]
            found[new] = True
            cluster.extend(new)
        order.extend(cluster)
    return positives[order[:count]]
