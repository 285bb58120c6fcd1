"""The Python twins of `pubench run`, `pubench list` and `pubench fetch`."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pubench.core.errors import unknown
from pubench.core.registry import Catalog, Registry, name_key, summary_of
from pubench.data.loading import graph_counts
from pubench.plan.planner import PlannedCell, plan
from pubench.plan.sources import find_sources
from pubench.plan.specs import split_values
from pubench.reporting.formats import flatten, render, summaries
from pubench.results.cell import Cell
from pubench.runner.execute import execute
from pubench.runner.options import Options
from pubench.tasks import TASKS

if TYPE_CHECKING:
    from pandas import DataFrame

    from pubench.core.graph import Graph

DEFAULT_METHODS = {"pu": "grab,nre", "ssl": "pssl,gcn-knn"}
DEFAULT_DATASET = "digits"
Plugins = Iterable[str | Path]


@dataclass(frozen=True)
class Benchmark:
    """The cells of one `run`, and how they are to be shown."""

    cells: list[Cell]
    metrics: list[str] | None
    baseline: str | None

    def render(self, style: str = "table") -> str:
        return render(self.cells, style, self.metrics, self.baseline)


def run(methods: Any = None, datasets: Any = None, **options: Any) -> DataFrame:
    """Run methods on datasets, and return one row a table cell.

    The options are those of `pubench run`, such as `seeds=3`, `label_rate=[0.5, 0.2]`, `tune=True`
    and `plugins=["mine.py"]`. A dataset may be a name, a path, a `Graph` or a PyG `Data`; a dict
    gives several objects their names. A failed run does not raise: see the `status` column.
    """
    from pandas import DataFrame

    done = benchmark(methods, datasets, **options)
    return DataFrame(flatten(row, done.metrics) for row in summaries(done.cells, done.baseline))


def benchmark(
    methods: str | Iterable[str] | None = None,
    datasets: Any = None,
    *,
    task: str | None = None,
    metrics: str | Iterable[str] | None = None,
    baseline: str | None = None,
    seed: int | None = None,
    plugins: Plugins = (),
    **request: Any,
) -> Benchmark:
    """`run`, with the cells as objects."""
    settings = {name for each in TASKS.values() for name in each.model_fields}
    own = inspect.signature(benchmark).parameters.keys() - {"request"}
    known = {*own, *Options.model_fields, *settings, "seeds", "tune"}
    for name in request.keys() - known:
        raise unknown("option", name, known)
    if seed is not None:
        request["seeds"] = [seed]
    how = {name: request.pop(name) for name in Options.model_fields if name in request}
    options, registry = Options.configure("run", how), Registry(plugins)
    if methods is None:
        methods = DEFAULT_METHODS.get(str(task).lower(), DEFAULT_METHODS["pu"])
    datasets = DEFAULT_DATASET if datasets is None else datasets
    cells = plan(registry, methods, datasets, task=task, **request)
    metrics = None if metrics is None else _metrics(metrics, cells[0].task.name)
    baseline = baseline and _row_named(str(baseline), cells)
    return Benchmark(execute(cells, options), metrics, baseline)


def load_dataset(name: str | Path, plugins: Plugins = ()) -> Graph:
    """The graph of one dataset, with its labels."""
    return find_sources(Registry(plugins), name)[0].graph


def fetch(datasets: str | Sequence[str], plugins: Plugins = ()) -> DataFrame:
    """Download and check datasets, for use offline. Returns their sizes."""
    from pandas import DataFrame

    sources = find_sources(Registry(plugins), datasets)
    return DataFrame({"dataset": source.name, **graph_counts(source.graph)} for source in sources)


def available(kind: str = "methods", plugins: Plugins = ()) -> DataFrame:
    """The `methods`, `datasets` or `experiments` that plugins offer."""
    from pandas import DataFrame

    return DataFrame(describe(Registry(plugins), kind))


def describe(registry: Registry, kind: str) -> list[dict[str, Any]]:
    catalogs: dict[str, Sequence[tuple[dict[str, str], Catalog]]] = {
        "methods": [({"task": task}, catalog) for task, catalog in registry.methods.items()],
        "datasets": [({}, registry.datasets)],
        "experiments": [({}, registry.experiments)],
    }
    if kind not in catalogs:
        raise unknown("kind", kind, catalogs)
    rows = []
    for columns, catalog in catalogs[kind]:
        for entry in catalog.working():
            rows.append({"name": entry.name, **columns, "description": summary_of(entry.value)})
            if kind == "methods":
                rows[-1]["params"] = entry.value.model_construct().params
    return rows


def _metrics(metrics: str | Iterable[str], task: str) -> list[str]:
    names = list(map(str, split_values(metrics)))
    known = {name_key(metric): metric for metric in TASKS[task].metrics}
    for name in names:
        if name_key(name) not in known:
            raise unknown(f"{task} metric", name, known.values())
    return list(dict.fromkeys(known[name_key(name)] for name in names))


def _row_named(name: str, cells: Sequence[PlannedCell]) -> str:
    """The row with this label or, if only one row has it, with this method."""
    rows = {cell.row.label: cell.row for cell in cells}
    for names in (lambda row: [row.label], lambda row: [row.entry.name, row.entry.value.title]):
        found = [
            label for label, row in rows.items() if name_key(name) in map(name_key, names(row))
        ]
        if len(found) == 1:
            return found[0]
    raise unknown("baseline row", name, rows)
