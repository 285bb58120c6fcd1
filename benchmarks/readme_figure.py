"""Draw the README's figure from the committed `pu-open` board.

python benchmarks/readme_figure.py

It shows every dataset and setting. The rivals are the best by mean rank of those that ran in all.
"""

from pathlib import Path
from statistics import fmean

import vl_convert

from pubench.boards.definition import find_boards
from pubench.boards.stored import Results
from pubench.reporting.chart import THEME, row_styles
from pubench.reporting.frame import Frame, reading_order
from pubench.reporting.standings import Standings

ROOT = Path(__file__).parents[1]
OURS, RIVALS, REST, METRIC = "crossfit", 3, "the best of the rest", "f1"

(board,) = find_boards(ROOT / "leaderboards", "pu-open")
cells = Results.read(board).to_cells(board)
standings = Standings(Frame(sorted(cells, key=reading_order)), METRIC)
everywhere = [m for m in standings.ranks if all(m in each for each in standings.columns.values())]
named = [OURS, *[label for label in everywhere if label != OURS][:RIVALS]]

points = []
for (setting, dataset), column in standings.columns.items():
    means = {label: 100 * fmean(values.values()) for label, values in column.items()}
    shown = {label: means.pop(label) for label in named if label in means}
    if means:
        shown[REST] = max(means.values())
    place = {"setting": standings.settings[setting], "dataset": dataset}
    points += [{**place, "label": label, "mean": mean} for label, mean in reversed(shown.items())]

methods = {cell.label: cell.method for cell in cells}
styles = row_styles((label, methods[label]) for label in named)
for channel, look in (("color", "#999"), ("shape", "M-.15,-1.2h.3v2.4h-.3z")):
    styles[channel]["scale"]["range"].append(look)
    styles[channel]["scale"]["domain"] = [*named, REST]
seeds = sorted({len(cell.seeds) for cell in cells})
over = seeds[0] if len(seeds) == 1 else f"{seeds[0]} to {seeds[-1]}"
order = list(standings.settings.values())
header = {"labelExpr": "split(datum.label, ', ')", "labelFontSize": 12, "labelAnchor": "middle"}
spec = {
    "title": f"Mean F1 (%) over {over} splits, on every graph of the open PU board",
    "data": {"values": points},
    "mark": {"type": "point", "filled": True, "size": 60, "opacity": 0.9},
    "encoding": {
        "facet": {"field": "setting", "sort": order, "title": None, "header": header, "columns": 6},
        "x": {"field": "mean", "type": "quantitative", "title": None, "axis": {"tickCount": 3}},
        "y": {"field": "dataset", "title": None, "axis": {"grid": True, "ticks": False}},
        "color": styles["color"],
        "shape": styles["shape"],
    },
    "width": 140,
    "config": THEME,
}
(ROOT / "docs" / "images" / "pu-open.png").write_bytes(vl_convert.vegalite_to_png(spec, scale=2))
