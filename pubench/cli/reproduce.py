"""`pubench reproduce`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pubench.cli import common


def reproduce(
    experiments: Annotated[
        list[str],
        Argument(metavar="EXPERIMENT...", help="Names from `pubench list experiments`, or all."),
    ],
    methods: Annotated[
        list[str] | None, Option(metavar="NAMES", help="These methods instead of the paper's.")
    ] = None,
    datasets: Annotated[
        list[str] | None, Option(metavar="NAMES", help="These datasets instead of the paper's.")
    ] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", help="Run seeds 0 to N-1. Default: the experiment's.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write tables and figures here. Default: figures to ./figures."),
    ] = None,
    device: common.Device = "auto",
    jobs: common.Jobs = None,
    timeout: common.Timeout = None,
    scheduler: common.Scheduler = None,
    shard: common.Shard = None,
    results: common.Results = None,
    force: common.Force = False,
    dry_run: common.DryRun = False,
    debug: common.Debug = False,
    plugins: common.Plugins = None,
    style: common.Format = common.Style.table,
) -> None:
    """Measure a paper's tables and figures, and set the results beside the published ones."""
    request: dict[str, Any] = {k: v for k, v in locals().items() if v is not None and k != "style"}
    from pubench.experiments.api import run_experiments
    from pubench.experiments.outcome import render

    with common.plugins_kept_off_stdout():
        outcomes = run_experiments(**request)
    if not (dry_run or shard):
        print(render(outcomes, style))
    cells = [cell for outcome in outcomes for cell in outcome.cells]
    counted = [row for outcome in outcomes for row in outcome.planned.design.counts]
    said = {None, *(cell.missing_data for cell in cells)}
    for message in sorted({row.get("missing_data") for row in counted} - said, key=str):
        common.log.warning(message)
    common.finish(cells)
