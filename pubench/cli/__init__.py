"""The command line. Each command is a thin call of the Python API, which it imports late."""

import atexit
import gc
import logging
import sys
from typing import Annotated

import typer

from pubench.cli import leaderboard, plugins, rank, run
from pubench.core.errors import UsageError

app = typer.Typer(
    help="Benchmarks for learning on graphs with few labels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help starts faster, and leaves brackets alone
)
app.command("run", cls=run.RunCommand)(run.run)
app.command("reproduce")(run.reproduce)
app.command("rank")(rank.rank)
app.add_typer(leaderboard.app, name="leaderboard")
app.command("report")(run.report)
app.command("list")(plugins.list_)
app.command("fetch")(plugins.fetch)
app.command("new")(plugins.new)
app.command("check")(plugins.check)


@app.callback(invoke_without_command=True)
def options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        from importlib import metadata

        print(f"pubench {metadata.version('pubench')}")
        raise typer.Exit


def main() -> None:
    atexit.register(gc.freeze)  # else Python spends a tenth of a second on garbage as it ends
    log = logging.getLogger("pubench")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="pubench")
    except UsageError as error:
        log.error(f"Error: {error}")
        sys.exit(2)
    except SystemExit as end:
        if end.code == 130:  # Typer's answer to Ctrl-C
            log.error("Interrupted. Finished runs are kept: the same command carries on from here.")
        raise
