import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from pubench import knn_edges
from pubench.core import neighbors

K = 5


@pytest.fixture
def approximate(monkeypatch):
    """Shrinks the search, so that it looks at a tenth of 3,000 nodes."""
    for name, value in {"EXACT_UP_TO": 1000, "CELL_SIZE": 40, "CANDIDATES": 300}.items():
        monkeypatch.setattr(neighbors, name, value)
    monkeypatch.setattr(neighbors, "QUERIES_AT_ONCE", 500)


def low_rank(nodes, features):
    rng = np.random.default_rng(0)
    return (rng.normal(size=(nodes, 4)) @ rng.normal(size=(4, features))).astype(np.float32)


def true_nearest(x, metric, rows):
    distances = cdist(x[:rows], x, metric).round(9)
    np.fill_diagonal(distances, np.inf)
    return np.argsort(distances, axis=1, kind="stable")[:, :K]


def found(x, metric="euclidean"):
    sources, targets = knn_edges(x, K, metric)
    assert np.array_equal(sources, np.arange(x.shape[0]).repeat(K))
    return targets.reshape(-1, K)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock"])
def test_a_small_search_is_exact(metric):
    x = np.random.default_rng(0).normal(size=(200, 20))
    assert np.array_equal(found(x, metric), true_nearest(x, metric, 200))


def test_texts_that_tie_are_taken_in_order(monkeypatch):
    monkeypatch.setattr(neighbors, "SEARCH_MEGABYTES", 0.1)
    words = np.random.default_rng(0).random((300, 12)) < 0.3
    words = words[words.any(axis=1)].astype(np.float32)
    expected = true_nearest(words, "cosine", len(words))
    assert np.array_equal(found(sparse.csr_array(words), "cosine"), expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("features", "form"), [(16, np.asarray), (150, sparse.csr_array)])
def test_a_large_search_finds_nearly_all_neighbours(approximate, metric, features, form):
    x = low_rank(3000, features)
    ours, true = found(form(x), metric)[:200], true_nearest(x, metric, 200)
    assert (ours[:, :, None] == true[:, None]).any(axis=2).mean() > 0.95
    assert (ours[:, 0] == true[:, 0]).mean() > 0.95


def test_a_large_search_is_the_same_for_any_number_of_threads(approximate):
    x = low_rank(3000, 16).round()
    alone = found(x)
    with threadpool_limits(3):
        assert np.array_equal(found(x), alone)


def test_copies_and_outliers_get_distinct_neighbours(approximate, monkeypatch):
    monkeypatch.setattr(neighbors, "CELLS_PROBED", 2)
    x = np.zeros((3000, 4), np.float32)
    x[:30] = 1000 * low_rank(30, 4)
    nearest = found(x)
    assert nearest.min() >= 0
    assert all(len({node, *others}) == K + 1 for node, others in enumerate(nearest))
    assert not x[nearest[30:]].any()
