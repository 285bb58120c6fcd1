"""`pubench check`."""

from typing import Annotated

from typer import Argument, Exit, Option

from pubench.cli import common


def check(
    name: Annotated[str, Argument(help="A method or a dataset, such as 'mine[hidden=8]'.")],
    task: Annotated[
        str | None, Option(metavar="pu|ssl", help="Default: every task that the method serves.")
    ] = None,
    plugins: common.Plugins = None,
    debug: Annotated[bool, Option("--debug", help="Raise the first failure.")] = False,
) -> None:
    """Check that a method or a dataset keeps its contract with the harness."""
    from pubench.testing import checks_for

    checks, statuses = checks_for(name, task, plugins or ()), []
    for each in checks:
        status, reason = each.outcome(debug)
        statuses.append(status)
        line = f"{status:<8}{each.subject} ({each.kind})  {each.name}"
        print(f"{line}: {' '.join(reason.split())}" if reason else line, flush=True)
    if failed := statuses.count("failed"):
        common.log.error(f"{failed} of {len(checks)} checks failed. --debug gives a traceback.")
        raise Exit(1)
