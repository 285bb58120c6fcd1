"""A board's Markdown page. It follows from the definition and the stored results alone."""

from collections.abc import Sequence
from dataclasses import replace

from pubench.core.errors import unknown
from pubench.leaderboard.definition import Board
from pubench.leaderboard.stored import Results
from pubench.reporting.layout import by_setting, caption, warnings
from pubench.reporting.standings import rank_notes, ranked_table, time_table
from pubench.reporting.table import escape_markdown
from pubench.results.cell import Cell
from pubench.tasks import TASKS


def render_page(board: Board, results: Results) -> str:
    definition, cells = board.definition, [cell.to_cell() for cell in results.cells]
    parts = [
        f"# {escape_markdown(definition.title)}",
        definition.description.strip(),
        f"This command writes the page, and `{board.name}.json` with the value for each seed:",
        f"    {results.command}",
    ]
    for group in by_setting(cells):
        parts += _section(board, group, [cell for cell in cells if cell.task == group[0].task])
    parts += ["## Notes", "\n".join(f"- {escape_markdown(note)}" for note in _notes(results))]
    return "\n\n".join(filter(None, parts)) + "\n"


def shown_metrics(board: Board, task: str) -> Sequence[str]:
    known = {metric for each in TASKS.values() for metric in each.metrics}
    for metric in board.definition.metrics:
        if metric not in known:
            raise unknown(f"metric in {board.file('toml')}:", metric, known)
    shown = [metric for metric in board.definition.metrics if metric in TASKS[task].metrics]
    return shown or TASKS[task].default_metrics


def _section(board: Board, cells: list[Cell], everything: list[Cell]) -> list[str]:
    """The tables of one setting. They have every dataset that the task has on the board."""
    first, datasets = cells[0], sorted({cell.dataset for cell in everything}, key=str.casefold)
    tables = [ranked_table(cells, m, datasets) for m in shown_metrics(board, first.task)]
    tables.append(time_table(cells, datasets))
    labels = {cell.label for cell in cells}
    absent = dict.fromkeys(cell.label for cell in everything if cell.label not in labels)
    title, _, protocol = caption(cells).partition(". ")
    return [
        f"## {escape_markdown(title)}",
        escape_markdown(protocol + f" Not run here: {', '.join(absent)}." * bool(absent)),
        *(
            replace(table, notes=warnings(cells) * (table is tables[0])).render("markdown")
            for table in tables
            if table.rows
        ),
    ]


def _notes(results: Results) -> list[str]:
    environments = dict.fromkeys(
        f"Made on {each.hardware} ({each.device}) with "
        + ", ".join(f"{name} {version}" for name, version in each.versions.items())
        + "."
        for cell in results.cells
        for each in cell.environments
    )
    return [*rank_notes(), *environments]
