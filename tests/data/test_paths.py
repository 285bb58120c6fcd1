import numpy as np
import pytest
from scipy import sparse

from pubench import UsageError
from pubench.data.loading import load_graph
from pubench.data.paths import path_dataset

X = np.arange(12.0).reshape(6, 2)
Y = np.array([0, 2, 2, 2, 1, -1])


def load(path, **options):
    return path_dataset(str(path), options).load(path.parent)


def test_npz_with_and_without_edges(tmp_path):
    np.savez(tmp_path / "a.npz", x=X, y=Y, edge_index=[[0, 1], [1, 2]])
    np.savez(tmp_path / "b.npz", x=X, y=Y)
    graph = load(tmp_path / "a.npz")
    assert graph.edge_index.tolist() == [[0, 1, 1, 2], [1, 0, 2, 1]]
    assert (graph.x == X).all() and graph.positive == 2
    assert load(tmp_path / "b.npz").num_edges == 0
    assert (
        load_graph("a", path_dataset(str(tmp_path / "a.npz"), {"positive": 1}), None).positive == 1
    )


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"features": X, "y": Y}, "It holds: features, y"),
        ({"x": X, "y": Y, "edges": [[0], [1]]}, "It holds: edges, x, y"),
        ({"x": X, "y": Y, "pairs": [[0, 1, 2], [1, 2, 3]]}, "It holds: pairs, x, y"),
        ({"x": sparse.csr_array(X), "y": Y}, "never unpickled"),
        ({"x": X, "y": Y[:3]}, r"a\.npz: y must hold one class for each of 6"),
    ],
)
def test_bad_npz(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(UsageError, match=message):
        load(tmp_path / "a.npz")


def test_npz_keeps_weights_and_masks_and_names_what_it_leaves(tmp_path, caplog):
    more = {"edge_weight": [2, 3], "train_mask": Y == 2, "test_mask": Y != 2, "names": Y}
    np.savez(tmp_path / "a.npz", x=X, y=Y, edge_index=[[0, 1], [1, 2]], **more)
    graph = load(tmp_path / "a.npz")
    assert graph.edges.weight.tolist() == [2, 3] and graph.splits[0].train.sum() == 3
    assert "not used: names" in caplog.text


def test_a_graph_file_is_a_dataset_and_its_classes_merge(tmp_path):
    import networkx as nx

    graph = nx.path_graph(6)
    nx.set_node_attributes(graph, dict(enumerate("aabbcc")), "label")
    nx.write_graphml(graph, tmp_path / "g.graphml")
    loaded = load(tmp_path / "g.graphml", positive="a+c")
    assert loaded.num_edges == 5 and loaded.positive_mask().tolist() == [1, 1, 0, 0, 1, 1]


def test_absent_or_foreign_file(tmp_path):
    with pytest.raises(UsageError, match="does not exist"):
        load(tmp_path / "a.npz")
    (tmp_path / "a.npz").write_text("x,y")
    with pytest.raises(UsageError, match=r"not an \.npz"):
        load(tmp_path / "a.npz")


def tables(folder, labels, where="truth.csv"):
    rows = [f"n{at},{at}.5" for at in range(6)]
    (folder / "edges.tsv").write_text("n0\tn1\nn1\tn2\n")
    (folder / "nodes.csv").write_text("\n".join(["id,size", *rows]))
    rows = rows if where == "nodes.csv" else [row.split(",")[0] for row in rows]
    header = "id,size,fraud" if where == "nodes.csv" else "id,fraud"
    lines = [f"{row},{label}" for row, label in zip(rows, labels, strict=True)]
    (folder / where).write_text("\n".join([header, *lines[:: 1 if where == "nodes.csv" else -1]]))


def test_a_folder_is_a_dataset_as_it_stands(tmp_path):
    tables(tmp_path, ["0", "1", "", "1.0", "-1", "0"])
    graph = load(tmp_path)
    assert graph.y.tolist() == [0, 1, -1, 1, -1, 0] and graph.positive == 1
    assert graph.num_edges == 2 and graph.x[:, 0].tolist() == [0.5, 1.5, 2.5, 3.5, 4.5, 5.5]


def test_a_label_column_is_never_a_feature(tmp_path):
    tables(tmp_path, ["ok", "Bad", "ok", "bad", "ok", "NA"], "nodes.csv")
    with pytest.raises(UsageError, match=r"no column called label. Choose one with label=COLUMN"):
        load(tmp_path / "nodes.csv")
    with pytest.raises(UsageError, match=r"'bad', 'ok'. Choose one with positive=CLASS"):
        load(tmp_path / "nodes.csv", label="fraud")
    graph = load(tmp_path / "nodes.csv", edges="edges.tsv", label="-1", positive="bad")
    assert (graph.y == graph.positive).tolist() == [False, True, False, True, False, False]
    assert (graph.num_features, graph.num_edges, graph.y[-1]) == (1, 2, -1)


def test_a_copy_of_the_labels_is_left_out_unless_chosen(tmp_path, caplog):
    tables(tmp_path, "010100")
    rows = (f"n{at},{at}.5,{kind}" for at, kind in enumerate("ababaa"))
    (tmp_path / "nodes.csv").write_text("\n".join(["id,size,kind", *rows]))
    assert load(tmp_path).num_features == 1 and "'kind', which gives away" in caplog.text
    assert load(tmp_path, features="size+kind").num_features == 3


def test_conflicting_labels(tmp_path):
    tables(tmp_path, "010100")
    with (tmp_path / "truth.csv").open("a") as file:
        file.write("\nn0,1\n")
    with pytest.raises(UsageError, match="different labels to the same id: 'n0'"):
        load(tmp_path)
