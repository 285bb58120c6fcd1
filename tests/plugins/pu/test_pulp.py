import numpy as np
import pytest

from pubench import Graph, UsageError
from pubench_pu.katz import katz_similarity, spectral_radius
from pubench_pu.pulp import Pulp


def random_graph(seed, nodes=60, edges=150):
    rng = np.random.default_rng(seed)
    return Graph(np.ones((nodes, 1)), rng.integers(nodes, size=(2, edges))), rng.random(nodes) < 0.2


def dense_katz(graph, alpha):
    identity = np.eye(graph.num_nodes)
    return np.linalg.inv(identity - alpha * graph.adjacency().toarray().astype(float)) - identity


@pytest.mark.parametrize("share_of_limit", [0.05, 0.5, 0.99])
@pytest.mark.parametrize("seed", range(3))
def test_katz_similarity_equals_the_dense_inverse(seed, share_of_limit):
    graph, members = random_graph(seed)
    radius = np.linalg.eigvalsh(graph.adjacency().toarray())[-1]
    assert spectral_radius(graph.adjacency()) == pytest.approx(radius)
    alpha = share_of_limit / float(radius)
    expected = dense_katz(graph, alpha)[:, members].mean(axis=1)
    found = katz_similarity(graph.adjacency(), members, alpha)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_each_step_adds_the_nodes_nearest_to_the_current_positives(seed):
    graph, labeled = random_graph(seed)
    similarity, expected = dense_katz(graph, 0.1), set(np.flatnonzero(labeled))
    for _ in range(4):
        mean = similarity[:, list(expected)].mean(axis=1)
        others = sorted(set(range(graph.num_nodes)) - expected, key=lambda node: -mean[node])
        expected |= set(others[: labeled.sum() // 4])
    found = Pulp(alpha=0.1, steps=4, growth=1).expand(graph, labeled)
    assert set(np.flatnonzero(found)) == expected


@pytest.mark.parametrize(("edges", "expected"), [([[3], [4]], [3, 4]), (None, [3])])
def test_nodes_out_of_reach_are_never_added(edges, expected):
    found = Pulp(growth=9).expand(Graph(np.ones((6, 1)), edges), np.arange(6) == 3)
    assert np.flatnonzero(found).tolist() == expected


def test_a_diverging_alpha_is_refused_and_the_default_adapts():
    clique = Graph(np.ones((201, 1)), np.triu_indices(201))  # its spectral radius is 200
    with pytest.raises(UsageError, match=r"below 0\.005"):
        Pulp(alpha=0.01).check(clique)
    assert Pulp().expand(clique, np.arange(201) < 10).sum() == 16
