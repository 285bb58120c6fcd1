"""The long frame that every table and chart reads: one row for each cell, seed and metric."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from pubench.core.task import Metric
from pubench.results.cell import Cell
from pubench.results.record import Record

Column = dict[str, dict[int, float]]
"""The values of one metric on one dataset in one setting, by row and seed."""


class Score(NamedTuple):
    cell: Cell
    seed: int
    metric: str
    value: float


class Frame:
    """Cells and their scores. Not a DataFrame: importing pandas would slow a cached `run`."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self.cells = list(cells)
        self.labels = list(dict.fromkeys(cell.label for cell in self.cells))
        self.datasets = list(dict.fromkeys(cell.dataset for cell in self.cells))

    @cached_property
    def scores(self) -> list[Score]:
        return [
            Score(cell, seed, metric, value)
            for cell in self.cells
            for metric in cell.metrics
            for seed, value in zip(cell.seeds, cell.values(metric), strict=False)
        ]

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {name: metric for cell in self.cells for name, metric in cell.metrics.items()}

    @property
    def default_metrics(self) -> Sequence[str]:
        return self.cells[0].protocol.default_metrics or list(self.metrics)

    @cached_property
    def tasks(self) -> list["Frame"]:
        return self.split(lambda cell: cell.task)

    @cached_property
    def settings(self) -> list["Frame"]:
        """The cells of each table. What follows here is for a frame of one setting."""
        return self.split(lambda cell: (cell.task, shared_setting(cell)))

    def split(self, key: Callable[[Cell], Any]) -> list["Frame"]:
        groups = defaultdict(list)
        for cell in self.cells:
            groups[repr(key(cell))].append(cell)
        return [self] if len(groups) == 1 else list(map(Frame, groups.values()))

    @property
    def title(self) -> str:
        return f"{self.cells[0].task.upper()}: {self.cells[0].protocol.describe()}"

    def on(self, dataset: str) -> dict[str, Cell]:
        return {cell.label: cell for cell in self.cells if cell.dataset == dataset}

    def column(self, dataset: str, metric: str) -> Column:
        return self._columns.get((dataset, metric), {})

    @cached_property
    def _columns(self) -> dict[tuple[str, str], Column]:
        columns: dict[tuple[str, str], Column] = defaultdict(dict)
        for cell, seed, metric, value in self.scores:
            columns[cell.dataset, metric].setdefault(cell.label, {})[seed] = value
        return columns


def shared_setting(cell: Cell) -> dict[str, Any]:
    """Where the cell's table departs from the task's defaults."""
    task = cell.protocol
    return {k: v for k, v in task.changed_params.items() if k not in task.per_dataset}


def setting_names(settings: Sequence[Frame], in_full: bool = False) -> list[str]:
    """Short names: what tells the settings apart or, `in_full`, all that any of them changes."""
    changes = [shared_setting(setting.cells[0]) for setting in settings]
    changed = dict.fromkeys(name for each in changes for name in each)
    if len(settings) > 1 and not in_full:
        changed = {n: None for n in changed if any(c.get(n) != changes[0].get(n) for c in changes)}
    names = []
    for setting, own in zip(settings, changes, strict=True):
        values = {name: setting.cells[0].protocol.params.get(name) for name in changed}
        # A switch that is left alone says nothing.
        shown = {k: v for k, v in values.items() if k in own or not isinstance(v, bool | None)}
        name = ", ".join(f"{k.replace('_', ' ')} {v}" for k, v in shown.items() if v is not None)
        names.append(name or ("default" if len(settings) > 1 else ""))
    return names


def reading_order(cell: Cell) -> tuple[Any, ...]:
    """A sort key: the default setting first, then high values before low ones, then by name."""
    changed = shared_setting(cell).items()
    values = [(k, -v, "") if isinstance(v, int | float) else (k, 0, str(v)) for k, v in changed]
    return cell.task, len(values), values, cell.dataset.casefold(), cell.label.casefold()


def machine(cell: Cell) -> str:
    """What `Cell.cost` counts. Two times compare only if this is the same."""
    clocks = {
        f"{'CPU' if r.run.device_type == 'cpu' else 'wall'} seconds on {r.provenance.hardware}"
        for r in cell.records
    }
    return " and ".join(sorted(clocks))


def environment(record: Record) -> str:
    versions = ", ".join(f"{name} {number}" for name, number in record.provenance.versions.items())
    return f"{record.provenance.hardware} ({record.run.device_type}) with {versions}"
