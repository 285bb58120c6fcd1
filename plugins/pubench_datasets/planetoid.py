"""The citation graphs of Sen et al. (2008), in the Planetoid files of Yang et al. (2016)."""

from pathlib import Path
from typing import ClassVar

from pubench import Dataset, Graph

URL = "https://github.com/kimiyoung/planetoid/raw/master/data"
PARTS = ("x", "tx", "allx", "y", "ty", "ally", "graph", "test.index")


def _files(title: str) -> dict[str, str]:
    names = (f"ind.{title.lower()}.{part}" for part in PARTS)
    return {f"{title}/raw/{name}": f"{URL}/{name}" for name in names}


class Planetoid(Dataset):
    def load(self, root: Path) -> Graph:
        from torch_geometric.io import read_planetoid_data

        return Graph.from_pyg(read_planetoid_data(str(root / self.title / "raw"), self.title))


class Cora(Planetoid):
    """Citations among machine-learning papers on 7 topics, with bags of words."""

    title: ClassVar = "Cora"
    files: ClassVar = _files(title)
    counts: ClassVar = {"nodes": 2708, "edges": 5278, "features": 1433, "positives": 818}


class CiteSeer(Planetoid):
    """Citations among computer-science papers on 6 topics, with bags of words."""

    title: ClassVar = "CiteSeer"
    files: ClassVar = _files(title)
    counts: ClassVar = {"nodes": 3327, "edges": 4552, "features": 3703, "positives": 701}


class PubMed(Planetoid):
    """Citations among papers on 3 kinds of diabetes, with TF-IDF features."""

    title: ClassVar = "PubMed"
    files: ClassVar = _files(title)
    counts: ClassVar = {"nodes": 19717, "edges": 44324, "features": 500}
