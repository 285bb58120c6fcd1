"""The experts of the ssl method: cheap learners that score every point for every class."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pubench import Graph, knn_edges, memoize
from pubench_crossfit import embedding
from pubench_crossfit.algebra import centered, gaussian_map, unit_rows
from pubench_crossfit.ridge import Ridge
from pubench_crossfit.walks import Walks

KERNEL_CELLS = 100_000_000  # points × landmarks: bounds a kernel's time and memory
WORD_NEIGHBORS = 20
TAIL = 3  # a column turns logarithmic beyond this many typical deviations
DECAY = 4  # the furthest of a point's neighbours has the weight exp(−DECAY)
GRAPH_WEIGHT = 1.5  # of an expert that walks over a graph, where the others have 1
TARGET_DAMPING, TARGET_STEPS = 0.9, 3  # every point has a target, so short walks are enough


class Expert(NamedTuple):
    weight: float
    """Its say among the others, until held-out labels show better."""
    first: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """Scores from the labeled points' indices and their `[labeled, copies, classes]` labels."""
    again: Callable[[np.ndarray], np.ndarray]
    """Scores from `[points, columns]` targets, which a point's own target hardly moves."""


def build_experts(
    graph: Graph, k: int, dimensions: int, landmarks: int, rng: np.random.Generator
) -> list[Expert]:
    """A linear model, a kernel and the nearest neighbours; more for words and for given edges."""
    experts, words = [], embedding.word_columns(graph)
    blocks = [np.zeros((graph.num_nodes, 1), np.float32)]  # constant features give no topic
    links = sparse.csr_array((graph.num_nodes,) * 2)
    if words.any():
        edges = memoize(_nearest_by_words, graph)
        # Directions in which neighbours agree follow the classes better than an SVD's do.
        texts = Graph(graph.features, np.hstack([edges, graph.edge_index]), columns=graph.columns)
        blocks.append(memoize(embedding.topics, texts, size=dimensions))
        # Topics miss the rare words, so these neighbours count too, and so do the words themselves.
        links += sparse.csr_array((np.full(edges.shape[1], 1 / WORD_NEIGHBORS), edges), links.shape)
        experts.append(_centroids(embedding.tf_idf(graph)))
    if not words.all():
        blocks.append(_table(graph, ~words, dimensions))
    x = np.hstack(blocks)
    links += _weighted(x, memoize(_nearest, Graph(x), k=k))
    count = min(landmarks, len(x), max(64, KERNEL_CELLS // len(x)))
    kernel = gaussian_map(x[rng.choice(len(x), count, replace=False)], sharpness=2)(x)
    experts += [
        _regression(x, weight=1, penalty=0.1, first_penalty=1),
        _regression(kernel, weight=1, penalty=0.01, first_penalty=0.1),
        _diffusion(links + links.T, damping=0.97, steps=30),
    ]
    if graph.num_edges:
        smooth = unit_rows(Walks(graph).pagerank(x, steps=6))
        experts += [
            _regression(smooth, weight=GRAPH_WEIGHT, penalty=0.1, first_penalty=1),
            _diffusion(graph.adjacency(), damping=0.9, steps=10),
        ]
    return experts


def _table(graph: Graph, columns: np.ndarray, dimensions: int) -> np.ndarray:
    table = graph.features[:, columns]
    table = table if isinstance(table, np.ndarray) else table.toarray()
    scaled = np.column_stack([_rescaled(column) for column in table.T])
    return embedding.narrowed(centered(scaled), dimensions)


def _rescaled(column: np.ndarray) -> np.ndarray:
    """A range of 1, with heavy tails drawn in. Ranks would also close the gaps between clusters."""
    deviations = column.astype(float) - np.median(column)
    if not deviations.any():
        return np.zeros_like(column)
    tamed = np.arcsinh(deviations / (TAIL * np.median(abs(deviations[deviations != 0]))))
    return (tamed / np.ptp(tamed)).astype(np.float32)


def _nearest_by_words(graph: Graph) -> np.ndarray:
    return knn_edges(embedding.tf_idf(graph), WORD_NEIGHBORS, "cosine")


def _nearest(graph: Graph, k: int) -> np.ndarray:
    return knn_edges(graph.features, k)


def _weighted(x: np.ndarray, edges: np.ndarray) -> sparse.csr_array:
    """Gaussian weights that add up to 1 for each point, on the scale of its own neighbourhood."""
    squares = np.column_stack([((x - x[j]) ** 2).sum(1) for j in edges[1].reshape(len(x), -1).T])
    weights = np.exp(-DECAY * squares / (squares.max(axis=1, keepdims=True) + 1e-12))
    weights /= weights.sum(axis=1, keepdims=True)
    return sparse.csr_array((weights.ravel(), edges), (len(x), len(x)))


def _regression(x: np.ndarray, weight: float, penalty: float, first_penalty: float) -> Expert:
    x = centered(x)
    return Expert(weight, partial(_fit_labeled, x, first_penalty), Ridge(x, penalty=penalty))


def _fit_labeled(x: np.ndarray, penalty: float, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Ridge regression on the labels that each copy can see."""
    known = x[rows].astype(float)
    ridge = (penalty * (known**2).sum(axis=1).mean() + 1e-12) * np.eye(x.shape[1])
    weights = []
    for targets in labels.swapaxes(0, 1):
        seen, targets = known[targets.any(axis=1)], targets[targets.any(axis=1)]
        weights.append(np.linalg.solve(seen.T @ seen + ridge, seen.T @ centered(targets)))
    return x @ np.hstack(weights).astype(np.float32)


def _centroids(words: sparse.csr_array) -> Expert:
    """A text's likeness to the other texts of each class, beyond what all texts share."""
    mean = words.mean(axis=0)
    to_itself = (words.power(2).sum(axis=1) - 2 * (words @ mean) + mean @ mean)[:, None]

    def likeness(targets: np.ndarray) -> np.ndarray:
        targets = centered(targets)
        centroids = words.T @ targets
        return words @ centroids - mean @ centroids - to_itself * targets

    def from_labels(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        sources = _sources(len(to_itself), rows, labels)
        sources -= sources.mean(axis=2, keepdims=True)
        return likeness(sources.reshape(len(sources), -1))

    return Expert(1, from_labels, likeness)


def _diffusion(links: sparse.csr_array, damping: float, steps: int) -> Expert:
    walk = (sparse.diags_array(1 / np.maximum(links.sum(axis=1), 1e-12)) @ links).astype(np.float32)

    def spread_labels(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        scores = _walked(walk, _sources(links.shape[0], rows, labels), damping, steps) + 1e-12
        for _ in range(2):  # neither a class in a dense region nor a point near a label dominates
            scores /= scores.sum(axis=0)
            scores /= scores.sum(axis=2, keepdims=True)
        return scores

    def spread_targets(targets: np.ndarray) -> np.ndarray:
        return _walked(walk, centered(targets), TARGET_DAMPING, TARGET_STEPS)

    return Expert(GRAPH_WEIGHT, spread_labels, spread_targets)


def _sources(points: int, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`[points, copies, classes]`: the labels of each class add up to 1, however many they are."""
    sources = np.zeros((points, *labels.shape[1:]), np.float32)
    sources[rows] = labels / labels.sum(axis=0)
    return sources


def _walked(walk: sparse.csr_array, values: np.ndarray, damping: float, steps: int) -> np.ndarray:
    """The damped sum of the values that walks of 1 to `steps` steps end on."""
    columns = values.reshape(len(values), -1)
    total = walk @ columns
    for _ in range(steps - 1):
        total *= damping
        total += columns
        total = walk @ total
    return total.reshape(values.shape)
