"""Experiments with their results: as text in each format, and as files."""

import inspect
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pubench.experiments.planning import PlannedExperiment
from pubench.files import write_text
from pubench.report.formats import flatten, to_csv
from pubench.report.layout import by_setting
from pubench.report.published import (
    cell_summary,
    comparison_columns,
    comparison_table,
    counts_summary,
    counts_table,
)
from pubench.report.table import Table
from pubench.results.cell import Cell

log = logging.getLogger("pubench")
LEFT_OUT = "Not run unless both --methods and --datasets name it: {}."
SUFFIXES = {"markdown": "md", "latex": "tex", "csv": "csv", "json": "json"}


@dataclass(frozen=True)
class Outcome:
    planned: PlannedExperiment
    cells: Sequence[Cell]

    def tables(self) -> list[Table]:
        """One table for each setting, or the table of dataset statistics."""
        design, experiment = self.planned.design, self.planned.experiment
        tables = [comparison_table(cells, experiment.published) for cells in by_setting(self.cells)]
        if design.counts:
            tables.append(counts_table(design.counts, experiment.published))
        title = " ".join(inspect.cleandoc(experiment.__doc__ or "").split("\n\n")[0].split())
        notes = [*design.notes, *[LEFT_OUT.format(self._left_out())] * bool(self._left_out())]
        return [
            replace(
                table,
                caption=f"{title} {table.caption}".strip(),
                notes=[*notes, *table.notes],
            )
            for table in tables
        ]

    def summaries(self) -> list[dict[str, Any]]:
        """The objects of `--format json`."""
        published = self.planned.experiment.published
        summaries = [cell_summary(cell, published) for cell in self.cells]
        summaries += [counts_summary(row, published) for row in self.planned.design.counts]
        return [{"experiment": self.planned.name, **summary} for summary in summaries]

    def rows(self) -> list[dict[str, Any]]:
        """The rows of `--format csv`."""
        nested = ("counts", "published", "difference")
        return [
            flatten({"metrics": {}} | {k: v for k, v in summary.items() if k not in nested})
            | summary.get("counts", {})
            | comparison_columns(summary)
            for summary in self.summaries()
        ]

    def write_tables(self, folder: Path) -> list[Path]:
        paths = {style: folder / f"{self.planned.name}.{end}" for style, end in SUFFIXES.items()}
        for style, path in paths.items():
            write_text(path, render([self], style) + "\n")
        return list(paths.values())

    def write_figure(self, folder: Path) -> list[Path]:
        draw, name = self.planned.design.chart, self.planned.name
        done = [cell for cell in self.cells if cell.status == "ok"]
        chart = draw(done) if draw and done else None
        if not chart or not chart.points:
            log.warning(f"{name} has no results to draw.")
            return []
        absent = dict.fromkeys(cell.dataset for cell in self.cells if cell.missing_data)
        lost = {f"{cell.label} on {cell.dataset}": None for cell in self.cells if cell.failures}
        caption = [
            chart.caption,
            *([f"Not run: {self._left_out()}."] if self._left_out() else []),
            *([f"No data: {', '.join(absent)}."] if absent else []),
            *([f"Failed or out of memory: {', '.join(lost)}."] if lost else []),
        ]
        return replace(chart, caption=" ".join(caption)).save(folder / name)

    def _left_out(self) -> str:
        """The cells that the experiment spares by default, as a phrase."""
        rows: dict[str, dict[str, None]] = {}
        for cell in self.cells:
            if not (cell.seeds or cell.missing_data):
                rows.setdefault(cell.label, {})[cell.dataset] = None
        return "; ".join(f"{label} on {', '.join(datasets)}" for label, datasets in rows.items())


def render(outcomes: Sequence[Outcome], style: str) -> str:
    """All the outcomes as one text, which for `json` and `csv` is one list of cells."""
    if style == "json":
        return json.dumps([each for outcome in outcomes for each in outcome.summaries()], indent=1)
    if style == "csv":
        return to_csv(row for outcome in outcomes for row in outcome.rows())
    return "\n\n".join(table.render(style) for outcome in outcomes for table in outcome.tables())
