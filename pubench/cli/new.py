"""`pubench new`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pubench.cli import common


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
    from pubench import scaffold

    folder = scaffold.new(kind, name, task=task, directory=directory)
    print(folder)
    common.log.info(
        f"Install and check it:\n  pip install -e {shlex.quote(str(folder))}\n"
        f"  pubench check {name}"
    )
