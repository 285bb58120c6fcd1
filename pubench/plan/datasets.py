"""Turning what a user gives as datasets (names, paths or objects) into graphs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pubench.core.dataset import Dataset
from pubench.core.errors import MissingData, UsageError
from pubench.core.graph import Graph
from pubench.core.registry import Entry, Registry
from pubench.core.specs import Spec, expand, format_spec, parse_specs
from pubench.data.loading import load_graph
from pubench.data.paths import path_dataset
from pubench.plan.fingerprint import fingerprint


@dataclass(frozen=True, eq=False)
class Source:
    """A dataset under the name that results give it. It is loaded on first use."""

    name: str
    origin: Dataset | Graph | MissingData
    entry: Entry | None = None

    @cached_property
    def graph(self) -> Graph:
        if isinstance(self.origin, MissingData):
            raise self.origin
        if isinstance(self.origin, Graph):
            return self.origin
        loader = self.entry or Entry("dataset", self.name, type(self.origin))
        return load_graph(self.name, self.origin, fingerprint(loader).digest)

    @cached_property
    def missing_data(self) -> str:
        """Why the files cannot be had, if so. Kept, so that a failed download is tried once."""
        try:
            _ = self.graph
        except MissingData as error:
            return str(error)
        return ""


def find_sources(registry: Registry, datasets: Any) -> list[Source]:
    """Resolve text, paths, `Graph` or PyG `Data` objects, a list of them, or objects by name."""
    if isinstance(datasets, Mapping):
        return [Source(str(name), _as_graph(data)) for name, data in datasets.items()]
    items = datasets if isinstance(datasets, list | tuple) else [datasets]
    sources: list[Source] = []
    for number, item in enumerate(items, 1):
        if isinstance(item, Source):
            sources.append(item)
        elif isinstance(item, Path):
            sources.append(Source(str(item), path_dataset(str(item), {})))
        elif isinstance(item, str | Spec):
            sources += [source for spec in parse_specs(item) for source in _named(registry, spec)]
        else:
            sources.append(Source(f"data{number if len(items) > 1 else ''}", _as_graph(item)))
    if not sources:
        raise UsageError("No dataset was given.")
    return list({source.name: source for source in sources}.values())


def _named(registry: Registry, spec: Spec) -> Iterator[Source]:
    # For a dataset, `label=` is an option like any other: a table's label column.
    for options in expand(spec.grid | ({"label": [spec.label]} if spec.label else {})):
        path = Path(spec.name)
        if not registry.datasets.named(spec.name) and (
            path.exists() or path.suffix or path.parent.name
        ):
            yield Source(format_spec(spec.name, options), path_dataset(spec.name, options))
        else:
            entry = registry.datasets[spec.name]
            dataset = entry.value.configure(entry.name, options)
            yield Source(format_spec(entry.name, dataset.changed_params), dataset, entry)


def _as_graph(data: Any) -> Graph:
    if isinstance(data, Graph):
        return data
    if not hasattr(data, "node_stores"):
        raise UsageError(
            f"A dataset is a name, a path, a Graph or a PyG Data, not {type(data).__name__}."
        )
    return Graph.from_pyg(data)
