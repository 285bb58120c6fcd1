"""A saved plan, as `NAME.toml` gives it, and the cells that a command selects from it."""

import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
)

from pubench.boards.experiments import find_experiments, plan_experiments
from pubench.core.errors import MissingData, UsageError, unknown
from pubench.core.registry import Catalog, PluginFiles, Registry, name_key
from pubench.core.specs import Spec, parse_specs, split_values
from pubench.data.loading import data_folder
from pubench.data.paths import path_dataset
from pubench.plan.datasets import Source, find_sources
from pubench.plan.methods import find_rows, tasks_served
from pubench.plan.planner import DEFAULT_SEEDS, PlannedCell, plan
from pubench.results.cell import CellKey

DEFAULT_FOLDER = "leaderboards"


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Group(Section):
    """Every method on every dataset in every setting, as one `pubench run` would do them."""

    model_config = ConfigDict(extra="allow")  # the task's settings, which the planner checks

    methods: list[str]
    datasets: list[str]
    task: str | None = None
    seeds: PositiveInt = DEFAULT_SEEDS
    tune: bool = False
    plugins: list[str] = []
    """Plugin files, relative to the board's folder."""


class Files(Section):
    """A dataset that is a file or a folder. Its path stays out of the results."""

    path: str
    relative_to: Literal["board", "data"] = "board"
    options: dict[str, Any] = {}


class Definition(Section):
    title: str = "Leaderboard"
    description: str = ""
    metrics: list[str] = []
    """Those that the page shows. Every metric is stored and checked."""
    published: str | None = None
    """A CSV file of published records, which the page shows apart from the measured values."""
    experiment: str | None = None
    runs: list[Group] = []
    files: dict[str, Files] = {}
    tolerance: NonNegativeFloat = 0.015
    """How far a seed's metric, in 0 to 1, may move where rounding alone moves it not at all."""
    rounding_seeds: NonNegativeInt | None = None
    """On how many of a cell's seeds `update` measures the effect of rounding. By default, all."""
    extensible: bool = False
    """Whether `update` adds the methods and datasets that it is given and the board lacks."""


@dataclass(frozen=True)
class Selection:
    """`--methods` and `--datasets`. An empty list selects everything."""

    methods: Sequence[Spec] = ()
    datasets: Sequence[Spec] = ()

    @classmethod
    def of(cls, methods: Any = None, datasets: Any = None) -> "Selection":
        return cls(parse_specs(methods or ()), parse_specs(datasets or ()))


@dataclass(frozen=True, eq=False)
class Board:
    path: Path
    source: str
    definition: Definition
    plugins: Sequence[Path] = ()
    """Files from the command line."""

    @classmethod
    def read(cls, path: Path, plugins: PluginFiles = (), source: str | None = None) -> "Board":
        source = read_text(path) if source is None else source
        try:
            definition = Definition.model_validate(tomllib.loads(source))
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"Cannot read {path}: {error}.") from None
        except ValidationError as error:
            raise UsageError(f"Cannot read {path}: {first_fault(error)}.") from None
        if bool(definition.experiment) == bool(definition.runs) and not definition.extensible:
            raise UsageError(f"{path} must either name an experiment or list [[runs]].")
        files = [plugins] if isinstance(plugins, str | Path) else plugins
        return cls(path, source, definition, [Path(file) for file in files])

    @property
    def name(self) -> str:
        return self.path.stem

    def file(self, extension: str) -> Path:
        """The definition (`toml`), the results (`json`) or the page (`md`)."""
        return self.path.with_suffix(f".{extension}")

    @cached_property
    def registry(self) -> Registry:
        named = [
            self.path.parent / file for group in self.definition.runs for file in group.plugins
        ]
        # A given file stands in for the board's file of that name, which may have moved.
        replaced = {file.name for file in self.plugins}
        return Registry([*self.plugins, *(file for file in named if file.name not in replaced)])

    def plan(self, selection: Selection) -> dict[CellKey, PlannedCell]:
        """The selected cells. One that is in several groups gets the most seeds of any."""
        cells: dict[CellKey, PlannedCell] = {}
        for cell in self._cells(selection):
            if cell.seeds and self.selects(selection, cell.row.entry.name, cell.key):
                cells[cell.key] = max(cells.get(cell.key, cell), cell, key=lambda c: len(c.seeds))
        return cells

    def selects(self, selection: Selection, method: str, key: CellKey) -> bool:
        """A plain name selects all of a method's rows, and one with parameters a single row."""

        def is_row(spec: Spec) -> bool:
            if not (spec.grid or spec.label):
                names = (name_key(method), name_key(key.label))
                return _plain_name(self.registry.methods.values(), spec.name) in names
            if key.task not in tasks_served(self.registry, spec):
                return False
            rows = find_rows(self.registry, spec, key.task)
            return key.label in [str(spec), *(row.label for row in rows)]

        has_row = not selection.methods or any(map(is_row, selection.methods))
        return has_row and self._has_dataset(selection, key.dataset)

    def location(self, name: str) -> Path:
        files = self.definition.files[name]
        root = data_folder() if files.relative_to == "data" else self.path.parent
        return (root / files.path).resolve()  # ".." must work before a new board's folder exists

    def _cells(self, selection: Selection) -> Iterator[PlannedCell]:
        found: dict[str, Source] = {}  # so that each dataset is loaded once

        def selected(names: str | list[str]) -> list[Source]:
            sources = (source for spec in parse_specs(names) for source in self._sources(spec))
            return [
                found.setdefault(s.name, s) for s in sources if self._has_dataset(selection, s.name)
            ]

        for name, each in find_experiments(self.registry, self.definition.experiment or ()).items():
            if sources := selected(each.datasets):
                yield from plan_experiments(self.registry, name, datasets=sources)[0].design.cells
        for group in self.definition.runs:
            if sources := selected(group.datasets):
                request = group.model_dump(exclude={"datasets", "plugins"})
                yield from plan(self.registry, datasets=sources, **request)

    def _sources(self, spec: Spec) -> list[Source]:
        if (name := str(spec)) not in self.definition.files:
            return find_sources(self.registry, spec)
        if not (path := self.location(name)).exists():
            return [Source(name, MissingData(f"The dataset {name} is not at {path}."))]
        return [Source(name, path_dataset(str(path), self.definition.files[name].options))]

    def _has_dataset(self, selection: Selection, dataset: str) -> bool:
        names = {name_key(dataset), name_key(dataset.partition("[")[0])}
        wanted = (_plain_name([self.registry.datasets], str(spec)) for spec in selection.datasets)
        return not selection.datasets or not names.isdisjoint(wanted)


def find_boards(
    folder: Path, names: str | Iterable[str] | None = None, plugins: PluginFiles = ()
) -> list[Board]:
    """The boards of a folder, or the named ones. A folder may be a project's root."""
    paths = [path for path in sorted(folder.glob("*.toml")) if path.name != "pyproject.toml"]
    found = {name_key(path.stem): path for path in paths}
    wanted = list(found) if names is None else split_values(names)
    for name in wanted:
        if name_key(name) not in found:
            raise unknown(f"board in {folder}", name, [path.stem for path in paths])
    return [Board.read(path, plugins) for path in dict.fromkeys(found[name_key(n)] for n in wanted)]


def plan_boards(
    boards: Sequence[Board], selection: Selection
) -> dict[Board, dict[CellKey, PlannedCell]]:
    """The selected cells of each board. A name that selects nothing is refused."""
    plans = {board: board.plan(selection) for board in boards}
    singles = {f"method {str(s)!r}": Selection(methods=[s]) for s in selection.methods}
    singles |= {f"dataset {str(s)!r}": Selection(datasets=[s]) for s in selection.datasets}
    for name, single in singles.items():
        if not any(
            board.selects(single, cell.row.entry.name, key)
            for board, cells in plans.items()
            for key, cell in cells.items()
        ):
            files = ", ".join(str(board.path) for board in boards)
            raise UsageError(f"No selected cell has the {name}. The cells are defined in {files}.")
    return plans


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None


def first_fault(error: ValidationError) -> str:
    first = error.errors()[0]
    where, reason = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
    return f"{where}: {reason}" if where else reason


def _plain_name(catalogs: Iterable[Catalog], name: str) -> str:
    """What a name has in common with its other spellings, such as a paper's."""
    lookups = (find(c, name) for find in (Catalog.named, Catalog.titled) for c in list(catalogs))
    entry = next(filter(None, lookups), None)
    return name_key(entry.name if entry else name)
