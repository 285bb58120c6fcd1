"""From a `Dataset` to its checked graph, through a cache that needs only NumPy to read."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy import sparse

from pubench.core.dataset import Dataset
from pubench.core.errors import MissingData, UsageError
from pubench.core.files import WriteError, atomic_write
from pubench.core.graph import Graph
from pubench.data.folders import cache_folder, data_folder

CACHE_FORMAT = 1


def load_graph(name: str, dataset: Dataset, code: str | None) -> Graph:
    """Fetch, read and check a dataset. `code` is a hash of its loader, or None for no cache."""
    root = data_folder()
    paths = [root / path for path in dataset.files]
    if not all(path.is_file() for path in paths):
        from pubench.data.download import fetch  # urllib is slow to import

        fetch(name, dataset.files, root)
    if code is None or not (paths or dataset.self_contained):
        return _load(name, dataset, root, paths)
    entry = _cache_entry(dataset, code, paths)
    with suppress(Exception):  # whatever is wrong with an entry, the cure is to make it again
        return _read(entry)
    graph = _load(name, dataset, root, paths)
    with suppress(WriteError):
        _write(entry, graph)
    return graph


def graph_counts(graph: Graph) -> dict[str, int]:
    """The figures that `Dataset.counts` may state."""
    return {
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "features": graph.num_features,
        "positives": int(np.count_nonzero(graph.labels() == graph.positive)),
    }


def _load(name: str, dataset: Dataset, root: Path, paths: list[Path]) -> Graph:
    try:
        graph = dataset.load(root)
    except (MissingData, MemoryError):
        raise
    except Exception as error:  # each reader fails in its own way on a damaged file
        reason = error if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        raise _unusable(f"Cannot read {name}: {reason}", paths) from error
    if not isinstance(graph, Graph) or graph.y is None:
        raise UsageError(f"The load method of {name} must return a pubench.Graph with labels (y).")
    found = graph_counts(graph)
    for what, expected in dataset.counts.items():
        if found.get(what) != expected:
            problem = f"{name} should have {expected} {what}, but has {found.get(what)}"
            raise _unusable(problem, paths)
    return graph if dataset.positive is None else graph.with_positive(dataset.positive)


def _unusable(problem: str, paths: list[Path]) -> UsageError:
    advice = " Replace the damaged file, or delete it and fetch it again. The files are:"
    listing = "".join(f"\n  {path}" for path in paths)
    return UsageError(f"{problem.rstrip('.')}.{advice + listing if paths else ''}")


def _cache_entry(dataset: Dataset, code: str, paths: list[Path]) -> Path:
    loader = type(dataset)
    stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    key = (CACHE_FORMAT, code, loader.__module__, loader.__qualname__, dataset.params, stamps)
    return cache_folder() / "graphs" / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.npz"


def _read(entry: Path) -> Graph:
    with entry.open("rb") as file, np.load(file) as stored:
        if "x" in stored:
            x = stored["x"]
        else:
            parts = (stored["data"], stored["indices"], stored["indptr"])
            x = sparse.csr_array(parts, shape=stored["shape"])
        return Graph(x, stored["edges"], stored["y"], int(stored["positive"]))


def _write(entry: Path, graph: Graph) -> None:
    x, (source, target) = graph.features, graph.edge_index
    arrays: dict = {"edges": graph.edge_index[:, source < target]}
    if isinstance(x, np.ndarray):
        arrays["x"] = x
    else:
        arrays |= {"data": x.data, "indices": x.indices, "indptr": x.indptr, "shape": x.shape}
    with atomic_write(entry) as file:
        np.savez(file, y=graph.labels(), positive=np.array(graph.positive), **arrays)
