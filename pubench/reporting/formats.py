"""Cells in each of the five output formats."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from pubench.core.files import FORMULA
from pubench.reporting.layout import (
    against_baseline,
    baseline_table,
    by_dataset,
    by_setting,
    choice_tables,
    score_table,
)
from pubench.results.cell import Cell
from pubench.tasks import TASKS


def render(
    cells: Sequence[Cell],
    style: str,
    metrics: Sequence[str] | None = None,
    baseline: str | None = None,
) -> str:
    """`table`, `markdown` and `latex` are for reading; `json` and `csv` hold values in 0 to 1."""
    if style == "json":
        return json.dumps(summaries(cells, baseline), indent=1)
    if style == "csv":
        return to_csv(flatten(summary, metrics) for summary in summaries(cells, baseline))
    tables = []
    for group in by_setting(cells):
        tables.append(score_table(group, metrics))
        if baseline:
            tables.append(baseline_table(group, baseline, metrics))
        tables += choice_tables(group)
    return "\n\n".join(table.render(style) for table in tables)


def summaries(cells: Sequence[Cell], baseline: str | None = None) -> list[dict[str, Any]]:
    """Each cell's summary. With a baseline, each metric gains its paired comparison."""
    by_cell = {id(cell): cell.summary() for cell in cells}
    for column in (c for group in by_setting(cells) for c in by_dataset(group).values()):
        for metric in TASKS[column[0].task].metrics if baseline else ():
            for cell, test in zip(
                column, against_baseline(column, str(baseline), metric), strict=True
            ):
                if test:
                    by_cell[id(cell)]["metrics"][metric] |= asdict(test)
    return list(by_cell.values())


def flatten(summary: Mapping[str, Any], metrics: Sequence[str] | None = None) -> dict[str, Any]:
    """A summary as one row: a metric's mean goes under its name, and the rest as in `f1_std`."""
    row = {name: value for name, value in summary.items() if name != "metrics"}
    for metric, figures in summary["metrics"].items():
        if not metrics or metric in metrics:
            row[metric] = figures["mean"]
            row |= {f"{metric}_{name}": value for name, value in figures.items() if name != "mean"}
    return row


def to_csv(rows: Iterable[Mapping[str, Any]]) -> str:
    """Rows as CSV that is safe to open in a spreadsheet. Lists and mappings are written as JSON."""
    rows, text = list(rows), io.StringIO()
    writer = csv.DictWriter(text, {name: None for row in rows for name in row}, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _csv_value(value) for name, value in row.items()} for row in rows)
    return text.getvalue().removesuffix("\n")


def _csv_value(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        return json.dumps(value)
    is_formula = isinstance(value, str) and re.match(FORMULA, value)
    return f"'{value}" if is_formula else value
