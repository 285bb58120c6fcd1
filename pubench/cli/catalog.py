"""`pubench list` and `pubench fetch`."""

from typing import Annotated

from typer import Argument

from pubench.cli import common


def list_(
    kind: Annotated[str | None, Argument(metavar="[methods|datasets|experiments]")] = None,
    plugins: common.Plugins = None,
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
