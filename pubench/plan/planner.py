"""From a request to the cells that answer it. Whatever is wrong with it is refused here."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pubench.core.errors import UsageError
from pubench.core.method import Method
from pubench.core.registry import Registry
from pubench.plan.rows import Row, find_rows
from pubench.plan.sources import Source, find_sources
from pubench.plan.specs import expand, format_spec, split_values
from pubench.results.cell import Cell
from pubench.results.record import Record, Run
from pubench.tasks import TASKS, Task

MAX_SEEDS = 10_000


@dataclass(frozen=True, eq=False)
class PlannedCell:
    row: Row
    source: Source
    task: Task
    seeds: list[int]
    missing_data: str = ""

    def run(self, seed: int, device_type: str, candidate: Method | None = None) -> Run:
        """The run that fills the cell for a seed or, under tuning, that of one candidate."""
        row = self.row
        return Run(
            task=self.task.name,
            method=row.entry.name,
            params=row.params if candidate is None else candidate.params,
            dataset=self.source.name,
            setting=self.task.for_method(row.candidates[0]).params,
            seed=seed,
            role="plain" if not row.tuned else "tuned" if candidate is None else "candidate",
            data=self.source.graph.digest,
            code=row.code,
            device_type=device_type,
        )

    def named(self, label: str) -> "PlannedCell":
        """The same runs, in a row of another name."""
        return replace(self, row=replace(self.row, label=label))

    def with_records(self, records: Sequence[Record] = ()) -> Cell:
        """The cell with its results. With none, it reads as not run."""
        failed = [record.run.seed for record in records if record.status != "ok"]
        return Cell(
            task=self.task.name,
            method=self.row.entry.name,
            label=self.row.label,
            params=self.row.params,
            dataset=self.source.name,
            setting=self.task.params,
            seeds=self.seeds,
            records=list(records),
            missing_data=self.missing_data,
            dataset_note="" if self.missing_data else self.task.describe_dataset(self.source.graph),
            repeat=self._command(failed[0]) if failed else "",
        )

    def _command(self, seed: int) -> str:
        words = ["pubench", "run", "--methods", self.row.spec, "--datasets", self.source.name]
        words += ["--task", self.task.name, "--seed", str(seed), *["--tune"] * self.row.tuned]
        for name, value in self.task.changed_params.items():
            text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
            words += [f"--{name.replace('_', '-')}", text]
        for file in dict.fromkeys(filter(None, [self.row.entry.file, self.source.plugin_file])):
            words += ["--plugin", str(file)]
        return shlex.join([*words, "--debug"])


def plan(
    registry: Registry,
    methods: str | Iterable[str],
    datasets: Any,
    *,
    task: str | None = None,
    seeds: int | Iterable[int] = 10,
    tune: bool = False,
    allow_missing: bool = False,
    **setting: Any,
) -> list[PlannedCell]:
    """Every method on every dataset in every setting.

    A setting's value may be a list or comma-separated text; None leaves the default. With
    `allow_missing`, a dataset without its files gives `no-data` cells and not an error.
    """
    task, rows = find_rows(registry, methods, task, tune)
    settings, seeds = _settings(TASKS[task], setting, tune), _seeds(seeds)
    sources = find_sources(registry, datasets)
    missing = {
        source: _check(source, rows, settings, seeds[0], allow_missing) for source in sources
    }
    return [
        PlannedCell(row, source, setting, seeds, missing[source])
        for setting in settings
        for row in rows
        for source in sources
    ]


def _settings(task: type[Task], given: dict[str, Any], tune: bool) -> list[Task]:
    grid = {}
    for name, value in given.items():
        if value is not None:
            grid[name] = [split_values(value)] if name in task.per_dataset else split_values(value)
    settings = [task.configure(f"{task.name} task", params) for params in expand(grid)]
    if not settings:
        raise UsageError(f"{format_spec(task.name, grid)} leaves a setting without a value.")
    return list(dict.fromkeys(setting.for_tuning() if tune else setting for setting in settings))


def _seeds(seeds: int | Iterable[int]) -> list[int]:
    chosen = list(dict.fromkeys(seeds)) if isinstance(seeds, Iterable) else range(seeds)
    if not 1 <= len(chosen) <= MAX_SEEDS or min(chosen) < 0 or max(chosen) >= 2**32:
        raise UsageError(
            f"Invalid seeds={seeds}: use 1 to {MAX_SEEDS} seeds, each from 0 to 2³² − 1."
        )
    return [int(seed) for seed in chosen]


def _check(
    source: Source, rows: list[Row], settings: list[Task], seed: int, allow_missing: bool
) -> str:
    """Load a dataset and try every setting and method on it. Returns why it is missing, if so."""
    if allow_missing and source.missing_data:
        return source.missing_data
    graph = source.graph
    subject = f"Cannot use {source.name}"
    try:
        seen = [setting.split(graph, seed).problem().graph for setting in settings][-1]
        for row in rows:
            subject = f"Cannot run {row.label} on {source.name}"
            for candidate in row.candidates:
                candidate.check(seen)
    except UsageError as error:
        raise UsageError(f"{subject}: {error}") from None
    return ""
