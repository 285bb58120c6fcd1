"""`pubench run`."""

from typing import Annotated, Any

from typer import Option

from pubench.cli import common

Text = str | None
Texts = list[str] | None  # separated by commas, or by repeating the option


def run(
    methods: Annotated[
        Texts,
        Option(metavar="NAMES", help="Such as 'grab[epsilon=0.8|0.9],nre'. Default: grab,nre."),
    ] = None,
    datasets: Annotated[
        Texts, Option(metavar="NAMES", help="Names or paths. Default: digits.")
    ] = None,
    task: Annotated[
        Text, Option(metavar="pu|ssl", help="Default: what the methods are for.")
    ] = None,
    seeds: Annotated[int, Option(metavar="N", help="Run seeds 0 to N-1.")] = 10,
    seed: Annotated[int | None, Option(metavar="K", help="Run this one seed instead.")] = None,
    label_rate: Annotated[
        Texts, Option(metavar="RATES", help="PU: shares of the positives to label. Default: 0.5.")
    ] = None,
    prior: Annotated[
        Texts,
        Option(metavar="unknown,known", help="PU: the prior that methods get. Default: unknown."),
    ] = None,
    labeling: Annotated[
        Texts,
        Option(
            metavar="random,degree,cluster",
            help="PU: which positives are labeled. Default: random.",
        ),
    ] = None,
    sizes: Annotated[
        Text, Option(metavar="TRAIN,VAL,TEST", help="SSL: the sizes of the split.")
    ] = None,
    split_seed: Annotated[
        int | None, Option(metavar="N", help="Hold one split fixed. Default: a split a seed.")
    ] = None,
    tune: Annotated[
        bool, Option("--tune", help="Choose from each grid on validation nodes.")
    ] = False,
    validation: Annotated[
        Text,
        Option(
            metavar="positives|negatives",
            help="PU: tune on known positives (the default), or on both classes.",
        ),
    ] = None,
    metrics: Annotated[Texts, Option(metavar="NAMES", help="The metrics to show.")] = None,
    baseline: Annotated[
        Text, Option(metavar="NAME", help="Add paired differences from this row.")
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
    """Run methods on datasets over seeds, and print a table. Stored runs are not run again."""
    request: dict[str, Any] = {k: v for k, v in locals().items() if v is not None and k != "style"}
    from pubench.api import benchmark

    with common.plugins_kept_off_stdout():
        done = benchmark(**request)
    if not (dry_run or shard):
        print(done.render(style))
    common.finish(done.cells)
