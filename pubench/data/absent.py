"""A dataset that has a name and no data. Cells can be planned on it, and read "no data"."""

from pathlib import Path

from pubench.core.dataset import Dataset
from pubench.core.errors import MissingData
from pubench.core.graph import Graph


class Absent(Dataset):
    reason: str

    def load(self, root: Path) -> Graph:
        raise MissingData(self.reason)
