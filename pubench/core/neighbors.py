"""Nearest-neighbour graphs, for data that comes without edges."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module

import numpy as np

from pubench.core.arrays import Matrix, dense

EXACT_UP_TO = 30_000  # nodes; the exact search takes time that grows with their square
SEARCH_MEGABYTES = 64  # of distances at a time; scikit-learn's default peaks at several gigabytes
MAX_DIMENSIONS = 128
CELL_SIZE = 256  # nodes, on average
MAX_CELLS = 4096
CELLS_PROBED = 64
CANDIDATES = 4096  # compared with each node; this also bounds the work among identical rows
QUERIES_AT_ONCE = 8192


def knn_edges(features: Matrix, k: int, metric: str = "euclidean", seed: int = 0) -> np.ndarray:
    """`[2, nodes * k]` directed edges from each node to its `k` nearest others, nearest first.

    Above 30,000 nodes, Euclidean and cosine neighbours are approximate, and more than 128 features
    are reduced to that many first. The result depends on `seed`, but not on the number of threads.
    """
    nodes = features.shape[0]
    k = min(k, nodes - 1)
    if nodes > EXACT_UP_TO and metric in ("euclidean", "cosine"):
        nearest = _approximate(_coordinates(features, metric, seed), k, seed)
    else:
        nearest = _exact(features, k, metric)
    return np.stack([np.arange(nodes).repeat(k), nearest.ravel()])


def _exact(features: Matrix, k: int, metric: str) -> np.ndarray:
    from sklearn.metrics import pairwise_distances_chunked
    from sklearn.neighbors import NearestNeighbors
    from threadpoolctl import threadpool_limits

    if metric == "cosine":
        blocks = pairwise_distances_chunked(
            features.astype(np.float64),
            metric=metric,
            reduce_func=partial(_nearest_in_block, k=k),
            working_memory=SEARCH_MEGABYTES,
        )
        return np.vstack(list(blocks))
    with threadpool_limits(1):  # how the work is shared decides ties
        search = NearestNeighbors(n_neighbors=k, metric=metric).fit(features)
        return search.kneighbors(return_distance=False)


def _nearest_in_block(distances: np.ndarray, first_row: int, k: int) -> np.ndarray:
    """Ties go to the lower index. Texts often tie, and NumPy's choice varies with the processor."""
    np.fill_diagonal(distances[:, first_row:], np.inf)
    # Positive floats sort as their bits do. Adding 1 rounds away the noise around a distance of 0.
    keys = (distances.astype(np.float32) + 1).view(np.int32).astype(np.int64)
    keys <<= 32
    keys |= np.arange(keys.shape[1])
    keys.partition(k - 1)
    return np.sort(keys[:, :k]) & 0xFFFFFFFF


def _coordinates(features: Matrix, metric: str, seed: int) -> np.ndarray:
    """Dense, narrow rows, whose Euclidean distances order the neighbours as `metric` does."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd
    from threadpoolctl import threadpool_limits

    x = normalize(features) if metric == "cosine" else features
    if x.shape[1] > MAX_DIMENSIONS:
        sample = x[np.random.default_rng(seed).choice(x.shape[0], EXACT_UP_TO, replace=False)]
        with threadpool_limits(1):
            x = x @ randomized_svd(sample, MAX_DIMENSIONS, n_iter=2, random_state=seed)[2].T
    x = dense(x)
    if metric == "cosine":
        # An empty row would be nearer to most rows than they are to each other.
        x = normalize(np.column_stack([x, ~x.any(axis=1)]))
    return np.ascontiguousarray(x - x.mean(axis=0, dtype=float).astype(np.float32), np.float32)


def _approximate(x: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Search an inverted file: the nodes fall into k-means cells, and each looks in the nearest."""
    if sys.platform == "darwin":
        import_module("torch")  # each brings an OpenMP library, and torch crashes if it is second
    import faiss
    from threadpoolctl import threadpool_limits

    nodes, dimensions = x.shape
    cells = min(nodes // CELL_SIZE, MAX_CELLS)
    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(dimensions), dimensions, cells)
    index.cp.seed, index.cp.max_points_per_centroid = seed, 64
    nearest = np.empty((nodes, k), np.int64)

    def probe(rows: np.ndarray, count: int) -> np.ndarray:
        limits = faiss.SearchParametersIVF()
        limits.nprobe, limits.max_codes = count, max(CANDIDATES, 8 * k)
        return index.search(x[rows], k + 1, params=limits)[1]

    def search(rows: np.ndarray) -> None:
        faiss.omp_set_num_threads(1)
        found = probe(rows, CELLS_PROBED)
        if (short := found[:, -1] < 0).any():  # outliers, whose cells are nearly empty
            found[short] = probe(rows[short], cells)
        # A node with many copies may not find itself, and then drops its furthest neighbour.
        others_first = np.argsort(found == rows[:, None], axis=1, kind="stable")
        nearest[rows] = np.take_along_axis(found, others_first[:, :k], axis=1)

    threads = faiss.omp_get_max_threads()
    # Threads of our own share fixed batches, since Faiss's would change how its sums are rounded.
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        index.train(x)
        index.add(x)
        by_cell = np.argsort(index.quantizer.assign(x, 1).ravel(), kind="stable")  # for the cache
        list(pool.map(search, np.array_split(by_cell, nodes // QUERIES_AT_ONCE + 1)))
    return nearest
