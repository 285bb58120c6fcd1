"""Ways in which positives come to be known. Each picks `count` of the positive nodes."""

from typing import Literal

import numpy as np

from pubench.core.graph import Graph

Labeling = Literal["random", "degree", "cluster"]
CLUSTER_SIZE = 20  # a search stops here, so that a connected class still yields several clusters


def choose_labeled(
    labeling: Labeling, graph: Graph, positives: np.ndarray, count: int, rng: np.random.RandomState
) -> np.ndarray:
    if labeling == "cluster":
        return _through_neighbors(graph, positives, count, rng)
    if labeling == "degree":
        weights = 1 + np.bincount(graph.edge_index[0], minlength=graph.num_nodes)[positives]
        return rng.choice(positives, count, replace=False, p=weights / weights.sum())
    return rng.choice(positives, count, replace=False)


def _through_neighbors(
    graph: Graph, positives: np.ndarray, count: int, rng: np.random.RandomState
) -> np.ndarray:
    """Start at a random positive, search its positive neighbours breadth first, and repeat."""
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
