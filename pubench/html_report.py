"""The Python twin of `pubench report`."""

from collections.abc import Iterable
from pathlib import Path

from pubench.errors import UsageError
from pubench.experiments.matching import reproductions
from pubench.files import write_text
from pubench.registry import Registry
from pubench.report.html.page import render_report
from pubench.results.loading import load_cells
from pubench.results.store import Store


def write_report(
    out: str | Path = "report.html",
    *,
    results: str | Path | None = None,
    plugins: Iterable[str | Path] = (),
) -> Path:
    """Write a results folder as one HTML file that works offline. Nothing is run or fetched."""
    cells, out = load_cells(results), Path(out)
    if not cells:
        raise UsageError(f"There are no results in {Store(results).folder}. Try `pubench run`.")
    if out.is_dir():
        raise UsageError(f"{out} is a folder. Name a file, such as {out / 'report.html'}.")
    write_text(out, render_report(cells, reproductions(Registry(plugins), cells)))
    return out
