"""From a `Dataset` to its checked graph, through a cache that needs only NumPy to read."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from pubench.core.dataset import Dataset
from pubench.core.errors import MissingData, UsageError
from pubench.core.files import WriteError, atomic_write
from pubench.core.graph import Graph

CACHE_FORMAT = 2


def data_folder() -> Path:
    """The datasets' own files: `PUBENCH_DATA`, which may be read-only, or the cache's `data`."""
    return _from_environment("PUBENCH_DATA") or cache_folder() / "data"


def cache_folder() -> Path:
    """Files that can be made again: `PUBENCH_CACHE`, or the user's cache directory."""
    return _from_environment("PUBENCH_CACHE") or user_cache_path("pubench", appauthor=False)


def _from_environment(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None


def load_graph(name: str, dataset: Dataset, code: str | None) -> Graph:
    """Fetch, read and check a dataset. `code` is a hash of its loader, or None for no cache."""
    root = data_folder()
    entry = _cache_entry(dataset, code, root)
    if (graph := _recall(entry)) is not None:
        return with_chosen_positive(graph, dataset)
    if absent := _absent(dataset, root):
        from pubench.data.download import downloading  # urllib is slow to import

        with downloading(name, dataset, root, absent) as trial:
            graph = _read_and_check(name, dataset, trial)
        entry = _cache_entry(dataset, code, root)
    else:
        try:
            graph = _read_and_check(name, dataset, root)
        except MissingData:
            raise
        except UsageError as error:
            raise _with_advice(error, [root / path for path in dataset.files]) from error
    if entry is not None:
        with suppress(WriteError), atomic_write(entry) as file:
            np.savez(file, allow_pickle=False, **graph.to_arrays())
    return with_chosen_positive(graph, dataset)


def with_chosen_positive(graph: Graph, dataset: Dataset) -> Graph:
    return graph if dataset.positive is None else graph.with_positive(dataset.positive_classes)


def graph_counts(graph: Graph) -> dict[str, int]:
    """The figures that `Dataset.counts` may state."""
    return {
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "features": graph.num_features,
        "positives": int(graph.positive_mask().sum()),
    }


def content_hash(graph: Graph) -> str:
    """The value that `Dataset.content_hash` may state."""
    digests = [graph.digest, *(split.digest for split in graph.splits)]
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()[:32]


def _absent(dataset: Dataset, root: Path) -> list[str]:
    # Path.is_file would raise in a folder that may not be entered.
    return [path for path in dataset.files if not os.path.isfile(root / path)]  # noqa: PTH113


def _read_and_check(name: str, dataset: Dataset, root: Path) -> Graph:
    try:
        graph = dataset.load(root)
    except (MissingData, MemoryError):
        raise
    except Exception as error:  # each reader fails in its own way on a damaged file
        reason = error if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        raise UsageError(f"Cannot read {name}: {reason}") from error
    if not isinstance(graph, Graph) or graph.y is None:
        raise UsageError(f"The load method of {name} must return a pubench.Graph with labels (y).")
    found = graph_counts(graph)
    for what, count in dataset.counts.items():
        if found.get(what) != count:
            raise UsageError(f"{name} should have {count} {what}, but has {found.get(what)}")
    expected = vars(type(dataset)).get("content_hash")  # a subclass may well change the graph
    if expected and (actual := content_hash(graph)) != expected:
        raise UsageError(
            f"The features, edges, labels or splits of {name} are not the published ones: "
            f"their content hash is {actual}, not {expected}"
        )
    return graph


def _with_advice(error: UsageError, paths: list[Path]) -> UsageError:
    problem = f"{str(error).rstrip('.')}."
    if not paths:
        return UsageError(problem)
    advice = "Replace the damaged file, or delete it and fetch it again. The files are:"
    return UsageError("\n  ".join([f"{problem} {advice}", *map(str, paths)]))


def _cache_entry(dataset: Dataset, code: str | None, root: Path) -> Path | None:
    if code is None or not (dataset.files or dataset.self_contained) or _absent(dataset, root):
        return None
    loader, paths = type(dataset), [root / path for path in dataset.files]
    stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    key = (CACHE_FORMAT, code, loader.__module__, loader.__qualname__, dataset.params, stamps)
    return cache_folder() / "graphs" / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.npz"


def _recall(entry: Path | None) -> Graph | None:
    # Whatever is wrong with an entry, the cure is to make it again.
    if entry is not None:
        with suppress(Exception), entry.open("rb") as file, np.load(file) as stored:
            return Graph.from_arrays(stored)
    return None
