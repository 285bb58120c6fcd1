"""Experiments: a paper's tables and figures, as plugins plan them. Nothing is run here."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pubench.core.errors import MissingData, UsageError, unknown
from pubench.core.graph import Graph
from pubench.core.method import Method
from pubench.core.registry import Registry, name_key, title_of
from pubench.core.specs import Spec, parse_specs, split_values
from pubench.plan.datasets import Source, find_sources
from pubench.plan.methods import Row, distinct, find_entry, rows_of, tasks_served
from pubench.plan.planner import PlannedCell, Seeds, cells_of
from pubench.reporting.published import Published
from pubench.results.cell import Cell, CellKey

if TYPE_CHECKING:
    from pubench.reporting.chart import Chart

log = logging.getLogger("pubench")
Params = Callable[[type[Method], str], Mapping[str, Any]]
ALL = "all"


@dataclass(frozen=True)
class Design:
    """What to run, and what to show besides a table for each setting."""

    cells: Sequence[PlannedCell] = ()
    """A cell with no seeds reads "not run"."""
    notes: Sequence[str] = ()
    chart: Callable[[Sequence[Cell]], Chart] | None = None
    """Makes the figure from the cells that have results."""
    print_points: bool = False
    """Print the figure's data in place of the tables of scores."""
    counts: Sequence[Mapping[str, Any]] = ()
    """The rows of a table of dataset statistics, from `Scope.count`."""


@dataclass(eq=False)
class Experiment:
    function: Callable[[Scope], Design]
    task: str
    methods: str
    datasets: str
    seeds: int
    published_file: Path | None
    paper: str

    def __post_init__(self) -> None:
        self.__doc__ = self.function.__doc__

    @cached_property
    def published(self) -> Published:
        return (
            Published.read(self.published_file, self.paper) if self.published_file else Published()
        )


def experiment(
    *,
    task: str,
    datasets: str,
    methods: str = "",
    seeds: int = 10,
    published: Path | None = None,
    paper: str = "",
) -> Callable[[Callable[[Scope], Design]], Experiment]:
    """Make an experiment of a function from a `Scope` to a `Design`. Its docstring describes it.

    `methods`, `datasets` and `seeds` are the paper's, which a user may replace. `published` is a
    CSV file of the paper's values, with the columns and units of `--format csv`. `paper` cites it.
    """
    return lambda function: Experiment(function, task, methods, datasets, seeds, published, paper)


@dataclass(frozen=True)
class Scope:
    """The paper's methods, datasets and seeds, or those that the user gave in their place."""

    registry: Registry
    task: str
    methods: Sequence[Spec]
    sources: Sequence[Source]
    seeds: Seeds
    given: frozenset[str]
    """Which of `methods`, `datasets` and `seeds` the user gave."""

    def plan(
        self, params: Params = lambda method, dataset: {}, tune: bool = False, **setting: Any
    ) -> list[PlannedCell]:
        """Every method on every dataset, in the setting given as to `pubench.run`.

        `params` gives the paper's parameters for a method's class and a dataset's name. A list is
        a grid for `tune`. The user's parameters go over them, and only those show in a row's name.
        """
        rows: dict[Source, list[Row]] = {source: [] for source in self.sources}
        for spec in self.methods:
            entry = find_entry(self.registry, spec, self.task)
            papers = {source: params(entry.value, source.name) for source in self.sources}
            set_by_paper = {name for each in papers.values() for name in each}
            for source, paper in papers.items():
                rows[source] += rows_of(
                    entry, spec, tune, paper, title_of(entry.value), set_by_paper
                )
        return [
            cell
            for source, own in rows.items()
            for cell in cells_of(
                self.registry, self.task, distinct(own), [source], self.seeds, setting
            )
        ]

    def datasets(self) -> Iterator[tuple[str, Graph | None, Scope]]:
        """Each dataset's name, its graph (None if it is missing), and the scope of it alone."""
        for source in self.sources:
            graph = None if source.missing_data else source.graph
            yield source.name, graph, replace(self, sources=[source])

    def on(self, graphs: Mapping[str, Graph]) -> Scope:
        """The same scope on other graphs, by name."""
        return replace(self, sources=[Source(name, graph) for name, graph in graphs.items()])

    def limit(
        self,
        cells: Iterable[PlannedCell],
        *methods: str,
        seeds: int | None = None,
        runs_on: Callable[[str], bool] = lambda dataset: True,
    ) -> list[PlannedCell]:
        """Give costly methods fewer seeds or datasets, unless the user asks for more.

        Any choice of seeds lifts the first limit, and naming both method and dataset the second.
        """
        named = {"methods", "datasets"} <= self.given

        def limited(cell: PlannedCell) -> PlannedCell:
            if not (named or runs_on(cell.source.name)):
                return replace(cell, seeds=[])
            return cell if "seeds" in self.given else replace(cell, seeds=cell.seeds[:seeds])

        return [limited(cell) if cell.row.entry.name in methods else cell for cell in cells]

    def count(self, counts: Callable[[Graph, str], Mapping[str, int]]) -> list[dict[str, Any]]:
        """A row of statistics for each dataset, from its graph and its name."""
        return [
            {"dataset": s.name, "status": "no-data", "counts": {}, "missing_data": s.missing_data}
            if s.missing_data
            else {"dataset": s.name, "status": "ok", "counts": dict(counts(s.graph, s.name))}
            for s in self.sources
        ]


class PlannedExperiment(NamedTuple):
    name: str
    experiment: Experiment
    design: Design


def plan_experiments(
    registry: Registry,
    names: str | Iterable[str],
    methods: Any = None,
    datasets: Any = None,
    seeds: Seeds | None = None,
) -> list[PlannedExperiment]:
    """Plan the named experiments, or `all`, with any of their defaults replaced.

    A method or dataset goes to those of the experiments that list it. If none does, it joins all
    those of its task. An experiment that is left with nothing is skipped.
    """
    chosen = find_experiments(registry, names)
    asked = {"methods": methods, "datasets": datasets, "seeds": seeds}
    given = frozenset(name for name, value in asked.items() if value is not None)
    specs = {name: parse_specs(each.methods) for name, each in chosen.items()}
    loaded: dict[str, Source] = {}  # one copy of each graph, however many experiments use it
    sources = {
        name: [loaded.setdefault(s.name, s) for s in find_sources(registry, each.datasets)]
        for name, each in chosen.items()
    }
    if methods is not None:
        specs = _share_methods(registry, chosen, parse_specs(methods))
    if datasets is not None:
        sources = _share_datasets(sources, find_sources(registry, datasets))
    planned = []
    seeds = list(seeds) if isinstance(seeds, Iterable) else seeds
    for name, each in chosen.items():
        if not sources[name] or (each.methods and not specs[name]):
            log.info(f"Skipping {name}, which has none of the chosen methods or datasets.")
            continue
        own_seeds = each.seeds if seeds is None else seeds
        with registry.in_use():
            design = each.function(
                Scope(registry, each.task, specs[name], sources[name], own_seeds, given)
            )
        if not isinstance(design, Design):
            raise UsageError(f"The experiment {name} must return a pubench.Design.")
        planned.append(PlannedExperiment(name, each, design))
    if not planned:
        raise UsageError("No experiment has both a chosen method and a chosen dataset.")
    return planned


def find_experiments(registry: Registry, names: str | Iterable[str]) -> dict[str, Experiment]:
    entries, catalog = [], registry.experiments
    for name in split_values(names):
        if entry := catalog.named(name):
            entries.append(entry)
        elif name_key(name) == ALL:
            entries += catalog.working()
        else:
            raise unknown("experiment", name, [ALL, *(entry.name for entry in catalog)])
    for entry in entries:
        if not isinstance(entry.value, Experiment):
            raise UsageError(f"The experiment {entry.name} lacks @pubench.experiment(...).")
    return {entry.name: entry.value for entry in entries}


def stored_reproductions(
    registry: Registry, cells: Sequence[Cell]
) -> Iterator[tuple[str, list[Cell], Published]]:
    """For each paper's table: its name, the stored cells that follow its protocol, its values."""
    stored = {cell.key: cell for cell in cells}
    present = {(cell.task, cell.dataset) for cell in cells}
    for entry in registry.experiments.working():
        if not (getattr(entry.value, "published_file", None) and entry.value.methods):
            continue
        try:
            # Planning needs only the names of the datasets, so none is loaded or fetched.
            names = [source.name for source in find_sources(registry, entry.value.datasets)]
            sources = [
                Source(n, MissingData("-")) for n in names if (entry.value.task, n) in present
            ]
            planned = plan_experiments(registry, entry.name, datasets=sources) if sources else []
            found = [
                replace(cell, label=wanted.row.label, setting=wanted.protocol.params)
                for each in planned
                for wanted in each.design.cells
                if (cell := stored.get(_stored_key(wanted)))
                and all(
                    wanted.row.params.get(name, own) == own for name, own in cell.params.items()
                )
            ]
            if found:
                yield entry.name, found, entry.value.published
        except UsageError as error:
            log.warning(f"The experiment {entry.name} is left out. {error}")


def _stored_key(cell: PlannedCell) -> CellKey:
    """In a results folder, a cell has no name of its own, nor a setting that its method ignores."""
    protocol = cell.protocol.for_method(cell.row.method)
    return CellKey.of(cell.task, protocol, cell.row.spec, cell.source.name, cell.row.tuned)


def _share_methods(
    registry: Registry, chosen: Mapping[str, Experiment], specs: Sequence[Spec]
) -> dict[str, list[Spec]]:
    if not specs:
        raise UsageError("No method was given.")
    shares: dict[str, list[Spec]] = {name: [] for name in chosen}
    listed = {n: {name_key(s.name) for s in parse_specs(e.methods)} for n, e in chosen.items()}
    for spec in specs:
        tasks = tasks_served(registry, spec)
        if not (fitting := [name for name, each in chosen.items() if each.task in tasks]):
            needed = " or ".join(dict.fromkeys(each.task for each in chosen.values()))
            raise UsageError(
                f"{spec.name} is for {' or '.join(tasks)}, but {', '.join(chosen)} takes methods "
                f"for {needed}."
            )
        key = name_key(find_entry(registry, spec, tasks[0]).name)
        listing = [name for name in fitting if key in listed[name]]
        for name in listing or fitting:
            shares[name].append(spec)
    return shares


def _share_datasets(
    own: Mapping[str, Sequence[Source]], given: Sequence[Source]
) -> dict[str, list[Source]]:
    shares: dict[str, list[Source]] = {name: [] for name in own}
    for source in given:
        listing = [name for name in own if any(each.name == source.name for each in own[name])]
        for name in listing or own:
            shares[name].append(source)
    return shares
