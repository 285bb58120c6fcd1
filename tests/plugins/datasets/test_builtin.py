"""The built-in datasets on their real files, where the data folder has them."""

import hashlib
import pickle
import shutil
from pkgutil import resolve_name

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from pubench import Graph, UsageError
from pubench.data.loading import data_folder, load_graph
from pubench_datasets import pubench_datasets
from pubench_datasets.upstream import unpickle_arrays

DATASETS = {name: resolve_name(target) for name, target in pubench_datasets().items()}
CLASSES = {
    **{"cora": 7, "citeseer": 6, "pubmed": 3, "cora-ml": 7, "photo": 8, "cs": 15, "tolokers": 2},
    **{"actor": 5, "texas": 5, "wisconsin": 5, "wikics": 10, "ogbn-arxiv": 40, "mmorpg": 2},
    **{"digits": 10, "wine": 3, "20news3": 3},
}


def load(name):
    if not all((data_folder() / path).exists() for path in DATASETS[name].files):
        pytest.skip(f"the files of {name} are not in the data folder")
    return load_graph(name, DATASETS[name](), "test")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PUBENCH_DATA", str(data_folder()))
    monkeypatch.setenv("PUBENCH_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("name", DATASETS)
def test_it_has_its_published_counts_and_classes(name):
    assert load(name).y.max() + 1 == CLASSES[name]


def test_mmorpg_has_401_known_negatives():
    assert np.bincount(load("mmorpg").y + 1).tolist() == [5613, 401, 298]


def test_each_digit_is_joined_to_its_nearest():
    graph = load("digits")
    distances, joined = cdist(graph.x, graph.x), graph.adjacency().toarray() > 0
    np.fill_diagonal(distances, np.inf)
    tenth = np.sort(distances, axis=1)[:, [9]]
    assert joined[distances < tenth].all()
    assert (distances <= np.maximum(tenth, tenth.T))[joined].all()


@pytest.fixture
def copied(tmp_path, monkeypatch):
    """Loads a dataset, then makes a copy of its files the data folder."""

    def copy(name):
        graph = load(name)
        for path in DATASETS[name].files:
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(data_folder() / path, tmp_path / path)
        monkeypatch.setenv("PUBENCH_DATA", str(tmp_path))
        return graph

    return copy


@pytest.mark.parametrize("name", ["citeseer", "pubmed", "actor", "texas", "tolokers"])
def test_the_graph_and_its_splits_read_as_in_pyg(name, copied, tmp_path):
    from torch_geometric import datasets

    graph = copied(name)
    if name == "actor":
        data = datasets.Actor(tmp_path / "Actor")[0]
    else:
        readers = {"texas": datasets.WebKB, "tolokers": datasets.HeterophilousGraphDataset}
        data = readers.get(name, datasets.Planetoid)(tmp_path, DATASETS[name].title)[0]
    assert graph.digest == Graph(data.x, data.edge_index, data.y).digest
    masks = np.array([data.train_mask, data.val_mask, data.test_mask]).reshape(3, len(data.x), -1)
    assert np.array_equal(graph.splits, masks.transpose(2, 0, 1))


@pytest.mark.parametrize("name", [name for name in DATASETS if DATASETS[name].sha256])
def test_the_stated_hashes_are_those_of_the_files(name):
    load(name)
    for path, sha256 in DATASETS[name].sha256.items():
        assert hashlib.sha256((data_folder() / path).read_bytes()).hexdigest() == sha256


@pytest.mark.parametrize("protocol", [2, 5])
def test_the_same_content_in_other_bytes_loads_and_other_content_does_not(copied, protocol):
    expected = copied("cora").digest
    path = data_folder() / "Cora/raw/ind.cora.allx"
    words = sparse.csr_matrix(unpickle_arrays(path.read_bytes()))
    path.write_bytes(pickle.dumps(words, protocol))
    assert load("cora").digest == expected
    words.data[0] = 2  # every count still holds
    path.write_bytes(pickle.dumps(words, protocol))
    with pytest.raises(UsageError, match="not the published ones"):
        load("cora")


def test_another_split_is_other_content(copied):
    copied("texas")
    *_, last_but_one, last = (data_folder() / path for path in DATASETS["texas"].files)
    shutil.copyfile(last_but_one, last)
    with pytest.raises(UsageError, match="not the published ones"):
        load("texas")


def test_a_subclass_may_change_the_graph():
    class Doubled(DATASETS["texas"]):
        def features(self, rows):
            return 2 * super().features(rows)

    assert (2 * load("texas").x == load_graph("doubled", Doubled(), None).x).all()


@pytest.mark.parametrize("name", [name for name in DATASETS if DATASETS[name].files])
def test_web_pages_saved_in_place_of_the_files_are_named(name, tmp_path, monkeypatch):
    monkeypatch.setenv("PUBENCH_DATA", str(tmp_path))
    for path in DATASETS[name].files:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text("<html>\n<p>Sign in to continue</p>\n")
    with pytest.raises(UsageError, match=f"Cannot read {name}") as error:
        load(name)
    assert str(tmp_path / path) in str(error.value)
