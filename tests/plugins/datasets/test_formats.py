"""Loaders on small files in the upstream formats."""

import gzip
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from pubench import Graph
from pubench_datasets.arxiv import Arxiv, split_by_year
from pubench_datasets.mmorpg import MMORPG
from pubench_datasets.npz import CoraML, Tolokers
from pubench_datasets.planetoid import PubMed
from pubench_datasets.upstream import unpickle_arrays
from pubench_datasets.wikics import WikiCS

NODES = 520  # Planetoid sets 500 nodes aside for validation
rng = np.random.default_rng(0)
X, Y = rng.random((NODES, 4)).round(3), rng.integers(3, size=NODES)
EDGES = rng.integers(NODES, size=(2, 900))
LINKS = [EDGES[1, EDGES[0] == node].tolist() for node in range(NODES)]
WIKICS_PARTS = ("train", "val", "stopping")
EXPECTED = Graph(X, EDGES, Y).digest


def paths_of(dataset, root):
    paths = [root / path for path in dataset.files]
    paths[0].parent.mkdir(parents=True)
    return paths


def test_wikics(tmp_path):
    (path,) = paths_of(WikiCS, tmp_path)
    masks = {f"{part}_masks": (rng.random((2, NODES)) < 0.2).tolist() for part in WIKICS_PARTS}
    content = {"features": X.tolist(), "labels": Y.tolist(), "links": LINKS}
    path.write_text(json.dumps(content | masks | {"test_mask": [True] * NODES}))
    graph = WikiCS().load(tmp_path)

    from torch_geometric import datasets

    reference = datasets.WikiCS(tmp_path / "WikiCS", is_undirected=True)[0]
    assert graph.digest == Graph(reference.x, reference.edge_index, reference.y).digest == EXPECTED
    second = (reference.train_mask[:, 1], reference.val_mask[:, 1], reference.test_mask)
    assert len(graph.splits) == 2 and np.array_equal(graph.splits[1], second)


def test_pubmed(tmp_path):
    *pickles, index = paths_of(PubMed, tmp_path)
    test = rng.permutation(np.arange(510, NODES))
    parts = [np.arange(5), test, np.arange(510)]
    contents = [sparse.csr_matrix(X[part]) for part in parts] + [np.eye(3)[Y[p]] for p in parts]
    for path, content in zip(pickles, [*contents, dict(enumerate(LINKS))], strict=True):
        path.write_bytes(pickle.dumps(content, protocol=2))
    np.savetxt(index, test, "%d")
    assert PubMed().load(tmp_path).digest == EXPECTED


def test_arxiv_loads_twice_in_silence_with_no_version_check(tmp_path):
    paths = paths_of(Arxiv, tmp_path)
    for path, table in zip(paths, [EDGES.T, X, Y, [900], [NODES], 2017 + Y], strict=True):
        np.savetxt(path, table, "%g", ",")
    script = (
        "import sys, pathlib; from pubench_datasets.arxiv import Arxiv\n"
        "for _ in range(2): print(Arxiv().load(pathlib.Path(sys.argv[1])).digest)\n"
        "print(sys.modules['ogb.version'].check_outdated, 'outdated' in sys.modules)"
    )
    command = [sys.executable, "-c", script, tmp_path]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == ([EXPECTED, EXPECTED, "None", "False"], "")
    assert set(paths[0].parent.iterdir()) == set(paths)


def test_arxiv_is_split_by_year_as_in_ogb(tmp_path):
    np.savetxt(paths_of(Arxiv, tmp_path)[-1], [1999, 2017, 2018, 2019, 2020], "%d")
    parts = [np.flatnonzero(mask).tolist() for mask in split_by_year(tmp_path)]
    assert parts == [[0, 1], [2], [3, 4]]


def write_mmorpg(root, *contents):
    for path, content in zip(paths_of(MMORPG, root), contents, strict=True):
        path.write_bytes(gzip.compress(pickle.dumps(content)))


def test_mmorpg_leaves_unchecked_players_unknown(tmp_path):
    write_mmorpg(tmp_path, X[:5], np.array([[0, 1], [1, 0], [3, 4]]), np.array([0, 1, 0]), [2, 4])
    expected = Graph(X[:5], [[0, 3], [1, 4]], [-1, 1, 0, -1, 0], positive=1)
    assert MMORPG().load(tmp_path).digest == expected.digest


@pytest.mark.parametrize("dataset", [PubMed, MMORPG, CoraML, Tolokers])
def test_a_pickle_that_calls_a_function_is_refused(tmp_path, dataset):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    content = pickle.dumps(MakesFolder())
    for path in paths_of(dataset, tmp_path):
        path.write_bytes(gzip.compress(content) if dataset is MMORPG else content)
    with pytest.raises((pickle.UnpicklingError, ValueError), match=r"mkdir|pickled"):
        dataset().load(tmp_path)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_arrays_unpickle_as_they_were(protocol):
    for array in (X, X.T, Y.astype(">i4"), Y > 0, list(Y)):
        assert np.array_equal(unpickle_arrays(pickle.dumps(array, protocol)), array)


def test_arrays_of_objects_and_matrices_with_stray_indices_are_refused():
    with pytest.raises(pickle.UnpicklingError, match="not an array of numbers"):
        unpickle_arrays(pickle.dumps(np.array([{}])))
    matrix = sparse.csr_matrix(X)
    matrix.indices[0] = 99
    with pytest.raises(ValueError, match="ind"):
        unpickle_arrays(pickle.dumps(matrix))
