"""A dataset that has a name and no data. Cells can be planned on it, and read "no data"."""

from pathlib import Path

from pubench.data.dataset import Dataset
from pubench.data.graph import Graph
from pubench.errors import MissingData


class Absent(Dataset):
    reason: str

    def load(self, root: Path) -> Graph:
        raise MissingData(self.reason)
