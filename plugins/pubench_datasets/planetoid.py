"""The citation graphs of Sen et al. (2008), in the Planetoid files of Yang et al. (2016)."""

from pathlib import Path
from typing import ClassVar

import numpy as np
from scipy import sparse

from pubench import Dataset, Graph
from pubench_datasets.upstream import sha256_of, unpickle_arrays

URL = "https://github.com/kimiyoung/planetoid/raw/master/data"
PARTS = ("x", "tx", "allx", "y", "ty", "ally", "graph", "test.index")
VALIDATION_NODES = 500


def _files(title: str) -> dict[str, str]:
    names = (f"ind.{title.lower()}.{part}" for part in PARTS)
    return {f"{title}/raw/{name}": f"{URL}/{name}" for name in names}


class Planetoid(Dataset):
    """PyG's reader is not used, because it would run whatever the pickles ask for."""

    def load(self, root: Path) -> Graph:
        *pickles, index = (root / path for path in self.files)
        _, tx, allx, y, ty, ally, links = (unpickle_arrays(path.read_bytes()) for path in pickles)
        test = np.loadtxt(index, int)
        # CiteSeer's test nodes leave gaps. As in PyG, those have no features and are of class 0.
        nodes, listed = np.arange(test.max() + 1), np.r_[: len(ally), test]
        shape = (len(nodes), len(listed))
        place = sparse.csr_array((np.ones(len(listed)), (listed, range(len(listed)))), shape=shape)
        x, classes = place @ sparse.vstack([allx, tx]), place @ np.vstack([ally, ty])
        edges = [(paper, cited) for paper in links for cited in links[paper]]
        train = nodes < len(y)
        split = (train, ~train & (nodes < len(y) + VALIDATION_NODES), np.isin(nodes, test))
        return Graph(x, np.transpose(edges), classes.argmax(axis=1), splits=[split])


class Cora(Planetoid):
    """Citations among machine-learning papers on 7 topics, with bags of words."""

    title: ClassVar = "Cora"
    files: ClassVar = _files(title)
    sha256: ClassVar = sha256_of(files)
    counts: ClassVar = {"nodes": 2708, "edges": 5278, "features": 1433, "positives": 818}
    content_hash: ClassVar = "37b6f4ef1199c350c1b6284b91316c71"


class CiteSeer(Planetoid):
    """Citations among computer-science papers on 6 topics, with bags of words."""

    title: ClassVar = "CiteSeer"
    files: ClassVar = _files(title)
    sha256: ClassVar = sha256_of(files)
    counts: ClassVar = {"nodes": 3327, "edges": 4552, "features": 3703, "positives": 701}
    content_hash: ClassVar = "70c602672dbea67c23d7b9422687f9c3"


class PubMed(Planetoid):
    """Citations among papers on 3 kinds of diabetes, with TF-IDF features."""

    title: ClassVar = "PubMed"
    files: ClassVar = _files(title)
    sha256: ClassVar = sha256_of(files)
    counts: ClassVar = {"nodes": 19717, "edges": 44324, "features": 500, "positives": 7875}
    content_hash: ClassVar = "eb7186c0a77afe59e49eec1486bba630"
