"""Wiki-CS, from Mernyei and Cangea (2020)."""

import json
from pathlib import Path
from typing import ClassVar

import numpy as np

from pubench import Dataset, Graph

PATH = "WikiCS/raw/data.json"
URL = "https://github.com/pmernyei/wiki-cs-dataset/raw/master/dataset/data.json"


class WikiCS(Dataset):
    """Links among Wikipedia's computer-science articles, with mean word embeddings."""

    title: ClassVar = "WikiCS"
    files: ClassVar = {PATH: URL}
    counts: ClassVar = {"nodes": 11701, "edges": 215603, "features": 300, "positives": 2679}

    def load(self, root: Path) -> Graph:
        data = json.loads((root / PATH).read_bytes())
        edges = [(page, linked) for page, links in enumerate(data["links"]) for linked in links]
        pairs = zip(data["train_masks"], data["val_masks"], strict=True)
        splits = [(train, validation, data["test_mask"]) for train, validation in pairs]
        return Graph(data["features"], np.transpose(edges), data["labels"], splits=splits)
