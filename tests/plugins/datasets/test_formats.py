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
from pubench_datasets.arxiv import Arxiv
from pubench_datasets.mmorpg import MMORPG
from pubench_datasets.planetoid import PubMed
from pubench_datasets.wikics import WikiCS

NODES = 520  # PyG's Planetoid reader sets 500 nodes aside for validation
rng = np.random.default_rng(0)
X, Y = rng.random((NODES, 4)).round(3), rng.integers(3, size=NODES)
EDGES = rng.integers(NODES, size=(2, 900))
LINKS = [EDGES[1, EDGES[0] == node].tolist() for node in range(NODES)]
EXPECTED = Graph(X, EDGES, Y).digest


def paths_of(dataset, root):
    paths = [root / path for path in dataset.files]
    paths[0].parent.mkdir(parents=True)
    return paths


def test_wikics(tmp_path):
    (path,) = paths_of(WikiCS, tmp_path)
    masks = {name: [[True] * NODES] for name in ("train_masks", "val_masks", "stopping_masks")}
    content = {"features": X.tolist(), "labels": Y.tolist(), "links": LINKS}
    path.write_text(json.dumps(content | masks | {"test_mask": [True] * NODES}))
    assert WikiCS().load(tmp_path).digest == EXPECTED

    from torch_geometric import datasets

    reference = datasets.WikiCS(tmp_path / "WikiCS", is_undirected=True)[0]
    assert Graph.from_pyg(reference).digest == EXPECTED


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
    for path, table in zip(paths, [EDGES.T, X, Y, [900], [NODES]], strict=True):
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


def write_mmorpg(root, *contents):
    for path, content in zip(paths_of(MMORPG, root), contents, strict=True):
        path.write_bytes(gzip.compress(pickle.dumps(content)))


def test_mmorpg_leaves_unchecked_players_unknown(tmp_path):
    write_mmorpg(tmp_path, X[:5], np.array([[0, 1], [1, 0], [3, 4]]), np.array([0, 1, 0]), [2, 4])
    expected = Graph(X[:5], [[0, 3], [1, 4]], [-1, 1, 0, -1, 0], positive=1)
    assert MMORPG().load(tmp_path).digest == expected.digest


def test_mmorpg_refuses_a_pickle_that_calls_a_function(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    write_mmorpg(tmp_path, MakesFolder(), [], [], [])
    with pytest.raises(pickle.UnpicklingError, match="mkdir"):
        MMORPG().load(tmp_path)
    assert not (tmp_path / "made").exists()
