"""Line charts from rows of data: datasets across, panels down, and a line for each method."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pubench.reporting.figures import method_style, save_figure, styled_figure
from pubench.reporting.layout import heading
from pubench.reporting.table import Entry, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Point = Mapping[str, Any]
PANEL_WIDTH, PANEL_HEIGHT, MIN_WIDTH, MARGIN = 2.7, 2.1, 5.4, 0.9  # inches
CHARACTERS_AN_INCH, LEGEND_CHARACTERS_AN_INCH = 14, 11
DASHES = ("-", "--", "-.", ":")  # for rows of one method, which share its colour
MAX_TICKS = 6


@dataclass(frozen=True)
class Panel:
    """One row of a chart: the column `y` against the column `x`, with `<y>_std` as a band."""

    x: str
    y: str
    x_label: str
    y_label: str
    scale: float = 1
    """What `y` is multiplied by: 100 for a percentage."""
    where: Mapping[str, Any] = field(default_factory=dict)
    """Show only the points with these values."""
    reference: str = ""
    """A column to draw as a dashed level, such as a true value."""
    ring: str = ""
    """A column that is true at the points to circle."""
    log_x: bool = False
    from_zero: bool = False


@dataclass(frozen=True)
class Chart:
    caption: str
    points: Sequence[Point]
    """Each has `dataset`, `method` and `label`. Points with a `seed` get a line for each seed."""
    panels: Sequence[Panel]

    def save(self, stem: Path) -> list[Path]:
        """Write the PNG, the PDF and the CSV."""
        datasets = list(dict.fromkeys(point["dataset"] for point in self.points))
        width = max(MIN_WIDTH, PANEL_WIDTH * len(datasets))
        with styled_figure(width, PANEL_HEIGHT * len(self.panels) + MARGIN) as figure:
            self._draw(figure, datasets)
            return save_figure(figure, self.points, stem)

    def table(self) -> Table:
        """The points, for reading."""
        names = [name for name in self.points[0] if name != "method"]
        rows = [[Entry(_text(point[name])) for name in names] for point in self.points]
        return Table(self.caption, [("", heading(name)) for name in names], rows)

    def _draw(self, figure: Figure, datasets: list[str]) -> None:
        one_measure = len({panel.y for panel in self.panels}) == 1
        shape = len(self.panels), len(datasets)
        grid = figure.subplots(*shape, squeeze=False, sharey="col" if one_measure else False)
        styles = _line_styles(self.points)
        legend: dict[str, Any] = {}
        for panel, row in zip(self.panels, grid, strict=True):
            row[0].set_ylabel(panel.y_label)
            for dataset, axes in zip(datasets, row, strict=True):
                wanted = {"dataset": dataset, **panel.where}.items()
                shown = [p for p in self.points if all(p.get(k) == v for k, v in wanted)]
                shown = [point for point in shown if point.get(panel.y) is not None]
                legend |= _draw_panel(axes, panel, shown, styles)
        for dataset, axes in zip(datasets, grid[0], strict=True):
            axes.set_title(dataset)
        width = figure.get_figwidth()
        figure.suptitle(textwrap.fill(self.caption, int(CHARACTERS_AN_INCH * width)), size="medium")
        _draw_legend(figure, legend)


def _draw_legend(figure: Figure, entries: dict[str, Any]) -> None:
    """Under the panels, in as many columns as fit. The figure grows by its height."""
    width, height = figure.get_size_inches()
    labels = [textwrap.fill(label, int(LEGEND_CHARACTERS_AN_INCH * width)) for label in entries]
    for columns in range(max(1, len(labels)), 0, -1):
        legend = figure.legend(entries.values(), labels, loc="outside lower center", ncols=columns)
        box = legend.get_window_extent()
        if box.width <= width * figure.dpi or columns == 1:
            break
        legend.remove()
    figure.set_figheight(height + box.height / figure.dpi)


def _text(value: Any) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def _line_styles(points: Sequence[Point]) -> dict[str, dict[str, Any]]:
    labels: dict[str, dict[str, None]] = defaultdict(dict)
    for point in points:
        labels[point["method"]][point["label"]] = None
    return {
        label: {**method_style(method), "linestyle": DASHES[number % len(DASHES)]}
        for method, rows in labels.items()
        for number, label in enumerate(rows)
    }


def _draw_panel(
    axes: Axes, panel: Panel, points: list[Point], styles: Mapping[str, dict[str, Any]]
) -> dict[str, Any]:
    """Draw one dataset's points. Returns what the legend should show, by name."""
    lines = defaultdict(list)
    legend: dict[str, Any] = {}
    for point in points:
        lines[point["label"], point.get("seed")].append(point)
    for (label, seed), line in lines.items():
        line.sort(key=lambda point: point[panel.x])
        x = [point[panel.x] for point in line]
        y, spread = (
            panel.scale * np.array([point.get(name, 0) for point in line])
            for name in (panel.y, f"{panel.y}_std")
        )
        (legend[label],) = axes.plot(x, y, alpha=1 if seed is None else 0.6, **styles[label])
        axes.fill_between(x, y - spread, y + spread, color=styles[label]["color"], alpha=0.13, lw=0)
    for level in {point[panel.reference] for point in points if panel.reference}:
        line_of_level = axes.axhline(panel.scale * level, color="black", linestyle="--", lw=1)
        legend[panel.reference.replace("_", " ")] = line_of_level
    if ringed := [(p[panel.x], panel.scale * p[panel.y]) for p in points if p.get(panel.ring)]:
        across, up = np.transpose(ringed)
        rings = axes.scatter(across, up, s=80, fc="none", ec="black", zorder=3)
        legend[panel.ring.replace("_", " ")] = rings
    _label_axes(axes, panel, sorted({point[panel.x] for point in points}))
    return legend


def _label_axes(axes: Axes, panel: Panel, xs: list[float]) -> None:
    axes.set_xlabel(panel.x_label)
    if panel.log_x:
        axes.set_xscale("log")
        axes.minorticks_off()
    if len(xs) <= MAX_TICKS:
        axes.set_xticks(xs, [f"{x:g}" for x in xs])
    else:
        axes.locator_params("x", nbins=MAX_TICKS - 1, integer=all(x % 1 == 0 for x in xs))
    if panel.from_zero:
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
