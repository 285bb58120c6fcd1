"""Starting a board from the command line, and adding runs to it, by writing its definition."""

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pubench.api import DEFAULT_DATASET
from pubench.core.errors import UsageError
from pubench.leaderboard.definition import Board, Definition
from pubench.leaderboard.planning import Planner, Selection, spec_text
from pubench.plan.rows import find_rows
from pubench.plan.specs import Spec, format_spec

OPENING = """\
title = "Leaderboard"
# `pubench leaderboard update --methods NAMES --datasets NAMES` adds what this board lacks.
extensible = true
"""


def new_board(folder: Path, name: str) -> Board:
    """A board with no runs yet, and no file."""
    if Path(name).name != name or name.startswith("."):
        raise UsageError(f"{name!r} cannot name a board, as its files are named after it.")
    return Board(folder, name, OPENING, Definition(extensible=True))


def extend(
    board: Board, selection: Selection, plugins: Iterable[str | Path], **group: Any
) -> tuple[Board, Selection]:
    """The board with each selected method on each selected dataset, and a selection of those.

    Without a selection of datasets, a new method goes on those of the board. Nothing is written.
    """
    planner, source = Planner(board, plugins), board.source
    on_board = list({name: None for runs in board.definition.runs for name in runs.datasets})
    datasets = []
    for spec in selection.datasets or ():
        name, section = _dataset(planner, spec)
        datasets.append(name)
        source += section * (section not in source)
    if datasets:
        selection = replace(selection, datasets=Selection.of(None, datasets).datasets)
    for method in map(spec_text, selection.methods or ()):
        if datasets:
            lacking = [name for name in datasets if not planner.cells(Selection.of(method, name))]
        else:
            lacking = [] if planner.cells(Selection.of(method)) else on_board or [DEFAULT_DATASET]
        if lacking:
            source += _runs(planner, method, lacking, group)
    return Board.parse(board.folder, board.name, source), selection


def _runs(planner: Planner, method: str, datasets: list[str], group: dict[str, Any]) -> str:
    task, rows = find_rows(planner.registry, method, group["task"], False)
    entries = [planner.registry.datasets.named(name.partition("[")[0]) for name in datasets]
    files = dict.fromkeys(entry.file for entry in [rows[0].entry, *entries] if entry and entry.file)
    earlier = [runs.seeds for runs in planner.board.definition.runs]
    return _table(
        "[[runs]]",
        methods=[method],
        datasets=datasets,
        task=task,
        seeds=group["seeds"] or max(earlier, default=10),
        plugins=[_relative(file, planner.board.folder) for file in files],
    )


def _dataset(planner: Planner, spec: Spec) -> tuple[str, str]:
    """The name for a dataset on the board and, for a new path, the table that defines it."""
    path, files = Path(spec.name).expanduser(), planner.board.definition.files
    if spec_text(spec) in files or planner.registry.datasets.named(spec.name) or not path.exists():
        return spec_text(spec), ""
    options = {key: "|".join(values) for key, values in spec.grid.items()}
    options |= {"label": spec.label} if spec.label else {}
    name = format_spec(path.resolve().name, options)
    if name in files and planner.location(name) == path.resolve():
        return name, ""
    if name in files or planner.registry.datasets.named(path.resolve().name):
        raise UsageError(
            f"Another dataset is called {name} already. Give {spec.name} a name of its own under "
            f"[files.NAME] in {planner.board.file('toml')}."
        )
    header = f"files.{_toml(name)}"
    where = _table(f"[{header}]", path=_relative(path, planner.board.folder))
    return name, where + _table(f"[{header}.options]", **options) * bool(options)


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()


def _table(header: str, **values: Any) -> str:
    lines = [f"{key} = {_toml(value)}" for key, value in values.items() if value]
    return "\n".join(["", header, *lines, ""])


def _toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)  # strings, numbers and lists read the same in both
