"""`pubench reproduce`: running experiments, and writing them in each format."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pubench.boards.experiments import Design, Experiment, PlannedExperiment
from pubench.core.files import require_writable, write_text
from pubench.core.registry import summary_of
from pubench.plan.planner import verify
from pubench.reporting.formats import DATA_FORMATS, as_data, score_tables, summaries
from pubench.reporting.published import counts_summary, counts_table
from pubench.reporting.table import Format, Table
from pubench.results.cell import Cell
from pubench.runner.execute import execute
from pubench.runner.options import Options

if TYPE_CHECKING:
    from pubench.reporting.chart import Chart

log = logging.getLogger("pubench")
FIGURES = Path("figures")
SUFFIXES = {"markdown": "md", "latex": "tex", "csv": "csv", "json": "json"}


@dataclass(frozen=True)
class Reproduction:
    """An experiment with its results."""

    name: str
    experiment: Experiment
    design: Design
    cells: Sequence[Cell]

    def tables(self, style: Format) -> list[Table]:
        design, published = self.design, self.experiment.published
        title = summary_of(self.experiment)
        notes = list(design.notes)
        if left_out := self._left_out():
            notes.append(
                f"Not run by default: {left_out}. To run one, name it in --methods and --datasets."
            )
        chart = self.chart() if design.print_points else None
        own = [chart.table()] if chart else []
        own += [counts_table(design.counts, published)] if design.counts else []
        scores = [] if chart else score_tables(self.cells, style, published, title, notes)
        return scores + [
            replace(table, caption=f"{title} {table.caption}".strip(), notes=[*notes, *table.notes])
            for table in own
        ]

    def summaries(self, baseline: str | None = None) -> list[dict[str, Any]]:
        """The objects of `--format json`."""
        published = self.experiment.published
        counts = [counts_summary(row, published) for row in self.design.counts]
        rows = summaries(self.cells, baseline, published) + counts
        return [{"experiment": self.name, **row} for row in rows]

    def chart(self) -> Chart | None:
        """The figure, if there is anything to draw. Its caption names the cells that it lacks."""
        draw, done = self.design.chart, [cell for cell in self.cells if cell.status == "ok"]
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

    def write(self, out: Path | None, style: Format) -> None:
        """Write the figure or, if there is a folder for them, the tables."""
        written = []
        if chart := self.chart():
            written = chart.save((out or FIGURES) / self.name)
        elif self.design.chart:
            log.warning(" ".join([f"{self.name} has nothing to draw.", *self.design.notes]))
        elif out:
            for name, suffix in SUFFIXES.items():
                path = out / f"{self.name}.{suffix}"
                write_text(path, render([self], style.model_copy(update={"format": name})) + "\n")
                written.append(path)
        if written:
            log.info(f"Wrote {', '.join(map(str, written))}.")

    def _left_out(self) -> str:
        """The cells that the experiment spares by default, as a phrase."""
        rows = defaultdict(list)
        for cell in self.cells:
            if not (cell.seeds or cell.missing_data):
                rows[cell.label].append(cell.dataset)
        return "; ".join(f"{label} on {_phrase(datasets)}" for label, datasets in rows.items())


def run_experiments(
    planned: Sequence[PlannedExperiment], options: Options, style: Format, out: Path | None
) -> list[Reproduction]:
    """Run all the experiments' cells together, so that a run that they share is done once."""
    wanted = [cell for each in planned for cell in each.design.cells]
    verify(wanted, allow_missing=True)
    is_whole = not (options.dry_run or options.shard)
    if is_whole and (out or any(each.design.chart for each in planned)):
        require_writable(out or FIGURES, f"Cannot write to {out or FIGURES}", "--out")
    cells = iter(execute(wanted, options))
    done = [Reproduction(*each, list(islice(cells, len(each.design.cells)))) for each in planned]
    for each in done if is_whole else ():
        each.write(out, style)
    return done


def render(done: Sequence[Reproduction], style: Format) -> str:
    """All the experiments as one text, which for `json` and `csv` is one list of cells."""
    if style.format in DATA_FORMATS:
        return as_data([row for each in done for row in each.summaries(style.baseline)], style)
    return style.render([table for each in done for table in each.tables(style)])


def _phrase(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))
