"""The Python twin of `pubench report`."""

from collections.abc import Iterable
from pathlib import Path

from pubench.core.errors import UsageError
from pubench.core.files import write_text
from pubench.core.registry import Registry
from pubench.experiments.matching import reproductions
from pubench.reporting.report import render_report
from pubench.results.loading import load_cells
from pubench.results.store import Store


def report(
    out: str | Path = "report.html",
    *,
    results: str | Path | None = None,
    plugins: Iterable[str | Path] = (),
) -> Path:
    """Write a results folder as one HTML file that works offline. Nothing is run or fetched."""
    out = Path(out)
    if out.is_dir():
        raise UsageError(f"{out} is a folder. Name a file, such as {out / 'report.html'}.")
    if out.suffix.lower() not in {".html", ".htm"}:  # a slip must not overwrite a data file
        raise UsageError(f"The report is HTML, so its name must end in .html, unlike {out}.")
    if not (cells := load_cells(results)):
        raise UsageError(f"There are no results in {Store(results).folder}. Try `pubench run`.")
    write_text(out, render_report(cells, reproductions(Registry(plugins), cells)))
    return out
