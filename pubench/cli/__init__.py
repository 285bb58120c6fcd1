"""The command line. Each command is a thin call of the Python API, which it imports late."""

import logging
import sys

import typer

from pubench.cli import catalog, check, leaderboard, new, rank, report, reproduce, run
from pubench.core.errors import UsageError

app = typer.Typer(
    help="Benchmarks for learning on graphs with few labels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help starts faster, and leaves brackets alone
)
app.command("run")(run.run)
app.command("reproduce")(reproduce.reproduce)
app.command("rank")(rank.rank)
app.add_typer(leaderboard.app, name="leaderboard")
app.command("report")(report.report)
app.command("list")(catalog.list_)
app.command("fetch")(catalog.fetch)
app.command("new")(new.new)
app.command("check")(check.check)


def main() -> None:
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
