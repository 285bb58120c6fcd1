import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pubench import Graph
from pubench_ssl.heuristics import knn_graph, rbf_graph, sampled_knn_graph
from pubench_ssl.points import Points

RNG = np.random.default_rng(0)
TABLE = RNG.normal(size=(120, 5)) * [1, 10, 100, 1, 1]
WORDS = RNG.random((120, 200)) * (RNG.random((120, 200)) < 0.15)
STANDARD = (TABLE - TABLE.mean(axis=0)) / TABLE.std(axis=0)
UNIT = WORDS / np.linalg.norm(WORDS, axis=1, keepdims=True)
CASES = pytest.mark.parametrize(("x", "scaled"), [(TABLE, STANDARD), (WORDS, UNIT)])


@CASES
def test_knn_graph_matches_brute_force(x, scaled):
    ranks = cdist(scaled, scaled).argsort(axis=1).argsort(axis=1)
    near = (ranks >= 1) & (ranks <= 4)
    assert (knn_graph(Points(Graph(x), "auto"), 4).toarray() == (near | near.T)).all()


def test_an_empty_document_is_no_hub():
    x = np.vstack([WORDS, np.zeros(200)])
    assert knn_graph(Points(Graph(x), "auto"), 4).sum(axis=1)[-1] == 4


@CASES
def test_rbf_graph_is_the_full_kernel_when_nothing_is_cut_off(x, scaled):
    squares = cdist(scaled, scaled, "sqeuclidean")
    kernel = np.exp(-squares / (2 * 0.5**2 * squares[squares > 0].mean())) - np.eye(120)
    graph = rbf_graph(Points(Graph(x), "auto"), 500, 0.5)
    np.testing.assert_allclose(graph.toarray(), kernel, atol=1e-5)


def test_sampled_graph_draws_each_kind_of_pair_at_its_rate():
    points = Points(Graph(TABLE), "auto")
    near = knn_graph(points, 10).toarray() == 1
    draws = np.stack([sampled_knn_graph(points, 10, 0.8, seed).toarray() for seed in range(20)])
    assert set(np.unique(draws)) == {0, 1}
    assert not draws[:, np.eye(120, dtype=bool)].any()
    assert draws[:, near].mean() == pytest.approx(0.8, abs=0.01)
    assert draws[:, ~near & ~np.eye(120, dtype=bool)].mean() == pytest.approx(0.2, abs=0.005)
