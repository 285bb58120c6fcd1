"""The checks of a dataset. Each takes an instance, loads it uncached, and raises on a fault."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from pubench.core.dataset import Dataset
from pubench.core.errors import MissingData, UsageError
from pubench.core.graph import Graph
from pubench.core.registry import current
from pubench.data.loading import data_folder, load_graph, with_chosen_positive
from pubench.testing.cases import ContractError


def check_valid_graph(dataset: Dataset) -> None:
    """It gives a labeled graph that matches its `counts`, and that a task can split."""
    graph, refusals = _load(dataset), []
    for task in (tasks := list(current().tasks.working())):
        try:
            task.value().split(graph, 0)
        except UsageError as error:
            refusals.append(f"{task.name}: {error}")
    if len(refusals) == len(tasks):
        raise ContractError(f"no task can split it. {' '.join(refusals)}")


def check_same_graph_twice(dataset: Dataset) -> None:
    """Two loads give the same graph. Nothing seeds the global generators before a load."""
    if _load(dataset).digest != _load(dataset).digest:
        raise ContractError("two loads gave different graphs. Give each generator a fixed seed")


def check_declared_files(dataset: Dataset) -> None:
    """It loads from a folder that holds only its `files`, and writes nothing there."""
    expected = _load(dataset).digest
    with TemporaryDirectory() as folder:
        root = Path(folder)
        for name in dataset.files:
            if not Path(name).is_absolute():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(data_folder() / name, root / name)
        before = _stamps(root)
        try:
            graph = dataset.load(root)
        except OSError as error:
            raise ContractError(f"it needs more than its declared files: {error}") from error
        if written := sorted({name for name, _ in before ^ _stamps(root)}):
            raise ContractError(f"it writes to the data folder: {', '.join(written)}")
    if with_chosen_positive(graph, dataset).digest != expected:
        raise ContractError("it gives another graph from a copy of its declared files")


DATASET_CHECKS = (check_valid_graph, check_same_graph_twice, check_declared_files)


def _load(dataset: Dataset) -> Graph:
    try:
        return load_graph(dataset.title or type(dataset).__name__, dataset, code=None)
    except MissingData:
        raise
    except UsageError as error:
        raise ContractError(str(error)) from error


def _stamps(root: Path) -> set[tuple[str, int]]:
    """Each path under `root` and, for a file, when it last changed."""
    return {
        (str(path.relative_to(root)), path.stat().st_mtime_ns if path.is_file() else 0)
        for path in root.rglob("*")
    }
