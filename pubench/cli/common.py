"""Options and endings that several commands share."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

if TYPE_CHECKING:
    from pubench.results.cell import Cell

log = logging.getLogger("pubench")


class Style(StrEnum):
    table = "table"
    markdown = "markdown"
    latex = "latex"
    csv = "csv"
    json = "json"


Format = Annotated[Style, Option("--format", case_sensitive=False, help="The output format.")]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE.py", help="Load a plugin file. May be repeated."),
]
Device = Annotated[
    str, Option(metavar="NAMES", help="auto, cpu, cuda, or a list such as cuda:0,cuda:1.")
]
Jobs = Annotated[
    int | None, Option(metavar="N", help="Runs in parallel. Default: one a GPU, or one a core.")
]
Timeout = Annotated[float | None, Option(metavar="S", help="Seconds that a run may take.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on Dask: a scheduler's address or file.")
]
Shard = Annotated[str | None, Option(metavar="I/N", help="Do only part I of N, counting from 0.")]
Results = Annotated[
    Path | None,
    Option(metavar="DIR", help="The results folder. Default: $PUBENCH_RESULTS, or ./results."),
]
Force = Annotated[bool, Option("--force", help="Run again, whatever is stored.")]
DryRun = Annotated[bool, Option("--dry-run", help="Say how many runs remain, and stop.")]
Debug = Annotated[
    bool, Option("--debug", help="Run uncached in this process, and raise a method's errors.")
]


def given(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's arguments without those that were left out, so that Python's defaults apply."""
    return {name: value for name, value in arguments.items() if value is not None}


def plugins_kept_off_stdout() -> AbstractContextManager[object]:
    """Plugins are imported and checked in this process too, and may print as they please."""
    return redirect_stdout(sys.stderr)


def finish(cells: Sequence[Cell], missing_data: Iterable[str] = ()) -> None:
    """Say what went wrong in each cell, and exit with status 1 if a run failed."""
    from pubench.results.cell import name_seeds

    for message in filter(None, dict.fromkeys([*(c.missing_data for c in cells), *missing_data])):
        log.warning(message)
    for cell in cells:
        if seeds := [record.run.seed for record in cell.failures]:
            what = "failed" if cell.status == "failed" else "ran out of memory"
            which = name_seeds(seeds)
            log.error(
                f"{cell.label} on {cell.dataset} {what} ({which}): {cell.failures[0].error}\n"
                f"  To repeat it: {cell.command(seeds[0])} --debug"
            )
    if any(cell.status == "failed" for cell in cells):
        raise typer.Exit(1)
