"""The built-in datasets on their real files, where the data folder has them."""

import shutil
from pkgutil import resolve_name

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pubench import Graph, UsageError
from pubench.data.folders import data_folder
from pubench.data.loading import load_graph
from pubench_datasets import pubench_datasets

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


@pytest.mark.parametrize("name", ["actor", "texas"])
def test_the_text_files_read_as_in_pyg(name, tmp_path):
    from torch_geometric.datasets import Actor, WebKB

    graph, prefix = load(name), "film" if name == "actor" else name
    (raw := tmp_path / name / "raw").mkdir(parents=True)
    for path in DATASETS[name].files:
        shutil.copy(data_folder() / path, raw)
    for split in range(10):
        masks = dict.fromkeys(["train_mask", "val_mask", "test_mask"], np.ones(graph.num_nodes))
        np.savez(raw / f"{prefix}_split_0.6_0.2_{split}.npz", **masks)
    reference = Actor(raw.parent) if name == "actor" else WebKB(tmp_path, name)
    assert graph.digest == Graph.from_pyg(reference[0]).digest


@pytest.mark.parametrize("name", [name for name in DATASETS if DATASETS[name].files])
def test_web_pages_saved_in_place_of_the_files_are_named(name, tmp_path, monkeypatch):
    monkeypatch.setenv("PUBENCH_DATA", str(tmp_path))
    for path in DATASETS[name].files:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text("<html>\n<p>Sign in to continue</p>\n")
    with pytest.raises(UsageError, match=f"Cannot read {name}") as error:
        load(name)
    assert str(tmp_path / path) in str(error.value)
