"""Reading a results folder back."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from pubench.results.cell import Cell
from pubench.results.record import Record
from pubench.results.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame

VERSION_FIELDS = {"code", "data", "device_type"}


def load_cells(folder: str | Path | None = None) -> list[Cell]:
    """A folder's results by cell. A cell holds only the code, data and device that ran last."""
    groups: dict[str, list[Record]] = defaultdict(list)
    for record in Store(folder).records():
        if record.run.role != "candidate":
            identity = record.run.model_dump(exclude={"seed", *VERSION_FIELDS})
            groups[json.dumps(identity, sort_keys=True)].append(record)
    return [_newest_cell(records) for _, records in sorted(groups.items())]


def load_results(folder: str | Path | None = None) -> DataFrame:
    """A results folder as a DataFrame, with one row a seed."""
    from pandas import DataFrame

    store = Store(folder)
    return DataFrame(
        {
            **record.run.model_dump(include={"task", "method", "params", "dataset"}),
            "label": record.label,
            **record.run.setting,
            "seed": record.run.seed,
            "status": record.status,
            **record.metrics,
            **record.model_dump(include={"prior_estimate", "chosen", "trace", "error"}),
            "artifacts": store.artifacts_of(record),
            **record.provenance.model_dump(),
        }
        for cell in load_cells(folder)
        for record in cell.records
    )


def _newest_cell(records: list[Record]) -> Cell:
    records = sorted(records, key=lambda record: record.provenance.finished)
    newest = records[-1]
    version = newest.run.model_dump(include=VERSION_FIELDS)
    by_seed = {
        r.run.seed: r for r in records if r.run.model_dump(include=VERSION_FIELDS) == version
    }
    return Cell(
        **newest.run.model_dump(include={"task", "method", "params", "dataset", "setting"}),
        label=newest.label,
        seeds=sorted(by_seed),
        records=[by_seed[seed] for seed in sorted(by_seed)],
    )
