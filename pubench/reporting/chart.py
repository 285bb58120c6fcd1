"""Figures as Vega-Lite specifications: the style that all share, and the papers' line charts."""

import textwrap
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from pubench.core.files import atomic_write, write_text
from pubench.core.registry import Registry
from pubench.reporting.escaping import one_line
from pubench.reporting.table import Table, heading, to_csv

Spec = dict[str, Any]
THEME = {
    "font": "Liberation Sans, Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "title": {"fontSize": 13, "offset": 10},
    "axis": {"gridColor": "#e9edf1", "labelFontSize": 11, "titleFontWeight": "normal"},
    "legend": {"orient": "bottom", "title": None, "labelLimit": 0, "symbolOpacity": 1},
    "mark": {"color": "#1f77b4"},
}
COLOURS = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#7f7f7f"),
    *("#bcbd22", "#17becf", "#000000", "#393b79", "#e7ba52", "#637939", "#ce6dbd", "#6baed6"),
    *("#e6550d", "#00a087", "#843c39"),
)
SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-right")
DASHES = ([1, 0], [6, 3], [2, 2], [8, 3, 2, 3])
PANEL_WIDTH, PANEL_HEIGHT, CHARACTERS_A_PANEL, MAX_TICKS = 220, 150, 44, 6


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
    """Lines from rows of data: datasets across, panels down, and a line for each method."""

    caption: str
    points: Sequence[Mapping[str, Any]]
    """Each has `dataset`, `method` and `label`. Points with a `seed` get a line for each seed."""
    panels: Sequence[Panel]

    def save(self, stem: Path) -> list[Path]:
        """Write the PNG, the PDF and the CSV."""
        import vl_convert

        svg = vl_convert.vegalite_to_svg(self.spec())
        png, pdf, csv = (Path(f"{stem}.{kind}") for kind in ("png", "pdf", "csv"))
        with atomic_write(png) as file:
            file.write(vl_convert.svg_to_png(svg, scale=2))
        with atomic_write(pdf) as file:
            file.write(vl_convert.svg_to_pdf(svg))
        write_text(csv, to_csv(self.points) + "\n")
        return [png, pdf, csv]

    def table(self) -> Table:
        """The points, for reading."""
        names = [name for name in self.points[0] if name != "method"]
        values = ([point[name] for name in names] for point in self.points)
        rows = [[f"{v:.3f}" if isinstance(v, float) else str(v) for v in row] for row in values]
        return Table.of(self.caption, list(map(heading, names)), rows)

    def spec(self) -> Spec:
        """The chart in Vega-Lite."""
        datasets = dict.fromkeys(point["dataset"] for point in self.points)
        room = CHARACTERS_A_PANEL * max(2, len(datasets))
        styles = row_styles((one_line(p["label"]), p["method"]) for p in self.points)
        longest = max(len(point["label"]) for point in self.points)
        across = max(1, room // (8 + longest))
        styles["color"]["legend"] = {"columns": across, "symbolStrokeWidth": 0}
        keys = {f"Dashed: {p.reference}.": None for p in self.panels if p.reference}
        keys |= {f"Circled: {p.ring}.": None for p in self.panels if p.ring}
        caption = one_line(" ".join([self.caption, *(key.replace("_", " ") for key in keys)]))
        one_measure = len({panel.y for panel in self.panels}) == 1
        columns = []
        for dataset in datasets:
            panels = [self._panel(panel, dataset, styles) for panel in self.panels]
            panels[0]["title"] = {"text": one_line(dataset), "limit": PANEL_WIDTH}
            y_scale = {"scale": {"y": "shared" if one_measure else "independent"}}
            columns.append({"vconcat": panels, "resolve": y_scale})
        title = {"text": textwrap.wrap(caption, room), "fontSize": 12, "fontWeight": "normal"}
        shared = {"scale": dict.fromkeys(styles, "shared")}
        return {"title": title, "hconcat": columns, "resolve": shared, "config": THEME}

    def _panel(self, panel: Panel, dataset: str, styles: Spec) -> Spec:
        wanted = {"dataset": dataset, **panel.where}.items()
        shown = [p for p in self.points if all(p.get(name) == value for name, value in wanted)]
        values = [_plotted(panel, point) for point in shown if point.get(panel.y) is not None]
        xs = sorted({value["x"] for value in values})
        ticks = {"values": xs, "format": ",~r"} if len(xs) <= MAX_TICKS else {"tickCount": 4}
        x_scale = {"type": "log" if panel.log_x else "linear", "zero": False, "nice": False}
        x = _number("x", panel.x_label, **x_scale, padding=8) | {"axis": ticks}
        y = _number("y", panel.y_label, zero=panel.from_zero) | {"axis": {"format": ",.4~r"}}
        line = {"x": x, "y": y, "color": styles["color"], "detail": {"field": "seed"}}
        layers = [
            _layer(
                "area", line | {"y": y | {"field": "low"}, "y2": {"field": "high"}}, opacity=0.13
            ),
            _layer("line", line | {"strokeDash": styles["strokeDash"]}, strokeWidth=1.5),
            _layer("point", line | {"shape": styles["shape"]}, filled=True, opacity=1),
            _layer(
                "point",
                {"x": x, "y": y | {"field": "ring"}},
                color="black",
                strokeWidth=1,
                size=160,
            ),
            _layer("rule", {"y": y | {"field": "level"}}, color="black", strokeDash=[4, 4]),
        ]
        alone = all(point["dataset"] == dataset for point in self.points)
        size = {"width": 2 * PANEL_WIDTH if alone else PANEL_WIDTH, "height": PANEL_HEIGHT}
        return {"data": {"values": values}, "layer": layers, **size}


def row_styles(rows: Iterable[tuple[str, str]]) -> Spec:
    """The encodings of the field `label`, from each row's label and method.

    A method has the same colour and shape in every figure. Its variants share the colour only.
    """
    methods, installed, looks = dict(rows), _installed_methods(), []
    for at, method in enumerate(methods.values()):
        number = installed.index(method) if method in installed else zlib.crc32(method.encode())
        variant = list(methods.values())[:at].count(method)
        colour, shape = COLOURS[number % len(COLOURS)], SHAPES[(number + variant) % len(SHAPES)]
        looks.append((colour, shape, DASHES[variant % len(DASHES)]))
    scales = ({"domain": list(methods), "range": list(each)} for each in zip(*looks, strict=True))
    channels = zip(("color", "shape", "strokeDash"), scales, strict=True)
    return {name: {"field": "label", "type": "nominal", "scale": scale} for name, scale in channels}


@cache
def _installed_methods() -> list[str]:
    """In the order of their registration, which puts the built-in ones first."""
    return list({entry.name: None for catalog in Registry().methods.values() for entry in catalog})


def _plotted(panel: Panel, point: Mapping[str, Any]) -> dict[str, Any]:
    """A point under fixed names, since Vega-Lite reads dots and brackets in a field's name."""
    y, spread = (panel.scale * float(point.get(name) or 0) for name in (panel.y, f"{panel.y}_std"))
    return {
        **{"label": one_line(point["label"]), "seed": point.get("seed")},
        **{"x": float(point[panel.x]), "y": y, "low": y - spread, "high": y + spread},
        "ring": y if point.get(panel.ring) else None,
        "level": panel.scale * float(point[panel.reference]) if panel.reference else None,
    }


def _number(name: str, title: str, **scale: Any) -> Spec:
    return {"field": name, "type": "quantitative", "title": title, "scale": scale}


def _layer(mark: str, encoding: Spec, **style: Any) -> Spec:
    return {"mark": {"type": mark, "aria": False, **style}, "encoding": encoding}
