"""Datasets that users name by a path."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from pubench.data.dataset import Dataset
from pubench.data.graph import Graph
from pubench.errors import UsageError


def path_dataset(path: str, options: dict[str, Any]) -> Dataset:
    """The dataset at a path, with the options that were given in brackets."""
    location = Path(path).expanduser().absolute()
    if not location.exists():
        raise UsageError(f"The dataset {path} does not exist.")
    return Arrays.configure(path, {**options, "path": location})


class Arrays(Dataset):
    """An .npz file with the arrays `x`, `y` and, if there are edges, `edge_index`."""

    path: Path

    def load(self, root: Path) -> Graph:
        arrays = self._read()
        try:
            return Graph(arrays["x"], arrays.get("edge_index"), arrays["y"], self.positive)
        except UsageError as error:
            raise UsageError(f"{self.path}: {error}") from None

    def _read(self) -> dict[str, np.ndarray]:
        if not zipfile.is_zipfile(self.path):
            raise UsageError(f"{self.path} is not an .npz file. Write it with numpy.savez.")
        try:
            with np.load(self.path, allow_pickle=False) as file:
                names = set(file.files)
                arrays = {name: file[name] for name in names & {"x", "y", "edge_index"}}
        except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise UsageError(
                f"Cannot read {self.path}: {error}. It must hold plain arrays of numbers; "
                "objects, such as sparse matrices, are never unpickled."
            ) from None
        # Edges under another name would otherwise be lost without a word.
        misnamed = [name for name in names if name.lower().startswith(("edge", "adj"))]
        if not {"x", "y"} <= names or (misnamed and "edge_index" not in names):
            raise UsageError(
                f"{self.path} must hold the arrays x, y and, if there are edges, edge_index. "
                f"It holds: {', '.join(sorted(names)) or 'nothing'}."
            )
        return arrays
