"""What a board holds, as `NAME.toml` says: an experiment, or groups of runs."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveInt, ValidationError

from pubench.core.errors import UsageError, unknown
from pubench.core.registry import name_key
from pubench.plan.specs import parse_specs


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Group(Section):
    """Every method on every dataset in every setting, as one `pubench run` would do them."""

    model_config = ConfigDict(extra="allow")  # the task's settings, which the planner checks

    methods: list[str]
    datasets: list[str]
    task: str | None = None
    seeds: PositiveInt = 10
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
    experiment: str | None = None
    runs: list[Group] = []
    files: dict[str, Files] = {}
    tolerance: NonNegativeFloat = 0.015
    """How far a seed's metric, in 0 to 1, may move. `benchmarks/variation.py` measures the need."""
    extensible: bool = False
    """Whether `update` adds the methods and datasets that it is given and the board lacks."""


@dataclass(frozen=True)
class Board:
    folder: Path
    name: str
    source: str
    definition: Definition

    @classmethod
    def parse(cls, folder: Path, name: str, source: str) -> "Board":
        path = folder / f"{name}.toml"
        try:
            definition = Definition.model_validate(tomllib.loads(source))
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"Cannot read {path}: {error}.") from None
        except ValidationError as error:
            raise UsageError(f"Cannot read {path}: {first_fault(error)}.") from None
        if bool(definition.experiment) == bool(definition.runs):
            raise UsageError(f"{path} must either name an experiment or list [[runs]].")
        return cls(folder, name, source, definition)

    def file(self, extension: str) -> Path:
        """The definition (`toml`), the results (`json`) or the page (`md`)."""
        return self.folder / f"{self.name}.{extension}"


def find_boards(folder: Path, names: str | Iterable[str] | None = None) -> list[Board]:
    """The boards of a folder, or the named ones. A folder may be a project's root."""
    found = {
        name_key(path.stem): path
        for path in sorted(folder.glob("*.toml"))
        if path.name != "pyproject.toml"
    }
    wanted = list(found) if names is None else [spec.name for spec in parse_specs(names)]
    for name in wanted:
        if name_key(name) not in found:
            raise unknown(f"board in {folder}", name, [path.stem for path in found.values()])
    paths = dict.fromkeys(found[name_key(name)] for name in wanted)
    return [Board.parse(folder, path.stem, read_text(path)) for path in paths]


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None


def first_fault(error: ValidationError) -> str:
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"]))
    return f"{where}: " * bool(where) + first["msg"].removeprefix("Value error, ")
