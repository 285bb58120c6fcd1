"""How far rounding alone moves a cell.

Another processor or library rounds its sums in another way, and some trainings amplify that. To
see by how much, a cell is run again on features that differ from the real ones in their last bit.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from pubench.core.graph import Graph
from pubench.plan.datasets import Source
from pubench.plan.planner import PlannedCell
from pubench.results.cell import Cell
from pubench.results.store import Store
from pubench.runner.execute import execute
from pubench.runner.options import Options

SINGLE_VALUES = 20
Changes = dict[str, dict[int, float]]
"""By metric and seed."""


def measure_rounding(
    planned: Sequence[PlannedCell], cells: Sequence[Cell], options: Options, draw: int = 0
) -> list[Changes]:
    """For each of the `planned` cells, how far one nudge moves its seeds from those in `cells`."""

    @cache
    def source(real: Source) -> Source:
        return replace(real, origin=nudged(real.graph, draw))

    apart = options.model_copy(update={"results": Store(options.results).folder / "rounding"})
    again = execute([replace(each, source=source(each.source)) for each in planned], apart)
    return [_changes(*pair) for pair in zip(cells, again, strict=True)]


def nudged(graph: Graph, draw: int) -> Graph:
    """Each column is scaled as a whole, so that equal values stay equal, as they do anywhere.

    A method that reads only ranks cannot see that, so later draws also nudge a few single values.
    """
    rng, unit = np.random.default_rng(draw), np.finfo(np.float32).eps
    scale = (1 + unit * rng.choice([-1, 1], graph.num_features)).astype(np.float32)
    x = graph.features * scale
    values = x.reshape(-1) if isinstance(x, np.ndarray) else x.data
    values[rng.integers(len(values), size=SINGLE_VALUES if draw else 0)] *= 1 + unit
    return graph.with_features(x)


def _changes(cell: Cell, again: Cell) -> Changes:
    before = {record.run.seed: record.metrics for record in cell.records}
    return {
        metric: {
            seed: abs(value - before[seed][metric])
            for seed, value in zip(again.seeds, again.values(metric), strict=False)
        }
        for metric in cell.metrics
        if cell.values(metric)
    }
