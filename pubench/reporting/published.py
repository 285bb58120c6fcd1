"""A paper's values, and how results are set beside them. The two are never merged."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pubench.core.errors import UsageError
from pubench.reporting.layout import STATUS_TEXT, by_dataset, heading, score_table
from pubench.reporting.table import Entry, Table
from pubench.results.cell import Cell
from pubench.tasks import TASKS

Row = Mapping[str, Any]
SOURCES = ("ours", "published", "difference")


@dataclass(frozen=True)
class Published:
    """Values from a paper, with the columns and the units of `--format csv`."""

    rows: Sequence[Row] = ()

    @classmethod
    def read(cls, path: Path) -> "Published":
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                rows = list(csv.DictReader(file))
        except (OSError, UnicodeError) as error:
            raise UsageError(f"Cannot read the published values in {path}: {error}") from None
        return cls([{k: _parsed(k, text) for k, text in row.items() if text} for row in rows])

    def find(self, **identity: Any) -> dict[str, Any]:
        """The other columns of the row that agrees with `identity` wherever both have a value."""
        for row in self.rows:
            if all(row.get(name, value) == value for name, value in identity.items()):
                return {name: value for name, value in row.items() if name not in identity}
        return {}

    def of(self, cell: Cell) -> dict[str, Any] | None:
        """The paper's `status` and `metrics` for a cell of the experiment that has these values."""
        if not (row := self.find(method=cell.method, dataset=cell.dataset, **cell.setting)):
            return None
        metrics = {
            metric: {"mean": row[metric], "std": row.get(f"{metric}_std")}
            for metric in TASKS[cell.task].metrics
            if metric in row
        }
        return {"status": row.get("status", "ok"), "metrics": metrics}


def cell_summary(cell: Cell, published: Published) -> dict[str, Any]:
    """The cell's summary, with `published` and `difference` where the paper has the cell."""
    summary = cell.summary()
    if not (theirs := published.of(cell)):
        return summary
    difference = {
        metric: ours["mean"] - theirs["metrics"][metric]["mean"]
        for metric, ours in summary["metrics"].items()
        if metric in theirs["metrics"]
    }
    return summary | {"published": theirs, "difference": difference}


def counts_summary(row: Row, published: Published) -> dict[str, Any]:
    """A dataset's `counts`, with `published` and `difference` where the paper has the dataset."""
    if not (theirs := published.find(dataset=row["dataset"])):
        return dict(row)
    difference = {name: n - theirs[name] for name, n in row["counts"].items() if name in theirs}
    return {**row, "published": theirs, "difference": difference}


def comparison_columns(summary: Row) -> dict[str, Any]:
    """A summary's `published` and `difference` as columns such as `published_f1_std`."""
    theirs = dict(summary.get("published", {}))
    for metric, figures in theirs.pop("metrics", {}).items():
        theirs |= {metric: figures["mean"], f"{metric}_std": figures["std"]}
    parts = {"published": theirs, "difference": summary.get("difference", {})}
    return {f"{part}_{name}": v for part, values in parts.items() for name, v in values.items()}


def comparison_table(cells: Sequence[Cell], published: Published) -> Table:
    """The score table of one setting, with the paper's values and the difference under each row."""
    table, metrics = score_table(cells), TASKS[cells[0].task].default_metrics
    summaries = {(cell.label, cell.dataset): cell_summary(cell, published) for cell in cells}
    if not any("published" in summary for summary in summaries.values()):
        return table
    rows: list[list[Entry]] = []
    for label, *ours in table.rows:
        line = [summaries.get((label.text, dataset), {}) for dataset in by_dataset(cells)]
        theirs = [_score_texts(summary, metric) for summary in line for metric in metrics]
        rows += _stacked(label, ours, theirs)
    return replace(table, columns=[table.columns[0], ("", "Source"), *table.columns[1:]], rows=rows)


def counts_table(rows: Sequence[Row], published: Published) -> Table:
    """Each dataset's counts, with the paper's and the difference under them."""
    summaries = [counts_summary(row, published) for row in rows]
    names = {n: None for s in summaries for n in [*s["counts"], *s.get("published", ())]}
    lines: list[list[Entry]] = []
    for summary in summaries:
        absent = STATUS_TEXT.get(summary["status"], "")
        ours = [Entry(_number(summary["counts"].get(name), ",") or absent) for name in names]
        theirs, difference = summary.get("published", {}), summary.get("difference", {})
        texts = [(_number(theirs.get(n), ","), _number(difference.get(n), "+,")) for n in names]
        lines += _stacked(Entry(summary["dataset"]), ours, texts)
    return Table("", [("", text) for text in ("Dataset", "Source", *map(heading, names))], lines)


def _stacked(label: Entry, ours: list[Entry], theirs: list[tuple[str, str]]) -> Iterator[list]:
    yield [label, Entry(SOURCES[0]), *ours]
    for source, texts in zip(SOURCES[1:], zip(*theirs, strict=True), strict=False):
        if any(texts):
            yield [Entry(""), Entry(source), *map(Entry, texts)]


def _score_texts(summary: Row, metric: str) -> tuple[str, str]:
    theirs = summary.get("published", {"status": "ok", "metrics": {}})
    if metric not in theirs["metrics"]:
        return STATUS_TEXT.get(theirs["status"], ""), ""
    figures = [value for value in theirs["metrics"][metric].values() if value is not None]
    difference = summary["difference"].get(metric)
    points = "" if difference is None else f"{100 * difference:+z.1f}"
    return " ± ".join(f"{100 * value:.1f}" for value in figures), points


def _number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form if value else "")


def _parsed(column: str, text: str) -> Any:
    for kind in () if column in ("method", "dataset") else (int, float):
        with suppress(ValueError):
            return kind(text)
    return text
