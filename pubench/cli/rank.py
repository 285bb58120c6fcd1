"""`pubench rank`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from pubench.cli import common
from pubench.core.errors import UsageError


def _option(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, show_default=False)


def rank(
    *,
    edges: Annotated[
        Path | None, _option("FILE", "A row for each edge. Without it: a nearest-neighbour graph.")
    ] = None,
    nodes: Annotated[
        Path | None, _option("FILE", "A row of features for each node. Without it: the structure.")
    ] = None,
    positives: Annotated[Path, _option("FILE", "The ids of the known positives, one a line.")],
    negatives: Annotated[
        Path | None, _option("FILE", "The ids of cleared nodes, which leave the list.")
    ] = None,
    reviewed: Annotated[
        list[Path] | None, _option("FILE", "A queue with verdicts filled in. May be repeated.")
    ] = None,
    out: Annotated[
        Path | None, _option("FILE", "The ranked list: .csv, .tsv, .csv.gz or .parquet.")
    ] = None,
    queue: Annotated[
        Path | None, _option("FILE", "Write the next nodes to review, each with a reason.")
    ] = None,
    queue_size: Annotated[int | None, _option("N", "The nodes in a queue. Default: 100.")] = None,
    report: Annotated[Path | None, _option("FILE.html", "Write one offline page.")] = None,
    summary: Annotated[
        Path | None, _option("FILE", "Write what was read and found as JSON.")
    ] = None,
    method: Annotated[str | None, _option("NAME", "Any PU method. Default: crossfit.")] = None,
    compare: Annotated[
        str | None, _option("NAMES", "Rank these methods too, by the held-out positives.")
    ] = None,
    prior: Annotated[
        float | None, _option("SHARE", "The positives' share of the rest. Default: estimated.")
    ] = None,
    id_column: Annotated[
        str | None, _option("COLUMN", "Of the nodes. Default: the one called id, or the first.")
    ] = None,
    source_column: Annotated[str | None, _option("COLUMN", "One end of the edges.")] = None,
    target_column: Annotated[str | None, _option("COLUMN", "Their other end.")] = None,
    weight_column: Annotated[
        str | None, _option("COLUMN", "The edges' weights. Default: the names tell.")
    ] = None,
    time_column: Annotated[str | None, _option("COLUMN", "The edges' times.")] = None,
    type_column: Annotated[str | None, _option("COLUMN", "The edges' types.")] = None,
    undirected: Annotated[
        bool | None, Option("--undirected/--directed", help="Default: the edges tell.")
    ] = None,
    bipartite: Annotated[
        bool | None,
        Option("--bipartite/--no-bipartite", help="Whether the two ends are two sets of ids."),
    ] = None,
    positives_column: Annotated[
        str | None, _option("COLUMN", "The ids among the positives and the negatives.")
    ] = None,
    features: Annotated[list[str] | None, _option("COLUMNS", "Use only these features.")] = None,
    exclude: Annotated[list[str] | None, _option("COLUMNS", "Use all but these.")] = None,
    categorical: Annotated[
        list[str] | None, _option("COLUMNS", "Read these as categories.")
    ] = None,
    header: Annotated[
        bool | None,
        Option("--header/--no-header", help="Whether the edges have one. Default: the ids tell."),
    ] = None,
    separator: Annotated[str | None, _option("CHARACTER", "Default: found in each file.")] = None,
    decimal: Annotated[str | None, _option("point|comma", "Default: the numbers tell.")] = None,
    duplicates: Annotated[
        str | None, _option("first|last", "Which of a node's conflicting rows to keep.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The seed of the folds and the method.")] = 0,
    device: common.Device = "auto",
    plugins: common.Plugins = None,
) -> None:
    """Rank the nodes of your own graph, given some known positives.

    A COLUMN is a name or a position: 1 is the first and -1 the last. COLUMNS are joined by commas,
    and may be ranges such as 2:10.
    """
    given = {name: value for name, value in locals().items() if value is not None}
    from pubench.ranking.fitting import MethodFailed
    from pubench.ranking.options import RankOptions
    from pubench.ranking.pipeline import run_ranking
    from pubench.ranking.wording import describe_findings, describe_input

    sources = {role: given.pop(role, None) for role in ("edges", "nodes", "positives", "negatives")}
    options = RankOptions.configure("rank", given | {"progress": True})
    if not options.destinations:
        raise UsageError("There is nothing to write. Give --out FILE, --queue FILE or both.")
    try:
        found = run_ranking(sources, options, lambda *read: _say(describe_input(*read))).summary
    except MethodFailed as error:
        common.log.error(f"Error: {error}")
        raise typer.Exit(1) from None
    _say(describe_findings(found))
    if any("error" in row for row in found["comparison"]):
        raise typer.Exit(1)


def _say(text: str) -> None:
    """Print, whatever characters the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
