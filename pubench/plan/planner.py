"""From a request to the cells that answer it. Whatever is wrong with it is refused here."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from pubench.core.errors import UsageError
from pubench.core.graph import Graph
from pubench.core.method import Method
from pubench.core.registry import Entry, Registry
from pubench.core.specs import expand, format_spec, parse_specs, split_values
from pubench.core.task import Split, Task
from pubench.plan.datasets import Source, find_sources
from pubench.plan.fingerprint import code_version, named_entries
from pubench.plan.methods import Row, find_rows, find_task
from pubench.results.cell import Cell, CellKey
from pubench.results.record import Record, Run

log = logging.getLogger("pubench")
Seeds = int | Iterable[int]
DEFAULT_DATASET, DEFAULT_SEEDS = "digits", 10
MAX_SEEDS, MAX_RUNS = 10_000, 200_000


@dataclass(frozen=True, eq=False)
class PlannedCell:
    registry: Registry
    task: str
    protocol: Task
    row: Row
    source: Source
    seeds: list[int]

    @property
    def key(self) -> CellKey:
        return CellKey.of(
            self.task, self.protocol, self.row.label, self.source.name, self.row.tuned
        )

    def named(self, label: str) -> "PlannedCell":
        """The same runs, in a row of another name."""
        return replace(self, row=replace(self.row, label=label))

    def entries(self, methods: Sequence[Method]) -> list[Entry]:
        """The offers whose code decides the results of these candidates."""
        setting = self.protocol.params
        named = (e for m in methods for e in named_entries(self.registry, m.params, setting))
        return [self.row.entry, self.registry.tasks[self.task], *dict.fromkeys(named)]

    def plugin_files(self, methods: Sequence[Method]) -> list[Path]:
        """Those that a worker must load."""
        plugins = (entry.plugin for entry in self.entries(methods))
        needed = {plugin.file for plugin in plugins if plugin}
        return [
            file for file in self.registry.files if file in needed or self.registry.has_wrappers
        ]

    def runs(self, device_type: str, candidate: Method | None = None) -> list[Run]:
        """For each seed, the run that fills the cell or, under tuning, that of one candidate."""
        row, method = self.row, candidate or self.row.method
        run = Run(
            task=self.task,
            method=row.entry.name,
            params=row.params if candidate is None else candidate.params,
            dataset=self.source.name,
            setting=self.protocol.for_method(method).params,
            seed=0,
            role="plain" if not row.tuned else "tuned" if candidate is None else "candidate",
            data=self.protocol.data_digest(self.source.graph),
            code=code_version(self.entries([candidate] if candidate else row.candidates)),
            device_type=device_type if method.uses_gpu else "cpu",
        )
        return [run.model_copy(update={"seed": seed}) for seed in self.seeds]

    def with_records(self, records: Sequence[Record] = ()) -> Cell:
        """The cell with its results. With none, it reads as not run."""
        missing = self.source.missing_data
        return Cell(
            task=self.task,
            method=self.row.entry.name,
            label=self.row.label,
            params=self.row.params,
            dataset=self.source.name,
            setting=self.protocol.params,
            tuned=self.row.tuned,
            seeds=self.seeds,
            records=list(records),
            missing_data=missing,
            dataset_note="" if missing else self._dataset_note(),
            registry=self.registry,
        )

    def _dataset_note(self) -> str:
        with self.registry.in_use():
            return self.protocol.describe_dataset(self.source.graph)


def plan(
    registry: Registry,
    methods: Any,
    datasets: Any,
    *,
    task: str | None = None,
    seeds: Seeds = DEFAULT_SEEDS,
    tune: bool = False,
    **setting: Any,
) -> list[PlannedCell]:
    """Every method on every dataset in every setting. No dataset is loaded before `verify`."""
    specs = parse_specs(methods)
    task = find_task(registry, specs, task)
    with registry.in_use():
        rows = find_rows(registry, specs, task, tune)
    return cells_of(registry, task, rows, find_sources(registry, datasets), seeds, setting)


def cells_of(
    registry: Registry,
    task: str,
    rows: Sequence[Row],
    sources: Sequence[Source],
    seeds: Seeds,
    setting: Mapping[str, Any],
) -> list[PlannedCell]:
    """A setting's value may be a list or comma-separated text; None leaves the default."""
    protocols, seeds = _protocols(registry, task, setting), checked_seeds(seeds)
    if any(row.tuned for row in rows):
        protocols = list(dict.fromkeys(protocol.for_tuning() for protocol in protocols))
    _require_within_limit(
        sum(len(row.candidates) for row in rows) * len(protocols) * len(sources) * len(seeds)
    )
    return [PlannedCell(registry, task, *each, seeds) for each in product(protocols, rows, sources)]


def verify(cells: Sequence[PlannedCell], allow_missing: bool = False) -> None:
    """Load the datasets, and try every setting and method on them.

    With `allow_missing`, a dataset without its files gives `no-data` cells and not an error.
    """
    _require_within_limit(sum(len(cell.row.candidates) * len(cell.seeds) for cell in cells))
    visible: dict[tuple[Source, Task], Graph] = {}
    remarks = []
    for cell in cells:
        row, source = cell.row, cell.source
        if not cell.seeds or (allow_missing and source.missing_data):
            continue
        graph, subject = source.graph, f"Cannot use {source.name}"
        try:
            with cell.registry.in_use():
                if (source, cell.protocol) not in visible:
                    split = cell.protocol.split(graph, cell.seeds[0])
                    _require_fixed_if_asked(split)
                    visible[source, cell.protocol] = split.visible_graph
                subject = f"Cannot run {row.label} on {source.name}"
                for candidate in row.candidates:
                    candidate.check(visible[source, cell.protocol])
                used = {name for each in row.candidates for name in each.graph_attributes()}
        except UsageError as error:
            raise UsageError(f"{subject}: {error}") from None
        if unused := [a for a in visible[source, cell.protocol].attributes if a not in used]:
            remarks.append(f"{row.label} does not use the {', '.join(unused)} of {source.name}.")
        if graph.splits and not source.entry and cell.protocol.splits == "drawn":
            remarks.append(
                f"{source.name} has splits of its own. To use them, set splits to fixed."
            )
    for remark in dict.fromkeys(remarks):
        log.warning(f"Note: {remark}")


def _require_fixed_if_asked(split: Split) -> None:
    """Every task has the setting, and a caption must not claim what a task ignored."""
    if split.task.splits == "fixed":
        *_, test = split.task.fixed_masks(split.graph, split.seed)
        if (split.test_mask & ~test).any():
            raise UsageError("This task draws its own splits. Leave out --splits fixed.")


def _protocols(registry: Registry, task: str, given: Mapping[str, Any]) -> list[Task]:
    cls, grid = registry.tasks[task].value, {}
    for name, value in given.items():
        if value is not None:
            grid[name] = [split_values(value)] if name in cls.per_dataset else split_values(value)
    if "labeling" in grid.keys() & cls.model_fields:
        grid["labeling"] = [registry.labelings[str(name)].name for name in grid["labeling"]]
    if not (protocols := [cls.configure(f"{task} task", params) for params in expand(grid)]):
        raise UsageError(f"{format_spec(task, grid)} leaves a setting without a value.")
    return list(dict.fromkeys(protocols))


def checked_seeds(seeds: Seeds) -> list[int]:
    chosen = list(dict.fromkeys(seeds)) if isinstance(seeds, Iterable) else range(seeds)
    if not 1 <= len(chosen) <= MAX_SEEDS or min(chosen) < 0 or max(chosen) >= 2**32:
        raise UsageError(
            f"Invalid seeds={seeds}: use 1 to {MAX_SEEDS} seeds, each from 0 to 2³² − 1."
        )
    return [int(seed) for seed in chosen]


def _require_within_limit(runs: int) -> None:
    if runs > MAX_RUNS:
        raise UsageError(
            f"That is {runs:,} runs, and the limit for one command is {MAX_RUNS:,}. Use fewer "
            "seeds, settings or grid points."
        )
