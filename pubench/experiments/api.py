"""The Python twin of `pubench reproduce`."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pubench.core.files import require_writable
from pubench.core.registry import Registry
from pubench.experiments.outcome import Outcome
from pubench.experiments.planning import PlannedExperiment, plan_experiments
from pubench.runner.execute import execute
from pubench.runner.options import Options

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger("pubench")
FIGURES = Path("figures")


def reproduce(experiments: str | Iterable[str], **options: Any) -> DataFrame:
    """Run experiments, or `all`, and return one row a table cell, with the published values.

    The options are those of `pubench reproduce`, such as `methods="grab,nre"`, `seeds=3` and
    `out="tables"`. Figures go to `out`, or else to ./figures. A failed run does not raise: see the
    `status` column.
    """
    from pandas import DataFrame

    outcomes = run_experiments(experiments, **options)
    return DataFrame(row for outcome in outcomes for row in outcome.rows())


def run_experiments(
    experiments: str | Iterable[str],
    *,
    methods: str | Iterable[str] | None = None,
    datasets: Any = None,
    seeds: int | Iterable[int] | None = None,
    out: str | Path | None = None,
    plugins: Iterable[str | Path] = (),
    **how: Any,
) -> list[Outcome]:
    """`reproduce`, with the outcomes as objects."""
    options = Options.configure("reproduce", how)
    planned = plan_experiments(Registry(plugins), experiments, methods, datasets, seeds)
    if options.dry_run or options.shard:
        return execute_experiments(planned, options)
    folder = Path(out or FIGURES)
    if out or any(each.design.chart for each in planned):
        require_writable(folder, f"Cannot write to {folder}", "--out")
    outcomes = execute_experiments(planned, options)
    for outcome in outcomes:
        name, written = outcome.planned.name, []
        if chart := outcome.chart():
            written = chart.save(folder / name)
        elif outcome.planned.design.chart:
            log.warning(" ".join([f"{name} has nothing to draw.", *outcome.planned.design.notes]))
        elif out:
            written = outcome.write_tables(folder)
        if written:
            log.info(f"Wrote {', '.join(map(str, written))}.")
    return outcomes


def execute_experiments(planned: Sequence[PlannedExperiment], options: Options) -> list[Outcome]:
    """Run all the experiments' cells together, so that a run that they share is done once.

    With `Options(dry_run=True)` nothing runs, and the outcomes hold what is stored.
    """
    cells = iter(execute([cell for each in planned for cell in each.design.cells], options))
    return [Outcome(each, list(islice(cells, len(each.design.cells)))) for each in planned]
