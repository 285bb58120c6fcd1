import pickle

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.preprocessing import StandardScaler, normalize
from torch_geometric.utils import remove_self_loops, to_undirected

from pubench import Graph, UsageError, scale_features
from pubench.core.arrays import dense


@pytest.mark.parametrize("seed", range(5))
def test_edges_are_cleaned_as_pyg_cleans_them(seed):
    edges = torch.tensor(np.random.default_rng(seed).integers(0, 12, (2, 60)))
    graph = Graph(np.ones((14, 1)), edges)
    np.testing.assert_array_equal(graph.edge_index, to_undirected(remove_self_loops(edges)[0]))
    np.testing.assert_array_equal(graph.adjacency().nonzero(), graph.edge_index)


def test_the_digest_follows_content_and_not_form():
    x, y = np.eye(9), [0, 1, 2] * 3
    graph = Graph(x, [[0, 1], [1, 2]], y)
    same = Graph(sparse.coo_matrix(x), torch.tensor([[2, 1, 1], [1, 0, 1]]), np.c_[y] * 1.0)
    others = [Graph(2 * x, graph.edge_index, y), graph.without_edges(), graph.without_labels()]
    assert graph.digest == same.digest
    assert len({g.digest for g in [graph, graph.with_positive(2), *others]}) == 5


def test_a_graph_is_read_only_and_leaves_its_inputs_writable(communities):
    for graph in (communities, pickle.loads(pickle.dumps(communities))):
        assert not any(array.flags.writeable for array in (graph.x, graph.edge_index, graph.y))
    x, y = np.ones((2, 2), np.float32), np.array([0, 1])
    graph = Graph(x, y=y)
    x[0], y[0] = 5, 1
    assert graph.x[0, 0] == 1 and graph.y[0] == 0


@pytest.mark.parametrize("y, positive", [([0, 0, 0, 1], 1), ([0, 2, 2, 1], 2), ([-1, -1, 0, 1], 1)])
def test_the_positive_class(y, positive):
    assert Graph(np.ones((4, 1)), y=y).positive == positive


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"x": np.ones(3)}, "shape"),
        ({"x": [[np.nan], [1], [1]]}, "NaN"),
        ({"edge_index": [[0], [3]]}, "rows 0 to 2"),
        ({"edge_index": [[0, 1], [1, 2], [2, 0]]}, r"\[2, edges\]"),
        ({"y": [0, 1]}, "each of 3 nodes"),
        ({"y": [0, 0.5, 1]}, "whole numbers"),
        ({"y": [0, 1, 1], "positive": 4}, "Choose from: 0, 1"),
    ],
)
def test_bad_arrays_are_refused(arguments, message):
    with pytest.raises(UsageError, match=message):
        Graph(**{"x": np.ones((3, 1)), **arguments})


@pytest.mark.parametrize("density", [0.02, 0.3], ids=["sparse", "dense"])
def test_auto_scaling_divides_words_by_row_sums(density):
    words = (np.random.default_rng(0).random((30, 200)) < density) * 1.0
    words[4] = 0
    scaled = dense(scale_features(Graph(words).features))
    words[4] = 1
    np.testing.assert_allclose(scaled, normalize(words, "l1"), rtol=1e-5)


def test_auto_scaling_standardizes_tables():
    table = np.random.default_rng(0).normal(5, [1, 100, 0], (50, 3))
    scaled = scale_features(Graph(table).features)
    np.testing.assert_allclose(scaled, StandardScaler().fit_transform(table), atol=1e-5)
