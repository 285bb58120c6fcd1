"""A results folder as data frames, for analysis in Python."""

from pathlib import Path
from typing import Any

import numpy as np
from pandas import Categorical, DataFrame, concat

from pubench.core.errors import UsageError
from pubench.core.registry import Registry
from pubench.results.cell import Cell
from pubench.results.record import PARTS, Record
from pubench.results.store import Arrays, Store


def load_results(folder: str | Path | None = None) -> DataFrame:
    """A results folder, with one row a seed."""
    store = Store(folder)
    return DataFrame(
        {
            **_run_columns(cell, record.run.seed),
            "params": cell.params,
            "status": record.status,
            **record.metrics,
            **record.model_dump(include={"prior_estimate", "chosen", "trace", "error"}),
            "artifacts": store.artifacts_of(record),
            **record.provenance.model_dump(),
        }
        for cell in store.cells(Registry())
        for record in cell.records
    )


def load_predictions(folder: str | Path | None = None) -> DataFrame:
    """What `save_predictions` kept: for each run and node, its `score`, `call`, `truth` and `part`.

    With several classes, `score` is the probability of the call, and `score_K` that of class K.
    """
    store = Store(folder)
    frames = [
        _by_node(cell, record, saved)
        for cell in store.cells(Registry())
        for record in cell.records
        if (saved := store.predictions_of(record))
    ]
    if not frames:
        raise UsageError(f"{store.folder} holds no predictions. Run with --save-predictions.")
    return concat(frames, ignore_index=True)


def _by_node(cell: Cell, record: Record, saved: Arrays) -> DataFrame:
    scores, calls = saved["probabilities"], saved["calls"].astype(int)
    nodes = np.arange(len(calls))
    run = DataFrame([_run_columns(cell, record.run.seed)])
    by_class = enumerate(scores.T if scores.ndim == 2 else ())
    return run.loc[run.index.repeat(len(nodes))].assign(
        node=nodes,
        score=scores if scores.ndim == 1 else scores[nodes, calls],
        call=calls,
        truth=saved["truth"],
        part=Categorical.from_codes(saved["part"], PARTS),
        **{f"score_{k}": column for k, column in by_class},
    )


def _run_columns(cell: Cell, seed: int) -> dict[str, Any]:
    names = {name: getattr(cell, name) for name in ("task", "method", "label", "dataset")}
    return names | cell.setting | {"seed": seed}
