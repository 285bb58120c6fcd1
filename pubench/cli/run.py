"""The commands that make results and show them: `run`, `reproduce` and `report`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option
from typer.core import TyperCommand

from pubench.cli import common
from pubench.core.errors import UsageError

Texts = list[str] | None  # separated by commas, or by repeating the option
Metrics = Annotated[Texts, Option(metavar="NAMES", help="The metrics to show.")]
Baseline = Annotated[
    str | None, Option(metavar="NAME", help="Add paired differences from this row.")
]
SideBySide = Annotated[bool, Option("--side-by-side", help="One table for all the settings.")]
Tabular = Annotated[bool, Option("--tabular", help="LaTeX: a bare tabular, with no float.")]
LatexLabel = Annotated[str | None, Option(metavar="LABEL", help="LaTeX: the table's label.")]
LatexNames = Annotated[
    Texts, Option("--latex-name", metavar="ROW=LATEX", help="LaTeX: print this for a row's name.")
]
SavePredictions = Annotated[
    bool, Option("--save-predictions", help="Keep each node's score, to load or to score again.")
]


class RunCommand(TyperCommand):
    """Takes the settings of every task as options, and lists them in its help."""

    allow_extra_args = ignore_unknown_options = True

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        from pubench.core.registry import Registry

        for task in Registry().tasks.working():
            rows = []
            for name, field in task.value.model_fields.items():
                default = "" if field.default is None else f"  [default: {field.default}]"
                text = (field.description or "") + default
                rows.append((f"--{name.replace('_', '-')} VALUES", text))
            title = f"Settings of the {task.name} task (several values give a table each)"
            with formatter.section(title):
                formatter.write_dl(rows)


def run(
    context: Context,
    methods: Annotated[
        Texts,
        Option(metavar="NAMES", help="Such as 'grab[epsilon=0.8|0.9],nre'. Default: grab,nre."),
    ] = None,
    datasets: Annotated[
        Texts, Option(metavar="NAMES", help="Names or paths. Default: digits.")
    ] = None,
    task: Annotated[
        str | None, Option(metavar="NAME", help="pu, ssl or a plugin's. Default: the methods' own.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Run a saved plan, in a board's format.")
    ] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", help="Run seeds 0 to N-1. Default: 10.")
    ] = None,
    seed: Annotated[
        list[int] | None, Option(metavar="K", help="Run this seed instead. May be repeated.")
    ] = None,
    tune: Annotated[
        bool, Option("--tune", help="Choose from each grid on validation nodes.")
    ] = False,
    format: common.Format = common.Style.table,
    metrics: Metrics = None,
    baseline: Baseline = None,
    side_by_side: SideBySide = False,
    tabular: Tabular = False,
    latex_label: LatexLabel = None,
    latex_names: LatexNames = None,
    device: common.Device = "auto",
    jobs: common.Jobs = None,
    timeout: common.Timeout = None,
    scheduler: common.Scheduler = None,
    shard: common.Shard = None,
    results: common.Results = None,
    save_predictions: SavePredictions = False,
    force: common.Force = False,
    dry_run: common.DryRun = False,
    debug: common.Debug = False,
    plugins: common.Plugins = None,
) -> None:
    """Run methods on datasets over seeds, and print a table. Stored runs are not run again."""
    request = common.given(locals())
    from pubench.api import benchmark

    with common.plugins_kept_off_stdout():
        done = benchmark(**_settings(request.pop("context").args) | request)
    if not (dry_run or shard):
        print(done.render())
    common.finish(done.cells)


def reproduce(
    experiments: Annotated[
        list[str],
        Argument(metavar="EXPERIMENT...", help="Names from `pubench list experiments`, or all."),
    ],
    methods: Annotated[
        Texts, Option(metavar="NAMES", help="These methods instead of the paper's.")
    ] = None,
    datasets: Annotated[
        Texts, Option(metavar="NAMES", help="These datasets instead of the paper's.")
    ] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", help="Run seeds 0 to N-1. Default: the experiment's.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write tables and figures here. Default: figures to ./figures."),
    ] = None,
    format: common.Format = common.Style.table,
    metrics: Metrics = None,
    baseline: Baseline = None,
    side_by_side: SideBySide = False,
    tabular: Tabular = False,
    latex_label: LatexLabel = None,
    latex_names: LatexNames = None,
    device: common.Device = "auto",
    jobs: common.Jobs = None,
    timeout: common.Timeout = None,
    scheduler: common.Scheduler = None,
    shard: common.Shard = None,
    results: common.Results = None,
    save_predictions: SavePredictions = False,
    force: common.Force = False,
    dry_run: common.DryRun = False,
    debug: common.Debug = False,
    plugins: common.Plugins = None,
) -> None:
    """Measure a paper's tables and figures, and set the results beside the published ones."""
    request = common.given(locals())
    from pubench.api import reproductions
    from pubench.boards.reproduce import render

    with common.plugins_kept_off_stdout():
        done, style = reproductions(**request)
    if not (dry_run or shard):
        print(render(done, style))
    counted = (row.get("missing_data", "") for each in done for row in each.design.counts)
    common.finish([cell for each in done for cell in each.cells], counted)


def report(
    out: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path("report.html"),
    results: common.Results = None,
    plugins: common.Plugins = None,
) -> None:
    """Write the stored results as one HTML file that works offline."""
    from pubench import api

    common.log.info(f"Wrote {api.report(out, results=results, plugins=plugins or ())}.")


def _settings(words: list[str]) -> dict[str, Any]:
    """The options that `run` does not declare. One with no value is a flag: --name or --no-name."""
    settings: dict[str, list[str]] = {}
    while words:
        option, has_value, value = words.pop(0).partition("=")
        if not option.startswith("--"):
            raise UsageError(
                f"Unexpected {option!r}. Separate several values by commas, with no space."
            )
        name = option.removeprefix("--").replace("-", "_")
        if not has_value and words and not words[0].startswith("--"):
            value = words.pop(0)
        elif not has_value:
            name, value = name.removeprefix("no_"), str(not name.startswith("no_"))
        settings.setdefault(name, []).append(value)
    return settings
