"""What a plugin registers as an experiment, and what its function returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pubench.core.errors import unknown
from pubench.reporting.published import Published
from pubench.tasks import TASKS

if TYPE_CHECKING:
    from pubench.experiments.scope import Scope
    from pubench.plan.planner import PlannedCell
    from pubench.reporting.chart import Chart
    from pubench.results.cell import Cell


@dataclass(frozen=True)
class Design:
    """What to run, and what to show besides a table for each setting."""

    cells: Sequence[PlannedCell] = ()
    """A cell with no seeds reads "not run"."""
    notes: Sequence[str] = ()
    chart: Callable[[Sequence[Cell]], Chart] | None = None
    """Makes the figure from the cells that have results."""
    print_points: bool = False
    """Print the figure's data in place of the tables of scores."""
    counts: Sequence[Mapping[str, Any]] = ()
    """The rows of a table of dataset statistics, from `Scope.count`."""


@dataclass
class Experiment:
    function: Callable[[Scope], Design]
    task: str
    methods: str
    datasets: str
    seeds: int
    published_file: Path | None

    def __post_init__(self) -> None:
        if self.task not in TASKS:
            raise unknown("task", self.task, TASKS)
        self.__doc__ = self.function.__doc__

    @cached_property
    def published(self) -> Published:
        return Published.read(self.published_file) if self.published_file else Published()


def experiment(
    *, task: str, datasets: str, methods: str = "", seeds: int = 10, published: Path | None = None
) -> Callable[[Callable[[Scope], Design]], Experiment]:
    """Make an experiment of a function from a `Scope` to a `Design`. Its docstring describes it.

    `methods`, `datasets` and `seeds` are the paper's, which a user may replace. `published` is a
    CSV file of the paper's values, with the columns and units of `--format csv`.
    """
    return lambda function: Experiment(function, task, methods, datasets, seeds, published)
