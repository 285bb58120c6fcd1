"""ogbn-arxiv, from the Open Graph Benchmark of Hu et al. (2020).

Only ogb's raw reader is used. Its dataset classes prompt on standard input, delete folders that
they find incomplete, and cannot reload their own cache on a recent torch.
"""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import ClassVar

import numpy as np

from pubench import Dataset, Graph

FOLDER = "ogbn_arxiv/raw"
URL = "http://snap.stanford.edu/ogb/data/nodeproppred/arxiv.zip"
PARTS = ("edge", "node-feat", "node-label", "num-edge-list", "num-node-list", "node_year")
VALIDATION_YEAR = 2018  # OGB trains on the years before it, and tests on those after


class Arxiv(Dataset):
    """Citations among arXiv's computer-science papers in 40 areas, with mean word embeddings."""

    title: ClassVar = "ogbn-arxiv"
    files: ClassVar = {f"{FOLDER}/{p}.csv.gz": f"{URL}#arxiv/raw/{p}.csv.gz" for p in PARTS}
    counts: ClassVar = {"nodes": 169343, "features": 128, "positives": 27321}

    def load(self, root: Path) -> Graph:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):  # ogb is talkative
            (graph,) = _ogb_readers().read_csv_graph_raw(str(root / FOLDER))
        y = np.loadtxt(root / FOLDER / "node-label.csv.gz", int)
        return Graph(graph["node_feat"], graph["edge_index"], y, splits=[split_by_year(root)])


def split_by_year(root: Path) -> list[np.ndarray]:
    year = np.loadtxt(root / FOLDER / "node_year.csv.gz", int)
    return [year < VALIDATION_YEAR, year == VALIDATION_YEAR, year > VALIDATION_YEAR]


def _ogb_readers() -> ModuleType:
    """At import, ogb asks PyPI for its newest version, unless `outdated` cannot be imported."""
    imported = sys.modules.get("outdated")
    sys.modules["outdated"] = None  # type: ignore[assignment]
    try:
        return import_module("ogb.io.read_graph_raw")
    finally:
        del sys.modules["outdated"]
        if imported:
            sys.modules["outdated"] = imported
