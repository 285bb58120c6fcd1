"""The report's figures. Each has a plot for each dataset, and shows its task's first metric."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, pstdev

from pubench.reporting.html.plot import Axis, Plot, Point, Style
from pubench.reporting.layout import by_dataset, heading, score_text
from pubench.reporting.published import Published
from pubench.reporting.standings import clock_name, seconds_text
from pubench.results.cell import Cell
from pubench.tasks import TASKS

SHORTEST = 1e-4  # seconds: a logarithmic axis has no zero


@dataclass(frozen=True)
class Figure:
    caption: str
    plots: list[Plot]

    @property
    def legend(self) -> list[Style]:
        """Plots that name their rows need none."""
        styles = {point.style for plot in self.plots for point in plot.points if plot.y.title}
        return sorted(styles, key=lambda style: style.label.casefold())


class Charts:
    """Draws cells, with one style for each row throughout."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self._styles: dict[tuple[str, str], Style] = {}
        variants: Counter[str] = Counter()
        for label, method in sorted({(cell.label, cell.method) for cell in cells}):
            self._styles[label, method] = Style.of(label, method, variants[method])
            variants[method] += 1

    def spread(self, cells: Sequence[Cell]) -> Figure:
        plots = []
        for dataset, column in by_dataset(_scored(cells)).items():
            column.sort(key=lambda cell: -fmean(_percents(cell)))
            points = [
                Point(self._style(cell), value, row, f"{cell.label}, seed {seed}: {value:.1f}")
                for row, cell in enumerate(column)
                for seed, value in zip(cell.seeds, _percents(cell), strict=True)
            ]
            x = Axis.linear(_title(cells[0]), (point.x for point in points))
            plots.append(Plot(dataset, x, Axis.rows([cell.label for cell in column]), points))
        return Figure(f"{heading(_metric(cells[0]))} for each seed.", plots)

    def against_time(self, cells: Sequence[Cell]) -> Figure:
        plots, title = [], f"{clock_name(cells)} a run"
        for dataset, column in by_dataset(_scored(cells)).items():
            times = [max(cell.cost or 0.0, SHORTEST) for cell in column]
            pairs = zip(column, times, strict=True)
            points = [self._mean(cell, time, f"in {seconds_text(time)} s") for cell, time in pairs]
            plots.append(Plot(dataset, Axis.log(title, times), _scores(cells[0], points), points))
        name = heading(_metric(cells[0]))
        return Figure(f"{name} against time: mean and standard deviation.", plots)

    def against_label_rate(self, cells: Sequence[Cell]) -> Iterator[Figure]:
        """A figure for each setting that was run at several label rates."""
        groups = defaultdict(list)
        for cell in _scored(cells):
            if "label_rate" in cell.setting:
                groups[repr(cell.setting | {"label_rate": None})].append(cell)
        for group in groups.values():
            plots = []
            for dataset, column in by_dataset(group).items():
                xs = [100 * cell.setting["label_rate"] for cell in column]
                points = [self._mean(c, x, f"at {x:g}%") for c, x in zip(column, xs, strict=True)]
                if len(set(xs)) > 1:
                    x = Axis.log("Positives labeled, %", xs, tick_each=True)
                    plots.append(Plot(dataset, x, _scores(group[0], points), points, joined=True))
            protocol = group[0].protocol.describe().partition(" of the ")[2].capitalize()
            if plots:
                yield Figure(f"{protocol}. Mean and standard deviation.", plots)

    def against_published(self, cells: Sequence[Cell], published: Published) -> Figure:
        metric, columns = _metric(cells[0]), defaultdict(list)
        for cell in _scored(cells):
            if theirs := (published.of(cell) or {"metrics": {}})["metrics"].get(metric):
                x = 100 * theirs["mean"]
                columns[cell.dataset].append(self._mean(cell, x, f"(published: {x:.1f})"))
        plots = []
        for dataset, points in columns.items():
            x_axis = Axis.linear(f"Published {_title(cells[0])}", _extent(points, with_x=True))
            y_axis = replace(x_axis, title=f"Our {_title(cells[0])}")
            plots.append(Plot(dataset, x_axis, y_axis, points, diagonal=True))
        return Figure("Points on the dashed line agree with the paper.", plots)

    def _mean(self, cell: Cell, x: float, where: str) -> Point:
        tip = f"{cell.label}: {score_text(cell, _metric(cell))} {where}"
        return Point(self._style(cell), x, fmean(_percents(cell)), tip, pstdev(_percents(cell)))

    def _style(self, cell: Cell) -> Style:
        return self._styles[cell.label, cell.method]


def _metric(cell: Cell) -> str:
    return TASKS[cell.task].default_metrics[0]


def _title(cell: Cell) -> str:
    return f"{heading(_metric(cell))}, %"


def _percents(cell: Cell) -> list[float]:
    return [100 * value for value in cell.values(_metric(cell))]


def _scored(cells: Iterable[Cell]) -> list[Cell]:
    return [cell for cell in cells if _percents(cell)]


def _extent(points: Sequence[Point], with_x: bool = False) -> list[float]:
    bars = [point.y + sign * point.spread for point in points for sign in (-1, 1)]
    return bars + [point.x for point in points] * with_x


def _scores(cell: Cell, points: Sequence[Point]) -> Axis:
    return Axis.linear(_title(cell), _extent(points))
