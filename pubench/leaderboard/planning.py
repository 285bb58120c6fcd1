"""From a board's definition to its cells, or to those that a command selects."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pubench.core.errors import UsageError
from pubench.core.registry import Catalog, Registry, name_key
from pubench.data.absent import Absent
from pubench.data.folders import data_folder
from pubench.data.paths import path_dataset
from pubench.experiments.planning import plan_experiments
from pubench.leaderboard.definition import Board
from pubench.leaderboard.stored import Key, key_of
from pubench.plan.planner import PlannedCell, plan
from pubench.plan.rows import find_rows
from pubench.plan.sources import Source, find_sources
from pubench.plan.specs import Spec, format_spec, parse_specs

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Selection:
    """`--methods` and `--datasets`. None selects everything."""

    methods: list[Spec] | None
    datasets: list[Spec] | None

    @classmethod
    def of(cls, methods: Names = None, datasets: Names = None) -> "Selection":
        return cls(
            *(None if names is None else parse_specs(names) for names in (methods, datasets))
        )

    def singles(self) -> dict[str, "Selection"]:
        """A selection for each name alone."""
        return {f"method {spec_text(s)!r}": Selection([s], None) for s in self.methods or ()} | {
            f"dataset {spec_text(s)!r}": Selection(None, [s]) for s in self.datasets or ()
        }


class Planner:
    """Plans one board. Only the selected datasets are loaded, and each only once."""

    def __init__(self, board: Board, plugins: Iterable[str | Path]) -> None:
        self.board = board
        given = [Path(file) for file in plugins]
        named = [board.folder / file for group in board.definition.runs for file in group.plugins]
        # A given file stands in for the board's file of that name, which may have moved.
        replaced = {file.name for file in given}
        self.registry = Registry(given + [file for file in named if file.name not in replaced])
        self._sources: dict[str, list[Source]] = {}

    def cells(self, selection: Selection) -> dict[Key, PlannedCell]:
        """The selected cells. One that is in several groups gets the most seeds of any."""
        cells: dict[Key, PlannedCell] = {}
        for cell in self._planned(selection):
            if self.selects(selection, cell.row.entry.name, cell.row.label, cell.source.name):
                key = key_of(cell.with_records())
                cells[key] = max(cells.get(key, cell), cell, key=lambda each: len(each.seeds))
        return cells

    def selects(self, selection: Selection, method: str, label: str, dataset: str) -> bool:
        """A plain name selects all of a method's rows, and one with parameters a single row."""
        return self._has_row(selection, method, label) and self._has_dataset(selection, dataset)

    def _planned(self, selection: Selection) -> Iterator[PlannedCell]:
        if name := self.board.definition.experiment:
            datasets = self.registry.experiments[name].value.datasets
            if sources := self._selected_sources(selection, datasets):
                (planned,) = plan_experiments(self.registry, name, datasets=sources)
                yield from (cell for cell in planned.design.cells if cell.seeds)
        for group in self.board.definition.runs:
            methods = [
                spec_text(spec)
                for spec in parse_specs(group.methods)
                if self._may_have_row(selection, spec)
            ]
            request = group.model_dump(exclude={"methods", "datasets", "plugins"})
            if methods and (sources := self._selected_sources(selection, group.datasets)):
                yield from plan(self.registry, methods, sources, allow_missing=True, **request)

    def _selected_sources(self, selection: Selection, names: str | list[str]) -> list[Source]:
        sources = (source for spec in parse_specs(names) for source in self._find(spec_text(spec)))
        return [source for source in sources if self._has_dataset(selection, source.name)]

    def _find(self, name: str) -> list[Source]:
        if name not in self._sources:
            files = self.board.definition.files.get(name)
            if files is None:
                self._sources[name] = find_sources(self.registry, name)
            else:
                path = self.location(name)
                absent = Absent(reason=f"The dataset {name} is not at {path}.")
                dataset = path_dataset(str(path), files.options) if path.exists() else absent
                self._sources[name] = [Source(name, dataset)]
        return self._sources[name]

    def location(self, name: str) -> Path:
        files = self.board.definition.files[name]
        root = data_folder() if files.relative_to == "data" else self.board.folder
        return (root / files.path).resolve()  # ".." must work before a new board's folder exists

    def _may_have_row(self, selection: Selection, spec: Spec) -> bool:
        names = {self._method_key(spec.name), name_key(spec.label or spec.name)}
        return selection.methods is None or any(
            self._method_key(wanted.name) in names for wanted in selection.methods
        )

    def _has_row(self, selection: Selection, method: str, label: str) -> bool:
        return selection.methods is None or any(
            label in self._labels(wanted)
            if wanted.grid or wanted.label
            else self._method_key(wanted.name) in (name_key(method), name_key(label))
            for wanted in selection.methods
        )

    def _labels(self, spec: Spec) -> list[str]:
        text = spec_text(spec)
        return [text, *(row.label for row in find_rows(self.registry, text, None, False)[1])]

    def _has_dataset(self, selection: Selection, dataset: str) -> bool:
        names = {name_key(dataset), name_key(dataset.partition("[")[0])}
        return selection.datasets is None or any(
            _key([self.registry.datasets], spec_text(wanted)) in names
            for wanted in selection.datasets
        )

    def _method_key(self, name: str) -> str:
        return _key(list(self.registry.methods.values()), name)


def plan_boards(
    planners: list[Planner], selection: Selection
) -> dict[Planner, dict[Key, PlannedCell]]:
    """The selected cells of each board. A name that selects nothing is refused."""
    plans = {planner: planner.cells(selection) for planner in planners}
    for name, single in selection.singles().items():
        if not any(
            planner.selects(single, cell.row.entry.name, cell.row.label, cell.source.name)
            for planner, cells in plans.items()
            for cell in cells.values()
        ):
            files = ", ".join(str(planner.board.file("toml")) for planner in planners)
            raise UsageError(f"No selected cell has the {name}. The cells are defined in {files}.")
    return plans


def spec_text(spec: Spec) -> str:
    return format_spec(spec.name, spec.grid | ({"label": spec.label} if spec.label else {}))


def _key(catalogs: list[Catalog], name: str) -> str:
    """What a name has in common with its other spellings, such as a paper's."""
    lookups = (lookup(c, name) for lookup in (Catalog.named, Catalog.titled) for c in catalogs)
    entry = next(filter(None, lookups), None)
    return name_key(entry.name if entry else name)
