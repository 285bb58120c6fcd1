"""A board's Markdown page. It follows from the definition and the stored results alone."""

from collections.abc import Sequence

from pubench.core.errors import unknown
from pubench.leaderboard.definition import Board
from pubench.leaderboard.stored import Results
from pubench.reporting.standings import board_page
from pubench.tasks import TASKS


def render_page(board: Board, results: Results) -> str:
    cells = [stored.to_cell() for stored in results.cells]
    for cell, stored in zip(cells, results.cells, strict=True):
        for record in cell.records:
            vars(record.provenance).update(stored.environments[0].model_dump(exclude={"device"}))
    about = board.definition.model_dump(include={"title", "description", "metrics"})
    return board_page(cells, command=results.command, **about)


def shown_metrics(board: Board, task: str) -> Sequence[str]:
    known = {metric for each in TASKS.values() for metric in each.metrics}
    for metric in board.definition.metrics:
        if metric not in known:
            raise unknown(f"metric in {board.file('toml')}:", metric, known)
    shown = [metric for metric in board.definition.metrics if metric in TASKS[task].metrics]
    return shown or TASKS[task].default_metrics
