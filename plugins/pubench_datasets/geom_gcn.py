"""Graphs whose neighbours mostly differ in class, in the text files of Pei et al. (2020)."""

from pathlib import Path
from typing import ClassVar

import numpy as np

from pubench import Dataset, Graph
from pubench_datasets.upstream import sha256_of

URL = "https://raw.githubusercontent.com/graphdml-uiuc-jlu/geom-gcn/master"


def _files(folder: str, upstream: str) -> dict[str, str]:
    tables = [f"new_data/{upstream}/out1_{t}.txt" for t in ("node_feature_label", "graph_edges")]
    splits = [f"splits/{upstream}_split_0.6_0.2_{number}.npz" for number in range(10)]
    return {f"{folder}/raw/{Path(file).name}": f"{URL}/{file}" for file in tables + splits}


def _read_split(path: Path) -> list[np.ndarray]:
    with np.load(path) as masks:
        return [masks[f"{part}_mask"] for part in ("train", "val", "test")]


class GeomGCN(Dataset):
    def load(self, root: Path) -> Graph:
        nodes, edges, *splits = (root / path for path in self.files)
        rows = [line.split("\t") for line in nodes.read_text("utf-8").splitlines()[1:]]
        rows.sort(key=lambda row: int(row[0]))
        x = self.features([np.array(row[1].split(","), int) for row in rows])
        y = [int(row[2]) for row in rows]
        return Graph(x, np.loadtxt(edges, int, skiprows=1).T, y, splits=map(_read_split, splits))

    def features(self, rows: list[np.ndarray]) -> np.ndarray:
        return np.stack(rows)


class Texas(GeomGCN):
    """Links among the web pages of the University of Texas's computer-science department."""

    title: ClassVar = "Texas"
    files: ClassVar = _files("texas", "texas")
    sha256: ClassVar = sha256_of(files)
    counts: ClassVar = {"nodes": 183, "edges": 279, "features": 1703, "positives": 101}
    content_hash: ClassVar = "85df3b83d77392521c26e9d453f3bbc3"


class Wisconsin(GeomGCN):
    """Links among the web pages of the University of Wisconsin's computer-science department."""

    title: ClassVar = "Wisconsin"
    files: ClassVar = _files("wisconsin", "wisconsin")
    sha256: ClassVar = sha256_of(files)
    counts: ClassVar = {"nodes": 251, "edges": 450, "features": 1703, "positives": 118}
    content_hash: ClassVar = "783d8f1fbc228e47adc2c4896b43ba85"


class Actor(GeomGCN):
    """Actors who appear on the same Wikipedia page, with keywords from their pages."""

    title: ClassVar = "Actor"
    files: ClassVar = _files("Actor", "film")
    sha256: ClassVar = sha256_of(files)
    counts: ClassVar = {"nodes": 7600, "edges": 26659, "features": 932, "positives": 1965}
    content_hash: ClassVar = "1496f7565d392f69d275f76909580443"

    def features(self, rows: list[np.ndarray]) -> np.ndarray:
        """Here a row lists the keywords that are present."""
        x = np.zeros((len(rows), np.concatenate(rows).max() + 1), bool)
        for node, keywords in enumerate(rows):
            x[node, keywords] = True
        return x
