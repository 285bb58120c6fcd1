"""The geometry of a small SVG plot. The template draws it, so every label is escaped there."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.colors import to_hex
from matplotlib.markers import MarkerStyle
from matplotlib.ticker import MaxNLocator

from pubench.reporting.figures import method_style

WIDTH, HEIGHT, MARKER = 340, 230, 8  # pixels
LEFT, RIGHT, TOP, BOTTOM = 48, 14, 8, 38
ROW, ROW_LEFT = 19, 124
DASHES = ("none", "6 3", "2 3", "8 3 2 3")


@dataclass(frozen=True)
class Style:
    """How a row is drawn. Rows of one method share its colour, and differ in fill and dashes."""

    label: str
    colour: str
    outline: str
    hollow: bool
    dashes: str

    @classmethod
    def of(cls, label: str, method: str, variant: int) -> "Style":
        style = method_style(method)
        marker: Any = MarkerStyle(style["marker"])
        (corners,) = marker.get_path().to_polygons(marker.get_transform().frozen().scale(100))
        outline = " ".join(f"{MARKER * x / 100:.1f},{-MARKER * y / 100:.1f}" for x, y in corners)
        dashes = DASHES[variant % len(DASHES)]
        return cls(label, to_hex(style["color"]), outline, variant % 2 == 1, dashes)


@dataclass(frozen=True)
class Point:
    style: Style
    x: float
    y: float
    tip: str
    spread: float = 0
    """Half the length of a vertical bar."""


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]
    is_log: bool = False

    @classmethod
    def linear(cls, title: str, values: Iterable[float]) -> "Axis":
        values = list(values)
        low, high = min(values), max(values)
        margin = max(0.06 * (high - low), 0.5)
        low, high = low - margin, high + margin
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
        return cls(title, low, high, [(t, f"{t + 0:g}") for t in ticks if low <= t <= high])

    @classmethod
    def log(cls, title: str, values: Iterable[float], tick_each: bool = False) -> "Axis":
        ticks = sorted(set(values))
        low, high = ticks[0] / 1.3, ticks[-1] * 1.3
        if not tick_each or len(ticks) > 6:
            low, high = low / 1.3, high * 1.3
            powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
            steps = (1,) if high / low > 100 else (1, 2, 5)
            ticks = [step * 10.0**power for power in powers for step in steps]
        return cls(title, low, high, [(t, f"{t:g}") for t in ticks if low <= t <= high], True)

    @classmethod
    def rows(cls, labels: Sequence[str]) -> "Axis":
        """Names at 0, 1, 2 and so on, from the top down."""
        # The rows of a grid differ at the end of their names.
        cut = [text if len(text) <= 13 else f"{text[:8]}…{text[-4:]}" for text in labels]
        return cls("", len(labels) - 0.4, -0.6, list(enumerate(cut)))

    def share(self, value: float) -> float:
        scale = math.log if self.is_log else float
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    points: Sequence[Point]
    joined: bool = False
    """Whether a line joins the points of each row."""
    diagonal: bool = False

    width, right, top = WIDTH, WIDTH - RIGHT, TOP

    @property
    def left(self) -> int:
        return LEFT if self.y.title else ROW_LEFT

    @property
    def height(self) -> int:
        return HEIGHT if self.y.title else TOP + ROW * len(self.y.ticks) + BOTTOM + 4

    @property
    def bottom(self) -> int:
        return self.height - BOTTOM

    def across(self, x: float) -> float:
        return round(self.left + self.x.share(x) * (self.right - self.left), 1)

    def down(self, y: float) -> float:
        return round(self.bottom - self.y.share(y) * (self.bottom - self.top), 1)

    def lines(self) -> dict[Style, str]:
        lines: dict[Style, str] = {}
        for point in sorted(self.points, key=lambda point: point.x) if self.joined else ():
            corner = f"{self.across(point.x)},{self.down(point.y)} "
            lines[point.style] = lines.get(point.style, "") + corner
        return lines
