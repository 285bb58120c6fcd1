"""Graphs that are published as one NumPy archive."""

from pathlib import Path
from typing import ClassVar

import numpy as np

from pubench import Dataset, Graph
from pubench_datasets.upstream import sha256_of

GRAPH2GAUSS = "https://github.com/abojchevski/graph2gauss/raw/master/data"
GNN_BENCHMARK = "https://github.com/shchur/gnn-benchmark/raw/master/data/npz"
HETEROPHILOUS = (
    "https://github.com/yandex-research/heterophilous-graphs"
    "/raw/a431395582e929d88271309716bea4fe24ce6318/data"
)


def _files(folder: str, url: str, name: str) -> dict[str, str]:
    return {f"{folder}/raw/{name}": f"{url}/{name}"}


class SparseArchive(Dataset):
    """The format of Bojchevski and Günnemann (2018). PyG's reader makes the features binary."""

    def load(self, root: Path) -> Graph:
        from torch_geometric.io import read_npz

        (path,) = self.files
        return Graph.from_pyg(read_npz(str(root / path)))


class CoraML(SparseArchive):
    """Citations among machine-learning papers, extracted afresh from the full Cora corpus."""

    title: ClassVar = "Cora-ML"
    files: ClassVar = _files("cora_ml", GRAPH2GAUSS, "cora_ml.npz")
    counts: ClassVar = {"nodes": 2995, "edges": 8158, "features": 2879, "positives": 857}
    content_hash: ClassVar = "b6702774a2f3b105b87a569d070b81f0"


class Photo(SparseArchive):
    """Amazon photo products that are bought together, with the words of their reviews."""

    title: ClassVar = "Photo"
    files: ClassVar = _files("Photo", GNN_BENCHMARK, "amazon_electronics_photo.npz")
    counts: ClassVar = {"nodes": 7650, "edges": 119081, "features": 745, "positives": 1941}
    content_hash: ClassVar = "b56c4866bfb95a8293f35f7d17c4c5f7"


class CS(SparseArchive):
    """Co-authorship among computer scientists, with their papers' keywords."""

    title: ClassVar = "CS"
    files: ClassVar = _files("CS", GNN_BENCHMARK, "ms_academic_cs.npz")
    counts: ClassVar = {"nodes": 18333, "edges": 81894, "features": 6805, "positives": 4136}
    content_hash: ClassVar = "54c2d84610cfbd19a95bc146c5268ac0"


class Tolokers(Dataset):
    """Crowd workers who shared a task; the banned ones are positive."""

    title: ClassVar = "Tolokers"
    files: ClassVar = _files("tolokers", HETEROPHILOUS, "tolokers.npz")
    sha256: ClassVar = sha256_of(files)
    counts: ClassVar = {"nodes": 11758, "edges": 519000, "features": 10, "positives": 2566}
    content_hash: ClassVar = "1e6b9bb47d8b7a715a69af500b4422e0"

    def load(self, root: Path) -> Graph:
        (path,) = self.files
        with np.load(root / path) as stored:
            x, edges, y = stored["node_features"], stored["edges"].T, stored["node_labels"]
            masks = [stored[f"{part}_masks"] for part in ("train", "val", "test")]
        return Graph(x, edges, y, splits=zip(*masks, strict=True))
