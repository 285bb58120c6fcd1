import os
import subprocess
import sys
from typing import ClassVar

import numpy as np
import pytest

from pubench import Dataset, Edges, Graph, MissingData, UsageError
from pubench.data.loading import cache_folder, data_folder, load_graph
from pubench_datasets.bundled import Wine

loads = []


class Toy(Dataset):
    files: ClassVar = {"labels.txt": None}
    counts: ClassVar = {"nodes": 6, "edges": 2, "positives": 3}
    fill: float = 0

    def load(self, root):
        loads.append(self)
        y = np.loadtxt(root / "labels.txt")
        return Graph(np.eye(len(y)) + self.fill, [[0, 2], [1, 1]], y)


@pytest.fixture(autouse=True)
def labels(tmp_path, monkeypatch):
    monkeypatch.setenv("PUBENCH_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("PUBENCH_CACHE", str(tmp_path / "cache"))
    loads.clear()
    data_folder().mkdir()
    (path := data_folder() / "labels.txt").write_text("2 2 2 0 1 -1")
    return path


@pytest.mark.parametrize("toy", [Toy(), Toy(fill=1), Toy(positive=0)], ids=repr)
def test_the_second_load_gives_the_same_graph_from_the_cache(toy, labels):
    first, second = (load_graph("toy", toy, "v1") for _ in range(2))
    assert len(loads) == 1
    assert first.digest == second.digest
    assert second.positive == (2 if toy.positive is None else 0)
    assert list(data_folder().iterdir()) == [labels]


def test_the_cache_keeps_edge_attributes_and_splits():
    class Rich(Toy):
        def load(self, root):
            edges = Edges([[0, 2], [1, 1]], directed=True, weight=[2, -1], type=["pays", "rates"])
            graph = super().load(root)
            return Graph(graph.x, edges, graph.y, splits=[np.eye(3, 6)])

    first, second = (load_graph("toy", Rich(), "v1") for _ in range(2))
    assert len(loads) == 1 and second.digest == first.digest
    assert second.edges.weight.tolist() == [2, -1]
    assert np.array_equal(second.splits, [np.eye(3, 6)])


@pytest.mark.parametrize(("given", "spelled"), [("1+0", "0+1"), ("0 + 1+1", "0+1"), ("1+1", 1)])
def test_classes_merge_under_one_spelling(given, spelled):
    toy = Toy.configure("toy", {"positive": given})
    assert toy.changed_params == {"positive": spelled}
    for _ in range(2):
        positives = np.flatnonzero(load_graph("toy", toy, "v1").positive_mask())
        assert positives.tolist() == ([4] if spelled == 1 else [3, 4])


@pytest.mark.parametrize(
    ("given", "reason"),
    [("0+", "as in 0[+]1"), ("x", "as in 0[+]1"), ("0+7", "No node has class 7")],
)
def test_classes_that_cannot_merge_are_refused(given, reason):
    with pytest.raises(UsageError, match=reason):
        load_graph("toy", Toy.configure("toy", {"positive": given}), "v1")


def test_new_code_options_or_files_miss_the_cache(labels):
    load_graph("toy", Toy(), "v1")
    load_graph("toy", Toy(), "v2")
    load_graph("toy", Toy(fill=2), "v2")
    labels.write_text("2 2 2 1 0 -1")
    os.utime(labels, (1, 1))
    assert load_graph("toy", Toy(), "v2").y[3] == 1
    assert len(loads) == 4


def test_a_dataset_that_declares_no_files_is_read_every_time():
    class Undeclared(Toy):
        files: ClassVar = {}

    for _ in range(2):
        load_graph("toy", Undeclared(), "v1")
    assert len(loads) == 2


@pytest.mark.parametrize("keep", [0, 10, 700])
def test_a_damaged_cache_entry_is_made_again(keep):
    expected = load_graph("toy", Toy(), "v1").digest
    (entry,) = cache_folder().rglob("*.npz")
    entry.write_bytes(entry.read_bytes()[:keep])
    assert [load_graph("toy", Toy(), "v1").digest for _ in range(2)] == [expected] * 2
    assert len(loads) == 2


def test_an_unwritable_cache_is_no_error():
    cache_folder().touch()
    assert load_graph("toy", Toy(), "v1").num_nodes == 6


@pytest.mark.parametrize(
    ("content", "reason"),
    [("<html>", "Cannot read toy"), ("2 2 2 0", "should have 6 nodes, but has 4")],
)
def test_a_damaged_file_is_named(labels, content, reason):
    labels.write_text(content)
    with pytest.raises(UsageError, match=reason) as error:
        load_graph("toy", Toy(), "v1")
    assert str(labels) in str(error.value)
    assert not isinstance(error.value, MissingData)


def test_an_absent_file_is_missing_data_although_it_was_cached(labels):
    load_graph("toy", Toy(), "v1")
    labels.unlink()
    with pytest.raises(MissingData, match=r"labels\.txt"):
        load_graph("toy", Toy(), "v1")


def test_a_loader_must_return_a_labeled_graph():
    class Unlabeled(Dataset):
        def load(self, root):
            return Graph(np.eye(3))

    with pytest.raises(UsageError, match="with labels"):
        load_graph("toy", Unlabeled(), "v1")


def test_a_cached_load_imports_no_heavy_library():
    load_graph("wine", Wine(), "v1")
    script = (
        "import sys; from pubench.data.loading import load_graph\n"
        "from pubench_datasets import arxiv, bundled, newsgroups, npz, planetoid\n"
        "print(load_graph('wine', bundled.Wine(), 'v1').num_nodes,"
        " {'torch', 'sklearn', 'pandas', 'ogb'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "178 set()\n"
