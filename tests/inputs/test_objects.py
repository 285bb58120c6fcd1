import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pubench import Graph, UsageError
from pubench.inputs.options import ReadOptions
from pubench.inputs.reading import read_inputs

RNG = np.random.default_rng(0)
X = (RNG.integers(-127, 128, (30, 3)) / 32).astype(np.float32)  # exact in bfloat16
PAIRS = RNG.integers(0, 30, (2, 90))
ADJACENCY = sparse.coo_array((np.ones(90), tuple(PAIRS)), shape=(30, 30))
POSITIVES = [3, 4, 9, 20, 21]
MASK = np.isin(np.arange(30), POSITIVES)
EDGES = pd.DataFrame(PAIRS.T)
NODES = pd.DataFrame(X, columns=list("abc"))


def read(edges, nodes=None, positives=POSITIVES, **options):
    return read_inputs(edges, nodes, positives, None, ReadOptions(**options))


def plain_view(graph):
    return Graph(graph.features, graph.edge_index).digest


def networkx(vector=np.asarray):
    graph = nx.MultiDiGraph()
    graph.add_nodes_from((node, {"x": vector(x)}) for node, x in enumerate(X))
    graph.add_edges_from(PAIRS.T.tolist(), weight=2)
    return graph


def pyg():
    import torch
    from torch_geometric.data import Data

    return (
        Data(torch.tensor(X), torch.tensor(PAIRS), y=torch.tensor(MASK)),
        None,
        torch.tensor(MASK),
    )


def with_tensors():
    import torch

    return (networkx(torch.tensor),)


def transposed():
    import torch
    from torch_geometric.data import Data

    return (
        Data(torch.tensor(X).bfloat16(), adj_t=torch.tensor(ADJACENCY.toarray().T).to_sparse()),
    )


FORMS = {
    "frames": lambda: (EDGES, NODES.assign(id=range(30)), pd.Series(POSITIVES)),
    "index as ids": lambda: (EDGES.astype(float), NODES, pd.DataFrame({"node": POSITIVES})),
    "mixed types": lambda: (EDGES.astype(str), NODES.rename_axis("who"), {3, "4", 9, 20, 21}),
    "scipy": lambda: (ADJACENCY, sparse.csr_matrix(X), MASK),
    "scipy and a frame": lambda: (ADJACENCY, NODES, pd.Series(MASK)),
    "dense": lambda: (ADJACENCY.toarray(), X, MASK.tolist()),
    "edge_index": lambda: (PAIRS, X, np.array(POSITIVES)),
    "pairs": lambda: (PAIRS.T.tolist(), X, pd.Series(MASK)[::-1]),
    "two arrays": lambda: (tuple(PAIRS), X),
    "networkx with tensors": with_tensors,
    "pyg adj_t": transposed,
    "networkx": lambda: (networkx(),),
    "pyg": pyg,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_graph(form):
    got = read(*FORMS[form]())
    assert plain_view(got.graph) == Graph(X, PAIRS).digest
    assert got.graph.edges.directed
    assert (got.positive_mask == MASK).all()
    assert got.ids.to_pylist() == list(map(str, range(30)))


def test_parquet_keeps_types_and_the_index(tmp_path):
    names = [f"n{at}" for at in range(30)]
    days = pd.to_datetime(np.arange(30) % 7, unit="D", utc=True)
    NODES.assign(d=days, e=pd.Categorical(["x", None] * 15)).set_axis(names).to_parquet(
        tmp_path / "n.parquet"
    )
    EDGES.map(names.__getitem__).rename(columns=str).to_parquet(tmp_path / "e.parquet")
    got = read(tmp_path / "e.parquet", tmp_path / "n.parquet", [names[at] for at in POSITIVES])
    expected = np.column_stack([X, np.arange(30) % 7, [1, 0] * 15, [0, 1] * 15])
    assert plain_view(got.graph) == Graph(expected, PAIRS).digest


def test_parquet_keeps_an_index_that_pandas_stores_as_a_range(tmp_path):
    NODES.rename_axis("who").to_parquet(tmp_path / "n.parquet")
    assert (read(EDGES, tmp_path / "n.parquet").graph.x == X).all()


def test_a_frames_index_has_no_position():
    assert list(read(EDGES, NODES, exclude=1).notes.node_columns) == ["b", "c"]


def test_rows_of_the_node_frame_serve_as_positives():
    assert (read(EDGES, NODES, NODES[MASK]).positive_mask == MASK).all()


def test_a_constant_edge_attribute_is_named_as_unused():
    assert read(networkx()).notes.unused_edge_columns == ["weight"]


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_a_leak_in_a_matrix_is_dropped(kind):
    got = read(ADJACENCY, kind(np.column_stack([X, MASK, ~MASK])))
    assert list(got.notes.skipped_columns) == ["4", "5"] and (got.graph.x == X).all()


def test_a_matrix_may_have_gaps():
    x = X.copy()
    x[0, 0] = np.nan
    assert read(ADJACENCY, x).graph.x[0, :2].tolist() == [np.median(X[1:, 0]), 1]


def test_without_edges_each_node_is_linked_to_its_nearest():
    z = (X - X.mean(0)) / X.std(0)
    nearest = np.linalg.norm(z[:, None] - z, axis=2).argsort(1)[:, 1:11]
    expected = Graph(X, [np.arange(30).repeat(10), nearest.ravel()])
    assert read(None, X).graph.digest == expected.digest


def test_without_features_the_structure_tells_communities_apart():
    x = read(nx.planted_partition_graph(2, 200, 0.1, 0.005, seed=0)).graph.x
    assert np.abs(np.corrcoef(x.T, np.arange(400) < 200)[-1, :-1]).max() > 0.9


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ((None, None), "nothing to read"),
        ((ADJACENCY, X[:9]), "has 30 nodes"),
        ((ADJACENCY.tocsr()[:9],), "must be square"),
        ((3.5,), "The edges must be"),
        ((ADJACENCY, X, MASK[:9]), "9 values for 30 nodes"),
        ((EDGES, None, MASK), "needs nodes that have an order"),
        ((EDGES + 2.0**60, X), "too large to be exact"),
        ((nx.Graph([(1, "1")]),), "same text"),
    ],
)
def test_bad_objects(inputs, message):
    with pytest.raises(UsageError, match=message):
        read(*inputs)


def test_a_mask_aligns_with_a_sorted_or_filtered_node_table():
    nodes = pd.DataFrame({"id": np.arange(30)[::-1], "a": X[:, 0]})
    mask, by_id = nodes.id < 6, nodes.set_index("id", drop=False).id < 6
    for table in (nodes.sort_values("a"), nodes[3:]):
        for positives in (mask, by_id):
            got = read_inputs(None, table, positives, None, ReadOptions())
            assert sorted(got.ids.filter(got.positive_mask).to_pylist()) == list("012345")
