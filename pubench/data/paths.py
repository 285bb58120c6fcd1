"""Datasets that users name by a path."""

import logging
import multiprocessing
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from pubench.core.dataset import Dataset
from pubench.core.edges import Edges
from pubench.core.errors import UsageError
from pubench.core.graph import Graph
from pubench.core.pyg import MASKS, splits_of
from pubench.inputs.notes import Notes
from pubench.inputs.options import LabeledOptions, as_keywords, options_as_keywords

STEMS = {"nodes": ("nodes",), "edges": ("edges",), "labels": ("labels", "truth")}
GRAPH_FORMATS = {".graphml", ".gexf", ".gml", ".net", ".mtx", ".adjlist"}
ARRAYS = {"x", "y", "edge_index", "edge_weight", *MASKS}


def path_dataset(path: str, options: dict[str, Any]) -> Dataset:
    """The dataset at a path, with the options that were given in brackets."""
    location = Path(path).expanduser().absolute()
    if not location.exists():
        raise UsageError(f"The dataset {path} does not exist.")
    if location.suffix.lower() == ".npz":
        return Arrays.configure(path, {**options, "path": location})
    folder = location if location.is_dir() else location.parent
    files: dict[str, Path | None] = {
        role: _resolve(options[role], folder) for role in STEMS if role in options
    }
    if location.is_dir():
        files |= {role: _find(location, role) for role in STEMS.keys() - files.keys()}
        if not (files["nodes"] or files["edges"]):
            raise UsageError(
                f"The folder {path} has no table called nodes or edges. Name them, as in "
                f"'{path}[nodes=people.csv,edges=links.csv]'."
            )
    else:
        is_graph = "nodes" in files or not GRAPH_FORMATS.isdisjoint(location.suffixes)
        files.setdefault("edges" if is_graph else "nodes", location)
    return Tables(options=LabeledOptions.configure(path, options | files))


def _resolve(name: str, folder: Path) -> Path:
    """A file that an option names, beside the dataset or else from the working directory."""
    path = Path(name).expanduser()
    return folder / path if (folder / path).exists() else path.absolute()


def _find(folder: Path, role: str) -> Path | None:
    found = sorted(
        file for file in folder.iterdir() if file.name.lower().split(".")[0] in STEMS[role]
    )
    if len(found) > 1:
        names = " and ".join(file.name for file in found)
        raise UsageError(f"{folder} holds {names}. Choose one with {role}=FILE in brackets.")
    return found[0] if found else None


def _warn(line: str) -> None:
    if multiprocessing.parent_process() is None:  # workers read the same files again
        logging.getLogger("pubench").warning(line)


class Tables(Dataset):
    """Tables of nodes and edges, as `pubench rank` reads them, with a column of labels."""

    options: LabeledOptions

    def load(self, root: Path) -> Graph:
        from pubench.inputs.reading import read_dataset

        notes = Notes()
        with options_as_keywords():
            graph = read_dataset(self.options, notes)
        for line in notes.column_lines() + notes.warnings:
            _warn(as_keywords(line))
        return graph


class Arrays(Dataset):
    """An .npz file with the arrays `x` and `y`, and perhaps edges, their weights and masks."""

    path: Path

    def load(self, root: Path) -> Graph:
        arrays = self._read()
        try:
            edges = Edges(arrays.get("edge_index"), directed=None, weight=arrays.get("edge_weight"))
            splits = splits_of(arrays, arrays["y"].size)
            return Graph(arrays["x"], edges, arrays["y"], splits=splits)
        except UsageError as error:
            raise UsageError(f"{self.path}: {error}") from None

    def _read(self) -> dict[str, np.ndarray]:
        if not zipfile.is_zipfile(self.path):
            raise UsageError(f"{self.path} is not an .npz file. Write it with numpy.savez.")
        try:
            with np.load(self.path, allow_pickle=False) as file:
                names = set(file.files)
                arrays = {name: file[name] for name in names & ARRAYS}
        except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise UsageError(
                f"Cannot read {self.path}: {error}. It must hold plain arrays of numbers; "
                "objects, such as sparse matrices, are never unpickled."
            ) from None
        # Edges under another name would otherwise be lost without a word.
        unused = sorted(names - ARRAYS)
        misnamed = [name for name in unused if self._may_be_edges(name)]
        if not {"x", "y"} <= names or (misnamed and "edge_index" not in names):
            raise UsageError(
                f"{self.path} must hold the arrays x, y and, if there are edges, edge_index. "
                f"It holds: {', '.join(sorted(names)) or 'nothing'}."
            )
        if unused:
            _warn(f"{self.path}: these arrays are not used: {', '.join(unused)}")
        return arrays

    def _may_be_edges(self, name: str) -> bool:
        if name.lower().startswith(("edge", "adj", "link", "src", "source", "indptr")):
            return True
        with suppress(ValueError), np.load(self.path, allow_pickle=False) as file:
            shape, kind = file[name].shape, file[name].dtype.kind
            return len(shape) == 2 and (shape[0] == shape[1] or (2 in shape and kind in "iu"))
        return False
