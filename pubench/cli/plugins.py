"""The commands about what plugins offer: `list`, `fetch`, `new` and `check`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from pubench.cli import common

KINDS = "[methods|datasets|experiments|tasks|metrics|labelings|backbones]"


def list_(
    kind: Annotated[str | None, Argument(metavar=KINDS)] = None, plugins: common.Plugins = None
) -> None:
    """List what plugins offer. `list methods` also gives each method's parameters."""
    from tabulate import tabulate

    from pubench.api import describe
    from pubench.core.registry import Registry

    registry, sections = Registry(plugins or ()), []
    for section in [kind.lower()] if kind else ["methods", "datasets", "experiments"]:
        rows = describe(registry, section)
        for row in rows:
            if (params := row.pop("params", None)) and kind:
                row["description"] += "\n" + " ".join(f"{k}={v}" for k, v in params.items())
        if rows:
            headers = {name: name for name in rows[0]} | {"name": section}
            widths = [None] * (len(headers) - 1) + [80]
            sections.append(tabulate(rows, headers, maxcolwidths=widths, disable_numparse=True))
    print("\n\n".join(sections))


def fetch(
    datasets: Annotated[list[str], Argument(help="Names, such as cora,citeseer.")],
    plugins: common.Plugins = None,
) -> None:
    """Download and check datasets, for use offline."""
    from tabulate import tabulate

    from pubench import api

    print(tabulate(api.fetch(datasets, plugins or ()).to_dict("list"), headers="keys"))


def new(
    kind: Annotated[str, Argument(metavar="method|dataset")],
    name: Annotated[str, Argument(help="The name that commands will take, such as my-gcn.")],
    task: Annotated[
        str | None, Option(metavar="pu|ssl", help="A method's task. Default: pu.")
    ] = None,
    directory: Annotated[
        Path, Option("--dir", metavar="DIR", help="Where the folder pubench-NAME goes.")
    ] = Path(),
) -> None:
    """Write a small installable plugin package, with a test."""
    from pubench.testing import scaffold

    folder = scaffold.new(kind, name, task=task, directory=directory)
    print(folder)
    common.log.info(
        f"Install and check it:\n  pip install -e {shlex.quote(str(folder))}\n"
        f"  pubench check {name}"
    )


def check(
    name: Annotated[str, Argument(help="A method or a dataset, such as 'mine[hidden=8]'.")],
    task: Annotated[
        str | None, Option(metavar="NAME", help="Default: every task that the method serves.")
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
