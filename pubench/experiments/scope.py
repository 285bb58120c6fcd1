"""The methods, datasets and seeds that one experiment is to cover, and planning their cells."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pubench.core.errors import UsageError
from pubench.core.graph import Graph
from pubench.core.method import Method
from pubench.core.registry import Entry, Registry
from pubench.plan.planner import PlannedCell, plan
from pubench.plan.sources import Source
from pubench.plan.specs import Spec, expand, format_spec

Params = Callable[[type[Method], str], Mapping[str, Any]]


@dataclass(frozen=True)
class Scope:
    """The paper's methods, datasets and seeds, or those that the user gave in their place."""

    registry: Registry
    task: str
    methods: Sequence[Spec]
    sources: Sequence[Source]
    seeds: int | Iterable[int]
    given: frozenset[str]
    """Which of `methods`, `datasets` and `seeds` the user gave."""

    def plan(
        self, params: Params = lambda method, dataset: {}, tune: bool = False, **setting: Any
    ) -> list[PlannedCell]:
        """Every method on every dataset, in the setting given as to `pubench.run`.

        `params` gives the paper's parameters for a method's class and a dataset's name. A list is
        a grid for `tune`. The user's parameters go over them, and only those show in a row's name.
        """
        request = {"task": self.task, "seeds": self.seeds, "tune": tune, **setting}
        cells = []
        for label, (entry, own) in self._rows(tune).items():
            for source in self.sources:
                spec = format_spec(entry.name, {**params(entry.value, source.name), **own})
                planned = plan(self.registry, spec, source, allow_missing=True, **request)
                cells += [cell.named(label) for cell in planned]
        return cells

    def datasets(self) -> Iterator[tuple[str, Graph | None, "Scope"]]:
        """Each dataset's name, its graph (None if it is missing), and the scope of it alone."""
        for source in self.sources:
            graph = None if source.missing_data else source.graph
            yield source.name, graph, replace(self, sources=[source])

    def on(self, graphs: Mapping[str, Graph]) -> "Scope":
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

    def _rows(self, tune: bool) -> dict[str, tuple[Entry, Mapping[str, Any]]]:
        """Each row's method and the user's parameters, by the row's name."""
        rows: dict[str, tuple[Entry, Mapping[str, Any]]] = {}
        for spec in self.methods:
            entry = self.registry.methods[self.task][spec.name]
            for own in [spec.grid] if tune else expand(spec.grid):
                varied = {k: v for k, v in own.items() if len(spec.grid[k]) > 1 and not tune}
                name = spec.label or entry.value.title or entry.name
                label = format_spec(name, varied if spec.label else own)
                if rows.setdefault(label, (entry, own)) != (entry, own):
                    raise UsageError(
                        f"Two different rows are named {label!r}. Name them with label=."
                    )
        return rows
