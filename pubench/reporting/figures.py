"""The style that all figures share, and writing a figure with its data."""

from __future__ import annotations

import colorsys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pubench.core.files import atomic_write, write_text
from pubench.core.registry import Registry
from pubench.reporting.formats import to_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#7f7f7f"),
    *("#bcbd22", "#17becf", "#000000", "#393b79", "#e7ba52", "#637939", "#ce6dbd", "#6baed6"),
    *("#e6550d", "#00a087", "#843c39", "#7b4173"),
)
MARKERS = "s^DovP<X>p*h"
STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "grid.alpha": 0.3,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "savefig.dpi": 150,
    "text.parse_math": False,  # a $ in a user's label is text
}


def method_style(method: str) -> dict[str, Any]:
    """The `color` and `marker` of a method, by plain name, whatever else a figure shows."""
    if method in (names := _palette_owners()):
        number = names.index(method)
        return {"color": COLOURS[number], "marker": MARKERS[number % len(MARKERS)]}
    number = zlib.crc32(method.encode())
    colour = colorsys.hls_to_rgb(number / 2**32, 0.35, 0.9)
    return {"color": colour, "marker": MARKERS[number % len(MARKERS)]}


@contextmanager
def styled_figure(width: float, height: float) -> Iterator[Figure]:
    """A figure of this size in inches. Draw and save it inside the block, where the style holds."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(STYLE):
        yield Figure(figsize=(width, height))


def save_figure(figure: Figure, data: Iterable[Mapping[str, Any]], stem: Path) -> list[Path]:
    """Write the figure as `stem`.png and .pdf, and the rows that it shows as .csv."""
    png, pdf, csv = (stem.with_name(f"{stem.name}.{kind}") for kind in ("png", "pdf", "csv"))
    with atomic_write(png) as file:
        figure.savefig(file, format="png")
    with atomic_write(pdf) as file:
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    write_text(csv, to_csv(data) + "\n")
    return [png, pdf, csv]


@cache
def _palette_owners() -> list[str]:
    """The installed methods in the order of their registration, which puts built-ins first."""
    names = (entry.name for catalog in Registry().methods.values() for entry in catalog)
    return list(dict.fromkeys(names))[: len(COLOURS)]
