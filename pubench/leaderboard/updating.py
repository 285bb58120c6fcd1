"""`pubench leaderboard update`: compute cells, merge them into the results, and write the page."""

import logging
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pubench.core.errors import UsageError
from pubench.core.files import write_text
from pubench.leaderboard.definition import Board, find_boards
from pubench.leaderboard.extending import extend, new_board
from pubench.leaderboard.page import render_page, shown_metrics
from pubench.leaderboard.planning import Names, Planner, Selection, plan_boards
from pubench.leaderboard.stored import Results, StoredCell, key_of, read_results
from pubench.reporting.layout import reading_order
from pubench.results.cell import Cell
from pubench.runner.execute import execute
from pubench.runner.options import Options

log = logging.getLogger("pubench")
DEFAULT_FOLDER, DEFAULT_NAME = "leaderboards", "leaderboard"


def update(
    folder: str | Path = DEFAULT_FOLDER,
    *,
    board: Names = None,
    methods: Names = None,
    datasets: Names = None,
    seeds: int | None = None,
    task: str | None = None,
    plugins: Iterable[str | Path] = (),
    **how: Any,
) -> dict[str, list[Cell]]:
    """The selected cells of each board, once they are written. `how` holds the runner's options."""
    folder, plugins, options = Path(folder), list(plugins), Options.configure("update", how)
    selection = Selection.of(methods, datasets)
    boards = originals = _boards(folder, board, selection)
    if len(boards) == 1 and boards[0].definition.extensible:
        extended, selection = extend(boards[0], selection, plugins, seeds=seeds, task=task)
        boards = [extended]
    plans = plan_boards([Planner(each, plugins) for each in boards], selection)
    for planner, planned in plans.items():
        read_results(planner.board)  # a fault in it should cost no runs
        for cell in planned.values():
            shown_metrics(planner.board, cell.task.name)
            if seeds not in (None, len(cell.seeds)) or task not in (None, cell.task.name):
                raise UsageError(
                    f"--seeds and --task apply to new runs, and {cell.row.label} on "
                    f"{cell.source.name} is on the board with others. Change them in "
                    f"{planner.board.file('toml')}."
                )
    updated = {}
    for planner, planned in plans.items():
        if planned:
            cells = updated[planner.board.name] = execute(list(planned.values()), options)
            if not options.dry_run:
                _write(planner.board, cells, is_changed=planner.board not in originals)
    return updated


def merge(stored: list[StoredCell], computed: list[Cell]) -> list[StoredCell]:
    """New results replace old ones. Nothing else does, and a failure is never kept."""
    cells = {key_of(cell): cell for cell in stored}
    worth = ("no-data", "oom", "ok")
    for cell in computed:
        old = cells.get(key_of(cell))
        if cell.status in worth and (
            not old or worth.index(cell.status) >= worth.index(old.status)
        ):
            cells[key_of(cell)] = StoredCell.of(cell)
    return sorted(cells.values(), key=lambda cell: reading_order(cell.to_cell()))


def _boards(folder: Path, names: Names, selection: Selection) -> list[Board]:
    if find_boards(folder):
        return find_boards(folder, names)
    if not selection.methods:
        raise UsageError(f"There is no board in {folder}. Start one with --methods and --datasets.")
    return [new_board(folder, names if isinstance(names, str) else DEFAULT_NAME)]


def _write(board: Board, computed: list[Cell], is_changed: bool) -> None:
    # Read only now, so that another update that ended meanwhile keeps its cells.
    cells = merge(read_results(board).cells, computed)
    if not cells:
        return
    results = Results(command=_command(board), cells=cells)
    if is_changed:
        write_text(board.file("toml"), board.source)
    write_text(board.file("json"), results.to_json())
    write_text(board.file("md"), render_page(board, results))
    fresh = sum(cell.status == "ok" for cell in computed)
    log.info(f"Wrote {board.file('md')}: {fresh} of its {len(cells)} cells are from this update.")


def _command(board: Board) -> str:
    """The command for the board, which names no folder above the working directory."""
    folder = board.folder.resolve()
    inside = folder.is_relative_to(Path.cwd().resolve())
    shown = folder.relative_to(Path.cwd().resolve()).as_posix() if inside else folder.name
    where = ["--dir", shown] * (shown != DEFAULT_FOLDER)
    return shlex.join(["pubench", "leaderboard", "update", *where, "--board", board.name])
