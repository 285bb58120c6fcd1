"""The Python twins of the commands, which return data frames."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pubench.core.errors import UsageError, unknown
from pubench.core.files import write_text
from pubench.core.registry import (
    BY_TASK,
    KINDS,
    PluginFiles,
    Registry,
    name_key,
    summary_of,
    title_of,
)
from pubench.core.specs import split_values
from pubench.data.loading import graph_counts
from pubench.plan.datasets import find_sources
from pubench.plan.planner import (
    DEFAULT_DATASET,
    DEFAULT_SEEDS,
    PlannedCell,
    Seeds,
    checked_seeds,
    plan,
    verify,
)
from pubench.reporting.formats import flatten, render, summaries
from pubench.reporting.table import Format
from pubench.results.cell import Cell
from pubench.results.store import Store
from pubench.runner.execute import execute
from pubench.runner.options import Options

if TYPE_CHECKING:
    from pandas import DataFrame

    from pubench.boards.reproduce import Reproduction
    from pubench.core.graph import Graph


@dataclass(frozen=True)
class Benchmark:
    """The cells of one `run`, and how they are to be shown."""

    cells: list[Cell]
    style: Format

    def render(self) -> str:
        return render(self.cells, self.style)


class LeaderboardError(AssertionError):
    """A board failed its check. `findings` has a row for each cell."""

    def __init__(self, message: str, findings: DataFrame) -> None:
        super().__init__(message)
        self.findings = findings


def run(methods: Any = None, datasets: Any = None, **options: Any) -> Any:
    """Run methods on datasets. Returns one row a table cell or, given a `format`, the text.

    The options are those of `pubench run`, such as `seeds=3`, `label_rate=[0.5, 0.2]`, `tune=True`
    and `plugins=["mine.py"]`. A method may be a name, a `Method` class or an instance. A dataset
    may be a name, a path, a `Graph` or a PyG `Data`; a dict gives several objects their names.
    A failed run does not raise: see the `status` column.
    """
    done = benchmark(methods, datasets, **options)
    if "format" in options:
        return done.render()
    rows = summaries(done.cells, done.style.baseline)
    return _frame(flatten(row, done.style.metrics) for row in rows)


def benchmark(
    methods: Any = None,
    datasets: Any = None,
    *,
    config: str | Path | None = None,
    task: str | None = None,
    seeds: Seeds | None = None,
    seed: Seeds | None = None,
    tune: bool = False,
    plugins: PluginFiles = (),
    **others: Any,
) -> Benchmark:
    """`run`, with the cells as objects."""
    options, style = (_take(kind, "run", others) for kind in (Options, Format))
    seeds = seeds if seed is None else split_values(seed)
    if config:
        if given := [*others, *(["task"] if task else []), *(["tune"] if tune else [])]:
            raise UsageError(f"With a config, set {', '.join(given)} in its file, {config}.")
        cells, metrics = _saved_plan(Path(config), methods, datasets, seeds, plugins)
        style = style.model_copy(update={"metrics": style.metrics or metrics or None})
    else:
        registry = Registry(plugins)
        _require_known_options(others, registry)
        if methods is None:
            methods = registry.tasks[task or "pu"].value.default_methods
        datasets = DEFAULT_DATASET if datasets is None else datasets
        seeds = DEFAULT_SEEDS if seeds is None else seeds
        cells = plan(registry, methods, datasets, task=task, seeds=seeds, tune=tune, **others)
    style = _resolved(style, cells)
    verify(cells)
    return Benchmark(execute(cells, options), style)


def reproduce(experiments: str | Iterable[str], **options: Any) -> Any:
    """Run experiments, or `all`. Returns one row a cell or, given a `format`, the text.

    The options are those of `pubench reproduce`, such as `methods="grab,nre"`, `seeds=3` and
    `out="tables"`. Figures go to `out`, or else to ./figures. A failed run does not raise: see the
    `status` column.
    """
    from pubench.boards.reproduce import render

    done, style = reproductions(experiments, **options)
    if "format" in options:
        return render(done, style)
    rows = (row for each in done for row in each.summaries(style.baseline))
    return _frame(flatten(row, style.metrics) for row in rows)


def reproductions(
    experiments: str | Iterable[str],
    *,
    methods: Any = None,
    datasets: Any = None,
    seeds: Seeds | None = None,
    out: str | Path | None = None,
    plugins: PluginFiles = (),
    **others: Any,
) -> tuple[list[Reproduction], Format]:
    """`reproduce`, with the experiments as objects."""
    from pubench.boards.experiments import plan_experiments
    from pubench.boards.reproduce import run_experiments

    style, options = _take(Format, "reproduce", others), Options.configure("reproduce", others)
    planned = plan_experiments(Registry(plugins), experiments, methods, datasets, seeds)
    style = _resolved(style, [cell for each in planned for cell in each.design.cells])
    return run_experiments(planned, options, style, Path(out) if out else None), style


def update_leaderboard(folder: str | Path = "leaderboards", **options: Any) -> DataFrame:
    """Compute and write boards, and return one row for each selected cell.

    The options are the command's, such as `board="smoke"` and `plugins=["mine.py"]`. A failed run
    does not raise: see the `status` column.
    """
    from pubench.boards.update import update

    boards = update(folder, **options)
    return _frame({"board": b, **flatten(cell.summary())} for b in boards for cell in boards[b])


def check_leaderboard(folder: str | Path = "leaderboards", **options: Any) -> DataFrame:
    """Recompute boards, and return one row a cell, with its `outcome`.

    Where the command would fail, this raises `LeaderboardError`, so a call of it is a whole test.
    """
    from pubench.boards.check import check

    verdict = check(folder, **options)
    findings = _frame(map(asdict, verdict.findings))
    if not verdict.passed:
        raise LeaderboardError(verdict.render(), findings)
    return findings


def report(
    out: str | Path = "report.html", *, results: str | Path | None = None, plugins: PluginFiles = ()
) -> Path:
    """Write a results folder as one HTML file that works offline. Nothing is run or fetched."""
    from pubench.boards.experiments import stored_reproductions
    from pubench.reporting.report import render_report

    out, store, registry = Path(out), Store(results), Registry(plugins)
    if out.is_dir():
        raise UsageError(f"{out} is a folder. Name a file, such as {out / 'report.html'}.")
    if out.suffix.lower() not in {".html", ".htm"}:  # a slip must not overwrite a data file
        raise UsageError(f"The report is HTML, so its name must end in .html, unlike {out}.")
    if not (cells := store.cells(registry)):
        raise UsageError(f"There are no results in {store.folder}. Try `pubench run`.")
    write_text(out, render_report(cells, stored_reproductions(registry, cells)))
    return out


def load_dataset(name: str | Path, plugins: PluginFiles = ()) -> Graph:
    """The graph of one dataset, with its labels."""
    return find_sources(Registry(plugins), name)[0].graph


def fetch(datasets: str | Sequence[str], plugins: PluginFiles = ()) -> DataFrame:
    """Download and check datasets, for use offline. Returns their sizes."""
    sources = find_sources(Registry(plugins), datasets)
    return _frame({"dataset": source.name, **graph_counts(source.graph)} for source in sources)


def available(kind: str = "methods", plugins: PluginFiles = ()) -> DataFrame:
    """What plugins offer: `methods`, `datasets`, `experiments`, `tasks`, `metrics` and so on."""
    return _frame(describe(Registry(plugins), kind))


def describe(registry: Registry, kinds: str) -> list[dict[str, Any]]:
    if (kind := kinds.removesuffix("s")) not in KINDS:
        raise unknown("kind", kinds, [f"{kind}s" for kind in KINDS])
    rows = []
    for tasks in [[task.name] for task in registry.tasks] if kind in BY_TASK else [[]]:
        for entry in registry.catalog(kind, *tasks).working():
            row: dict[str, Any] = {"name": entry.name}
            if tasks:
                row["task"] = tasks[0]
            row["description"] = summary_of(getattr(entry.value, "function", entry.value))
            if kind in ("method", "task"):
                row["params"] = entry.value.model_construct().params
            rows.append(row)
    return rows


def _saved_plan(
    path: Path, methods: Any, datasets: Any, seeds: Seeds | None, plugins: PluginFiles
) -> tuple[list[PlannedCell], list[str]]:
    from pubench.boards.definition import Board, Selection, plan_boards

    board = Board.read(path, plugins)
    cells = list(plan_boards([board], Selection.of(methods, datasets))[board].values())
    if seeds is not None:
        cells = [replace(cell, seeds=checked_seeds(seeds)) for cell in cells]
    return cells, board.definition.metrics


def _take(kind: Any, command: str, options: dict[str, Any]) -> Any:
    """Build a `Configurable` from its own among the options, and remove those."""
    own = [name for name in kind.model_fields if name in options]
    return kind.configure(command, {name: options.pop(name) for name in own})


def _require_known_options(given: Iterable[str], registry: Registry) -> None:
    settings = [name for task in registry.tasks.working() for name in task.value.model_fields]
    own = inspect.signature(benchmark).parameters.keys() - {"others"}
    choices = {*own, *Options.model_fields, *Format.model_fields, *settings}
    for name in given:
        if name not in settings:
            raise unknown("option", name, choices)


def _resolved(style: Format, cells: Sequence[PlannedCell]) -> Format:
    """The style, with its metrics and its baseline spelled as the cells spell them."""
    metrics = {
        name_key(entry.name): entry.name
        for registry, task in {(cell.registry, type(cell.protocol)) for cell in cells}
        for entry in registry.for_task("metric", task)
    }
    for name in (names := style.metrics or []):
        if name_key(name) not in metrics:
            raise unknown("metric", name, metrics.values())
    chosen = list(dict.fromkeys(metrics[name_key(name)] for name in names)) or None
    baseline = style.baseline and _row_named(style.baseline, cells)
    return style.model_copy(update={"metrics": chosen, "baseline": baseline})


def _row_named(name: str, cells: Sequence[PlannedCell]) -> str:
    """The row with this label or, if only one row has it, with this method."""
    rows = {cell.row.label: cell.row for cell in cells}
    for names in (lambda row: [row.label], lambda row: [row.entry.name, title_of(row.entry.value)]):
        found = [label for label in rows if name_key(name) in map(name_key, names(rows[label]))]
        if len(found) == 1:
            return found[0]
    raise unknown("baseline row", name, rows)


def _frame(rows: Iterable[dict[str, Any]]) -> DataFrame:
    from pandas import DataFrame

    return DataFrame(rows)
