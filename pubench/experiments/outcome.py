"""Experiments with their results: as text in each format, and as files."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pubench.core.files import write_text
from pubench.core.registry import summary_of
from pubench.experiments.planning import PlannedExperiment
from pubench.reporting.chart import Chart
from pubench.reporting.formats import flatten, to_csv
from pubench.reporting.layout import by_setting, choice_tables
from pubench.reporting.published import (
    cell_summary,
    comparison_columns,
    comparison_table,
    counts_summary,
    counts_table,
)
from pubench.reporting.table import Table
from pubench.results.cell import Cell

SUFFIXES = {"markdown": "md", "latex": "tex", "csv": "csv", "json": "json"}


@dataclass(frozen=True)
class Outcome:
    planned: PlannedExperiment
    cells: Sequence[Cell]

    def tables(self) -> list[Table]:
        """A table for each setting, or that of dataset statistics; then what tuning chose."""
        design, experiment = self.planned.design, self.planned.experiment
        tables = [comparison_table(cells, experiment.published) for cells in by_setting(self.cells)]
        if design.print_points and (chart := self.chart()):
            tables = [chart.table()]
        if design.counts:
            tables.append(counts_table(design.counts, experiment.published))
        title = summary_of(experiment)
        notes = list(design.notes)
        if left_out := self._left_out():
            notes.append(
                f"Not run by default: {left_out}. To run one, name it in --methods and --datasets."
            )
        titled = [
            replace(table, caption=f"{title} {table.caption}".strip(), notes=[*notes, *table.notes])
            for table in tables
        ]
        return titled + [
            table for cells in by_setting(self.cells) for table in choice_tables(cells)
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

    def chart(self) -> Chart | None:
        """The figure, if there is anything to draw. Its caption names the cells that it lacks."""
        draw, done = self.planned.design.chart, [c for c in self.cells if c.status == "ok"]
        chart = draw(done) if draw and done else None
        if not chart or not chart.points:
            return None
        lacking = {
            "Not run": self._left_out(),
            "No data": _phrase(cell.dataset for cell in self.cells if cell.missing_data),
            "Failed or out of memory": _phrase(
                f"{cell.label} on {cell.dataset}" for cell in self.cells if cell.failures
            ),
        }
        remarks = [f"{why}: {which}." for why, which in lacking.items() if which]
        return replace(chart, caption=" ".join([chart.caption, *remarks]))

    def _left_out(self) -> str:
        """The cells that the experiment spares by default, as a phrase."""
        rows = defaultdict(list)
        for cell in self.cells:
            if not (cell.seeds or cell.missing_data):
                rows[cell.label].append(cell.dataset)
        return "; ".join(f"{label} on {_phrase(datasets)}" for label, datasets in rows.items())


def render(outcomes: Sequence[Outcome], style: str) -> str:
    """All the outcomes as one text, which for `json` and `csv` is one list of cells."""
    if style == "json":
        return json.dumps([each for outcome in outcomes for each in outcome.summaries()], indent=1)
    if style == "csv":
        return to_csv(row for outcome in outcomes for row in outcome.rows())
    return "\n\n".join(table.render(style) for outcome in outcomes for table in outcome.tables())


def _phrase(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))
