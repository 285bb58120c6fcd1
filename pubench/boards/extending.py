"""Starting a board from the command line, and adding runs to it, by writing its definition."""

import json
import os
from pathlib import Path
from typing import Any

from pubench.boards.definition import Board, Selection
from pubench.core.errors import UsageError
from pubench.core.registry import PluginFiles
from pubench.core.specs import Spec, format_spec
from pubench.plan.planner import DEFAULT_DATASET, DEFAULT_SEEDS, plan

OPENING = """\
title = "Leaderboard"
# `pubench leaderboard update --methods NAMES --datasets NAMES` adds what this board lacks.
extensible = true
"""


def new_board(folder: Path, name: str, plugins: PluginFiles) -> Board:
    """A board with no runs yet, and no file."""
    if Path(name).name != name or name.startswith("."):
        raise UsageError(f"{name!r} cannot name a board, as its files are named after it.")
    return Board.read(folder / f"{name}.toml", plugins, OPENING)


def extend(
    board: Board, selection: Selection, seeds: int | None, task: str | None
) -> tuple[Board, Selection]:
    """The board with each selected method on each selected dataset, and a selection of those.

    Without a selection of datasets, a new method goes on those of the board. Nothing is written.
    """
    sections = dict(_dataset(board, spec) for spec in selection.datasets)
    source = board.source + "".join(sections.values())
    on_board = [name for group in board.definition.runs for name in group.datasets]
    seeds = seeds or max((group.seeds for group in board.definition.runs), default=DEFAULT_SEEDS)
    for method in selection.methods:
        if method.cls:
            raise UsageError(f"A board names its methods, so offer {method.name} from a plugin.")
        lacking = [name for name in sections if not board.plan(Selection.of(method, name))]
        if not sections and not board.plan(Selection.of(method)):
            lacking = list(dict.fromkeys(on_board)) or [DEFAULT_DATASET]
        if lacking:
            source += _runs(board, method, lacking, seeds, task)
    extended = Board.read(board.path, board.plugins, source)
    return extended, Selection.of(selection.methods, list(sections))


def _runs(board: Board, method: Spec, datasets: list[str], seeds: int, task: str | None) -> str:
    cell = plan(board.registry, method, DEFAULT_DATASET, task=task)[0]
    entries = [board.registry.datasets.named(name.partition("[")[0]) for name in datasets]
    entries += board.registry.for_task("metric", type(cell.protocol))
    files = [entry.plugin.file for entry in entries if entry and entry.plugin and entry.plugin.file]
    plugins = [_relative(file, board) for file in cell.plugin_files([cell.row.method]) + files]
    values = {"methods": [str(method)], "datasets": datasets, "task": cell.task, "seeds": seeds}
    return _table("[[runs]]", **values, plugins=list(dict.fromkeys(plugins)))


def _dataset(board: Board, spec: Spec) -> tuple[str, str]:
    """The name for a dataset on the board and, for a new path, the table that defines it."""
    path, files = Path(spec.name).expanduser(), board.definition.files
    if str(spec) in files or board.registry.datasets.named(spec.name) or not path.exists():
        return str(spec), ""
    options = {key: "|".join(values) for key, values in spec.grid.items()}
    options |= {"label": spec.label} if spec.label else {}
    name = format_spec(path.resolve().name, options)
    if name in files and board.location(name) == path.resolve():
        return name, ""
    if name in files or board.registry.datasets.named(path.resolve().name):
        raise UsageError(
            f"Another dataset is called {name} already. Give {spec.name} a name of its own under "
            f"[files.NAME] in {board.path}."
        )
    header = f"files.{_toml(name)}"
    where = _table(f"[{header}]", path=_relative(path, board))
    return name, where + (_table(f"[{header}.options]", **options) if options else "")


def _relative(path: Path, board: Board) -> str:
    return Path(os.path.relpath(path.resolve(), board.path.parent.resolve())).as_posix()


def _table(header: str, **values: Any) -> str:
    lines = [f"{key} = {_toml(value)}" for key, value in values.items() if value]
    return "\n".join(["", header, *lines, ""])


def _toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)  # strings, numbers and lists read the same in both
