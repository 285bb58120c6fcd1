"""`pubench report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pubench.cli import common


def report(
    out: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path("report.html"),
    results: common.Results = None,
    plugins: common.Plugins = None,
) -> None:
    """Write the stored results as one HTML file that works offline."""
    from pubench import html_report

    common.log.info(f"Wrote {html_report.report(out, results=results, plugins=plugins or ())}.")
