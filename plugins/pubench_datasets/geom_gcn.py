"""Graphs whose neighbours mostly differ in class, in the text files of Pei et al. (2020).

PyG's classes for them insist on ten split files each, which no task here uses.
"""

from pathlib import Path
from typing import ClassVar

import numpy as np

from pubench import Dataset, Graph

URL = "https://raw.githubusercontent.com/graphdml-uiuc-jlu/geom-gcn/master/new_data"


def _files(folder: str, upstream: str) -> dict[str, str]:
    names = ("out1_node_feature_label.txt", "out1_graph_edges.txt")
    return {f"{folder}/raw/{name}": f"{URL}/{upstream}/{name}" for name in names}


class GeomGCN(Dataset):
    def load(self, root: Path) -> Graph:
        nodes, edges = (root / path for path in self.files)
        rows = [line.split("\t") for line in nodes.read_text("utf-8").splitlines()[1:]]
        rows.sort(key=lambda row: int(row[0]))
        x = self.features([np.array(row[1].split(","), int) for row in rows])
        return Graph(x, np.loadtxt(edges, int, skiprows=1).T, [int(row[2]) for row in rows])

    def features(self, rows: list[np.ndarray]) -> np.ndarray:
        return np.stack(rows)


class Texas(GeomGCN):
    """Links among the web pages of the University of Texas's computer-science department."""

    title: ClassVar = "Texas"
    files: ClassVar = _files("texas", "texas")
    counts: ClassVar = {"nodes": 183, "edges": 279, "features": 1703, "positives": 101}


class Wisconsin(GeomGCN):
    """Links among the web pages of the University of Wisconsin's computer-science department."""

    title: ClassVar = "Wisconsin"
    files: ClassVar = _files("wisconsin", "wisconsin")
    counts: ClassVar = {"nodes": 251, "edges": 450, "features": 1703, "positives": 118}


class Actor(GeomGCN):
    """Actors who appear on the same Wikipedia page, with keywords from their pages."""

    title: ClassVar = "Actor"
    files: ClassVar = _files("Actor", "film")
    counts: ClassVar = {"nodes": 7600, "edges": 26659, "features": 932, "positives": 1965}

    def features(self, rows: list[np.ndarray]) -> np.ndarray:
        """Here a row lists the keywords that are present."""
        x = np.zeros((len(rows), np.concatenate(rows).max() + 1), bool)
        for node, keywords in enumerate(rows):
            x[node, keywords] = True
        return x
