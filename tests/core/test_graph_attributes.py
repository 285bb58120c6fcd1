import io
import pickle

import numpy as np
import pytest

from pubench import Column, Edges, Graph, UsageError

NODES = 12


def random_edges(seed, count=80):
    rng = np.random.default_rng(seed)
    return {
        "index": rng.integers(NODES, size=(2, count)),
        "weight": rng.integers(-3, 9, count),
        "time": rng.integers(3, size=count) + 1.7e9,
        "type": rng.choice(["pays", "calls"], count),
    }


def rich_graph(seed=0, **changes):
    fields = {"directed": True, **random_edges(seed), "columns": {"fee": np.arange(80)}} | changes
    masks = np.arange(NODES) % 3 == np.arange(3)[:, None]
    columns = [Column("age", "number", 0), Column("bio", "words", 1, ("cat", "dog"))]
    y, kinds = np.arange(NODES) % 3, ["user", "item"] * 6
    x = np.eye(NODES, 4)
    return Graph(x, Edges(**fields), y, [0, 2], kinds=kinds, columns=columns, splits=[masks])


def rows(edges):
    types = [edges.type.names[code] for code in edges.type.codes]
    return sorted(zip(*edges.index.tolist(), edges.weight, edges.time, types, strict=True))


def test_a_plain_graph_keeps_the_digest_of_the_release():
    x, index, y = np.arange(6).reshape(3, 2), [[0, 1], [1, 2]], [0, 1, 1]
    assert (
        Graph(x, index, y).digest
        == Graph(x, Edges(index), y).digest
        == "b580c9be722950ebde3ee7cf0d23fa33"
    )
    assert Graph(x, Edges(index), y).attributes == ()


@pytest.mark.parametrize("seed", range(3))
def test_the_weighted_adjacency_sums_the_positive_weights(seed):
    given, graph = random_edges(seed), rich_graph(seed)
    expected = np.zeros((NODES, NODES))
    for source, target, weight in zip(*given["index"], given["weight"], strict=True):
        if source != target:
            expected[[source, target], [target, source]] += max(weight, 0)
    matrix = graph.adjacency(weighted=True)
    np.testing.assert_array_equal(matrix.toarray(), expected)
    np.testing.assert_array_equal(matrix.indices, graph.edge_index[1])
    np.testing.assert_array_equal(graph.edge_index, Graph(graph.x, given["index"]).edge_index)


def test_the_order_of_the_rows_changes_nothing_and_every_value_counts():
    given, order = random_edges(0), np.random.default_rng(1).permutation(80)
    shuffled = {name: values[..., order] for name, values in given.items()}
    assert rich_graph(**shuffled, columns={"fee": order}).digest == rich_graph().digest
    changes = [{name: shuffled[name]} for name in ("weight", "time", "type")]
    changes += [{"directed": False}, {"columns": {"fee": order}}, {}]
    assert len({rich_graph(**change).digest for change in changes}) == len(changes)


def through_arrays(graph):
    file = io.BytesIO()
    np.savez(file, **graph.to_arrays())
    file.seek(0)
    return Graph.from_arrays(np.load(file, allow_pickle=False))


@pytest.mark.parametrize("copy", [through_arrays, lambda graph: pickle.loads(pickle.dumps(graph))])
def test_a_stored_graph_comes_back_whole(copy):
    graph = rich_graph()
    back = copy(graph)
    assert (back.digest, back.splits[0].digest) == (graph.digest, graph.splits[0].digest)
    assert (back.columns, back.positive) == (graph.columns, (0, 2))
    assert rows(back.edges) == rows(graph.edges)
    assert not back.edges.weight.flags.writeable
    assert copy(Graph(np.eye(2))).digest == Graph(np.eye(2)).digest


def test_a_subgraph_keeps_the_attributes_of_its_part():
    graph, nodes = rich_graph(), [7, 2, 3, 9, 0]
    part = graph.subgraph(np.array(nodes))
    inside = [row for row in rows(graph.edges) if {*row[:2]} <= {*nodes}]
    assert rows(part.edges) == sorted((nodes.index(a), nodes.index(b), *r) for a, b, *r in inside)
    assert part.kinds.codes.tolist() == graph.kinds.codes[nodes].tolist()
    assert part.splits[0].train.tolist() == [False, False, True, True, True]


def test_a_method_sees_the_attributes_but_not_the_splits():
    hidden = rich_graph().without_labels()
    assert (hidden.splits, len(hidden.attributes)) == ((), 7)
    assert hidden.without_edges().attributes == ("node kinds",)
    names = [hidden.feature_name(feature) for feature in (0, 2, 3)]
    assert names == ["age", '"dog" in bio', "feature 3"]


def test_classes_merge():
    graph = rich_graph()
    assert graph.positive_mask().tolist() == [True, False, True] * 4
    assert graph.with_positive([1]).positive == 1
    with pytest.raises(UsageError, match="No node has class 5"):
        graph.with_positive([0, 5])


@pytest.mark.parametrize(
    ("index", "weight", "directed", "count"),
    [
        ([[0, 1, 0], [1, 2, 2]], None, False, 3),
        ([[1, 2, 2], [0, 1, 0]], None, False, 3),
        ([[0, 1, 2], [1, 2, 0]], None, True, 3),
        ([[0, 1, 1, 2], [1, 0, 2, 1]], [5, 5, 7, 7], False, 2),
        ([[0, 1, 1, 2], [1, 0, 2, 1]], [5, 7, 5, 7], True, 4),
    ],
)
def test_a_direction_that_says_nothing_is_dropped(index, weight, directed, count):
    edges = Edges(index, directed=None, weight=weight)
    assert (edges.directed, len(edges)) == (directed, count)


def test_pyg_data_keeps_weights_and_masks():
    import torch
    from torch_geometric.data import Data

    x = torch.eye(3, dtype=torch.bfloat16)
    train = torch.tensor([[True, False], [False, True], [False, False]])
    masks = {"train_mask": train, "test_mask": torch.tensor([False, False, True])}
    index, weight = torch.tensor([[0, 1, 2, 2], [1, 2, 0, 1]]), torch.tensor([2.0, 3, 4, 5])
    graph = Graph.from_pyg(Data(x, index, edge_weight=weight, **masks))
    assert graph.attributes == ("direction", "weights")
    assert graph.edges.weight.tolist() == [2, 3, 4, 5]
    assert [split.train.argmax() for split in graph.splits] == [0, 1]
    transposed = torch.sparse_coo_tensor(index.flip(0), weight, (3, 3), check_invariants=True)
    assert Graph.from_pyg(Data(x, adj_t=transposed)).digest == graph.digest


def test_pyg_heterodata_keeps_kinds_and_types():
    import torch
    from torch_geometric.data import HeteroData
    from torch_geometric.transforms import ToUndirected

    data = HeteroData()
    data["item"].num_nodes = 2
    data["user"].x, data["user"].y = torch.ones(3, 2), torch.tensor([0, 1, 1])
    data["user", "buys", "item"].edge_index = torch.tensor([[0, 2], [1, 0]])
    data["user", "buys", "item"].edge_weight = torch.tensor([5.0, 6.0])
    data["user", "views", "item"].edge_index = torch.tensor([[1], [1]])
    graph = Graph.from_pyg(ToUndirected()(data))
    assert graph.y.tolist() == [-1, -1, 0, 1, 1]
    assert graph.kinds.names == ("item", "user")
    assert graph.edges.index.tolist() == [[0, 1, 1], [4, 2, 3]]
    assert graph.edges.weight.tolist() == [6, 5, 1]
    assert graph.edges.type.names == ("user buys item", "user views item")
