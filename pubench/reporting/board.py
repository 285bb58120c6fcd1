"""The Markdown page of a leaderboard."""

from collections.abc import Sequence

from pubench.reporting import formats
from pubench.reporting.frame import Frame, environment, reading_order
from pubench.reporting.pages import templates
from pubench.reporting.published import Published
from pubench.reporting.standings import NOTES, Standings, ranked_table, time_table
from pubench.results.cell import Cell


def board_page(
    cells: Sequence[Cell],
    *,
    title: str,
    description: str,
    command: str,
    metrics: Sequence[str] = (),
    published: Published | None = None,
) -> str:
    """A board as Markdown. The summary is by its first metric, and `description` is Markdown."""
    frame = Frame(sorted(cells, key=reading_order))
    tasks = {t: [m for m in metrics if m in t.metrics] or t.default_metrics for t in frame.tasks}
    made = {f"Made on {environment(r)}.": None for cell in frame.cells for r in cell.records}
    notes = [*NOTES, " ".join(formats.dataset_notes(frame)), *made]
    page = templates("pubench.reporting").get_template("board.md")
    parts = {"Standings": Standings, "ranked_table": ranked_table, "time_table": time_table}
    about = {"title": title, "description": description.strip(), "command": command}
    return page.render(
        parts | about, formats=formats, tasks=tasks, published=published, notes=notes
    )
