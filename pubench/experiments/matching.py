"""Finding the stored cells that follow a paper's protocol, and so may stand beside its values."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pubench.core.errors import UsageError
from pubench.core.registry import Entry, Registry
from pubench.data.absent import Absent
from pubench.experiments.planning import plan_experiments
from pubench.plan.sources import Source, find_sources
from pubench.reporting.published import Published
from pubench.results.cell import Cell

log = logging.getLogger("pubench")


def reproductions(
    registry: Registry, cells: Sequence[Cell]
) -> Iterator[tuple[str, list[Cell], Published]]:
    """For each experiment with published values: its name, its stored cells, and those values."""
    stored = {
        _identity(cell, cell.setting, cell.records[0].run.role == "tuned"): cell for cell in cells
    }
    for entry in registry.experiments.working():
        try:
            if found := list(_stored_cells(registry, entry, stored)):
                yield entry.name, found, entry.value.published
        except UsageError as error:
            log.warning(f"The experiment {entry.name} is left out. {error}")


def _stored_cells(registry: Registry, entry: Entry, stored: dict[str, Cell]) -> Iterator[Cell]:
    if not (getattr(entry.value, "published_file", None) and entry.value.methods):
        return
    # Planning needs only the names of the datasets, so a report never loads or fetches one.
    present = {cell.dataset for cell in stored.values() if cell.task == entry.value.task}
    names = [source.name for source in find_sources(registry, entry.value.datasets)]
    sources = [Source(name, Absent(reason="not loaded")) for name in names if name in present]
    for planned in plan_experiments(registry, entry.name, datasets=sources) if sources else ():
        for wanted in planned.design.cells:
            setting = wanted.task.for_method(wanted.row.candidates[0]).params
            if cell := stored.get(_identity(wanted.with_records(), setting, wanted.row.tuned)):
                yield replace(cell, label=wanted.row.label, setting=wanted.task.params)


def _identity(cell: Cell, setting: dict[str, Any], tuned: bool) -> str:
    parts = [cell.task, cell.method, cell.params, cell.dataset, setting, tuned]
    return json.dumps(parts, sort_keys=True)
