"""`pubench leaderboard update` and `pubench leaderboard check`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from pubench.cli import common

app = typer.Typer(help="Keep results under version control, and check them.", no_args_is_help=True)

Folder = Annotated[Path, Option("--dir", metavar="DIR", help="The folder of the boards.")]
Boards = Annotated[str | None, Option(metavar="NAMES", help="Only these boards.")]
Methods = Annotated[list[str] | None, Option(metavar="NAMES", help="Only these methods.")]
Datasets = Annotated[list[str] | None, Option(metavar="NAMES", help="Only these datasets.")]


@app.command()
def update(
    folder: Folder = Path("leaderboards"),
    board: Boards = None,
    methods: Methods = None,
    datasets: Datasets = None,
    seeds: Annotated[
        int | None, Option(metavar="N", min=1, help="The seeds of runs that are new to a board.")
    ] = None,
    task: Annotated[str | None, Option(metavar="NAME", help="Their task.")] = None,
    device: common.Device = "auto",
    jobs: common.Jobs = None,
    timeout: common.Timeout = None,
    scheduler: common.Scheduler = None,
    results: common.Results = None,
    force: common.Force = False,
    dry_run: common.DryRun = False,
    plugins: common.Plugins = None,
) -> None:
    """Compute boards and write their pages. In an empty folder, start a board."""
    request = common.given(locals())
    from pubench.boards.update import update

    common.finish([cell for cells in update(**request).values() for cell in cells])


@app.command()
def check(
    folder: Folder = Path("leaderboards"),
    board: Boards = None,
    methods: Methods = None,
    datasets: Datasets = None,
    seeds: Annotated[int | None, Option(metavar="N", help="Only the first N seeds.")] = None,
    allow_missing: Annotated[
        bool, Option("--allow-missing", help="Pass though a stored cell cannot be recomputed here.")
    ] = False,
    device: Annotated[
        str | None, Option(metavar="NAMES", help="Default: the kind of device that made each cell.")
    ] = None,
    jobs: common.Jobs = None,
    timeout: common.Timeout = None,
    scheduler: common.Scheduler = None,
    plugins: common.Plugins = None,
) -> None:
    """Recompute boards, never from stored runs, and fail if a number moved."""
    request = common.given(locals())
    from pubench.boards.check import check

    with common.plugins_kept_off_stdout():
        verdict = check(**request)
    print(verdict.render())
    raise typer.Exit(0 if verdict.passed else 1)
