"""`pubench leaderboard update`: compute cells, merge them into the results, and write the page."""

import logging
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pubench.boards.definition import DEFAULT_FOLDER, Board, Selection, find_boards, plan_boards
from pubench.boards.extending import extend, new_board
from pubench.boards.rounding import measure_rounding
from pubench.boards.stored import Line, Results, records_of, require_known_metrics
from pubench.core.errors import UsageError
from pubench.core.files import write_text
from pubench.core.registry import PluginFiles
from pubench.plan.planner import PlannedCell, verify
from pubench.reporting.frame import reading_order
from pubench.results.cell import Cell
from pubench.runner.execute import execute
from pubench.runner.options import Options

log = logging.getLogger("pubench")
DEFAULT_NAME = "leaderboard"
WORTH = ("no-data", "oom", "ok")  # a cell is replaced only by one whose status is no earlier


def update(
    folder: str | Path = DEFAULT_FOLDER,
    *,
    board: str | Iterable[str] | None = None,
    methods: Any = None,
    datasets: Any = None,
    seeds: int | None = None,
    task: str | None = None,
    plugins: PluginFiles = (),
    **how: Any,
) -> dict[str, list[Cell]]:
    """The selected cells of each board, once they are written. `how` holds the runner's options."""
    folder, options = Path(folder), Options.configure("update", how)
    selection = Selection.of(methods, datasets)
    if find_boards(folder):
        boards = find_boards(folder, board, plugins)
    elif selection.methods:
        boards = [new_board(folder, board if isinstance(board, str) else DEFAULT_NAME, plugins)]
    else:
        raise UsageError(f"There is no board in {folder}. Start one with --methods and --datasets.")
    if len(boards) == 1 and boards[0].definition.extensible:
        boards[0], selection = extend(boards[0], selection, seeds, task)
    plans = {
        each: list(cells.values())
        for each, cells in plan_boards(boards, selection).items()
        if cells
    }
    for each, planned in plans.items():
        _verify(each, planned, seeds, task)
    updated = {}
    for each, planned in plans.items():
        cells = updated[each.name] = execute(planned, options)
        if not options.dry_run:
            _write(each, _with_rounding(each, planned, cells, options))
    return updated


def _write(board: Board, computed: Sequence[Cell]) -> None:
    """New results replace old ones. Nothing else does, and a failure is never kept."""
    # Read only now, so that another update that ended meanwhile keeps its cells.
    cells = {cell.key: cell for cell in Results.read(board).to_cells(board)}
    for cell in (cell for cell in computed if cell.status in WORTH):
        if WORTH.index(cell.status) >= WORTH.index(cells.get(cell.key, cell).status):
            cells[cell.key] = cell
    if not cells:
        return
    lines = [Line.of(cell) for cell in sorted(cells.values(), key=reading_order)]
    results = Results(command=_command(board), cells=lines)
    if board.definition.extensible:
        write_text(board.path, board.source)
    write_text(board.file("json"), results.to_json())
    write_text(board.file("md"), results.page(board))
    fresh = sum(cell.status == "ok" for cell in computed)
    log.info(f"Wrote {board.file('md')}: {fresh} of its {len(cells)} cells are from this update.")


def _verify(
    board: Board, planned: Sequence[PlannedCell], seeds: int | None, task: str | None
) -> None:
    """A fault in the board's files should cost no runs."""
    Results.read(board)
    records_of(board)
    require_known_metrics(board)
    for cell in planned:
        if seeds not in (None, len(cell.seeds)) or task not in (None, cell.task):
            raise UsageError(
                f"--seeds and --task apply to new runs, and {cell.row.label} on {cell.source.name} "
                f"is on the board with others. Change them in {board.path}."
            )
    verify(planned, allow_missing=True)


def _with_rounding(
    board: Board, planned: Sequence[PlannedCell], cells: Sequence[Cell], options: Options
) -> list[Cell]:
    count = board.definition.rounding_seeds
    done = [(p, cell) for p, cell in zip(planned, cells, strict=True) if cell.status == "ok"]
    if count == 0 or not done:
        return list(cells)
    log.info("Measuring how far rounding alone moves each cell.")
    first_seeds = [replace(each, seeds=each.seeds[:count]) for each, _ in done]
    changes = measure_rounding(first_seeds, [cell for _, cell in done], options)
    return [cell for cell in cells if cell.status != "ok"] + [
        replace(cell, rounding={name: list(by_seed.values()) for name, by_seed in each.items()})
        for (_, cell), each in zip(done, changes, strict=True)
    ]


def _command(board: Board) -> str:
    """The command for the board, which names no folder above the working directory."""
    folder = board.path.parent.resolve()
    inside = folder.is_relative_to(Path.cwd().resolve())
    shown = folder.relative_to(Path.cwd().resolve()).as_posix() if inside else folder.name
    where = [] if shown == DEFAULT_FOLDER else ["--dir", shown]
    return shlex.join(["pubench", "leaderboard", "update", *where, "--board", board.name])
