"""A paper's values. They stand beside ours, and the two are never merged."""

import csv
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pubench.core.errors import UsageError
from pubench.reporting.table import STATUS_TEXT, Entry, Table, heading
from pubench.results.cell import Cell

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Published:
    """Values from a paper, with the columns and the units of `--format csv`."""

    rows: Sequence[Row] = ()
    source: str = ""
    """The citation."""

    @classmethod
    def read(cls, path: Path, source: str = "") -> "Published":
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                rows = list(csv.DictReader(file))
        except (OSError, UnicodeError) as error:
            raise UsageError(f"Cannot read the published values in {path}: {error}") from None
        return cls(
            [{k: _parsed(k, text) for k, text in row.items() if text} for row in rows], source
        )

    def matching(self, identity: Row) -> list[Row]:
        """The rows that agree with `identity` wherever both have a value."""
        return [row for row in self.rows if all(row.get(k, v) == v for k, v in identity.items())]

    def of(self, cell: Cell) -> dict[str, Any] | None:
        """The paper's `status` and `metrics` for a cell of the experiment that has these values."""
        for row in self.matching({"method": cell.method, "dataset": cell.dataset, **cell.setting}):
            names = [name for name in cell.metrics if name in row]
            metrics = {name: {"mean": row[name], "std": row.get(f"{name}_std")} for name in names}
            return {"status": row.get("status", "ok"), "metrics": metrics}
        return None


def counts_summary(row: Row, published: Published) -> dict[str, Any]:
    """A dataset's `counts`, with `published` and `difference` where the paper has the dataset."""
    for found in published.matching({"dataset": row["dataset"]}):
        theirs = {name: value for name, value in found.items() if name != "dataset"}
        difference = {name: n - theirs[name] for name, n in row["counts"].items() if name in theirs}
        return {**row, "published": theirs, "difference": difference}
    return dict(row)


def counts_table(rows: Sequence[Row], published: Published) -> Table:
    """Each dataset's counts, with the paper's and the difference under them."""
    summaries = [counts_summary(row, published) for row in rows]
    names = {n: None for s in summaries for n in [*s["counts"], *s.get("published", ())]}

    def line(summary: Row, part: str, form: str = ",", absent: str = "") -> list[Entry]:
        counts = map(summary.get(part, {}).get, names)
        return [Entry(absent if n is None else format(n, form if n else "")) for n in counts]

    lines = []
    for each in summaries:
        ours = line(each, "counts", absent=STATUS_TEXT.get(each["status"], ""))
        lines += stacked(
            each["dataset"], ours, line(each, "published"), line(each, "difference", "+,")
        )
    return Table("", [(text,) for text in ("Dataset", "Source", *map(heading, names))], lines)


def stacked(name: str, ours: list[Entry], *below: list[Entry]) -> list[list[Entry]]:
    """A row of ours, above the published one and the difference, where they hold anything."""
    others = zip(("published", "difference"), below, strict=True)
    return [[Entry(name), Entry("ours"), *ours]] + [
        [Entry(""), Entry(source), *row] for source, row in others if any(e.text for e in row)
    ]


def _parsed(column: str, text: str) -> Any:
    for kind in () if column in ("method", "dataset", "source") else (int, float):
        with suppress(ValueError):
            return kind(text)
    return text
