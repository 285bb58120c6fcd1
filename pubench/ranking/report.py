"""`--report`: one offline page about a list."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pubench.inputs.reading import Inputs
from pubench.ranking import wording
from pubench.ranking.findings import Findings
from pubench.ranking.summary import Summary
from pubench.reporting.chart import Spec
from pubench.reporting.pages import render_page

DRAWN_NODES, TABLED_NODES = 12, 100
MOST_NEIGHBORS, LONGEST_LABEL = 12, 12
MOST_REVIEWED, POINTS = 1000, 100
CHART = {"width": "container", "height": 240}
REVIEWED = {"field": "reviewed", "type": "quantitative", "title": "Nodes reviewed, from the top"}


def render_report(
    inputs: Inputs, findings: Findings, reasons: Mapping[int, str], summary: Summary
) -> str:
    top = [
        {"id": inputs.ids[node].as_py(), "score": findings.scores[node], "reason": reasons[node]}
        for node in findings.ranked[:TABLED_NODES].tolist()
    ]
    return render_page(
        "pubench.ranking",
        "report.html",
        title="Ranked nodes",
        summary=summary,
        wording=wording,
        read=wording.describe_input(inputs, findings.labels).split("\n"),
        top=top,
        neighborhoods=[
            _neighborhood(node, inputs, findings) for node in findings.ranked[:DRAWN_NODES]
        ],
        yield_chart=_yield_chart(findings),
        recovery_chart=_recovery_chart(findings),
        drivers_chart=_drivers_chart(summary["drivers"]),
    )


def _neighborhood(node: int, inputs: Inputs, findings: Findings) -> dict[str, Any]:
    """A node's most telling neighbours on the unit circle, and the edges among them."""
    labels, structure = findings.labels, findings.structure
    neighbors = structure.neighbors(node)
    order = np.lexsort((-findings.scores[neighbors], ~labels.positive[neighbors]))
    shown = neighbors[order[:MOST_NEIGHBORS]]
    angles = np.linspace(0, 2 * np.pi, len(shown), endpoint=False) + np.pi / MOST_NEIGHBORS
    states = np.select(
        [labels.positive[shown], labels.negative[shown], findings.predicted[shown]],
        ["positive", "negative", "predicted"],
        "other",
    )
    points = [
        {"id": name, "label": _shortened(name), "state": state, "x": np.sin(at), "y": -np.cos(at)}
        for name, state, at in zip(inputs.ids.take(shown).to_pylist(), states, angles, strict=True)
    ]
    pairs = zip(*structure.links[shown][:, shown].nonzero(), strict=True)
    return {
        "points": points,
        "links": [(points[one], points[other]) for one, other in pairs if one < other],
        "degree": len(neighbors),
        "known": int(labels.positive[neighbors].sum()),
    }


def _shortened(name: str) -> str:
    return name if len(name) <= LONGEST_LABEL else f"{name[: LONGEST_LABEL - 1]}…"


def _depths(findings: Findings) -> list[int]:
    deepest = min(MOST_REVIEWED, len(findings.ranked))
    return np.unique(np.linspace(0, deepest, POINTS + 1).astype(int)).tolist()


def _yield_chart(findings: Findings) -> Spec | None:
    if findings.chances is None:
        return None
    found = np.append(0, findings.chances[0][:MOST_REVIEWED].cumsum())
    values = [{"reviewed": depth, "found": round(found[depth], 1)} for depth in _depths(findings)]
    found_axis = {"field": "found", "type": "quantitative", "title": "Positives expected"}
    return CHART | {
        "data": {"values": values},
        "mark": {"type": "line", "tooltip": True},
        "encoding": {"x": REVIEWED, "y": found_axis},
    }


def _recovery_chart(findings: Findings) -> Spec:
    baselines = {
        f"{wording.BASELINES[name]} alone": each for name, each in findings.baselines.items()
    }
    measures = {findings.row.label: findings.recovery, **baselines}
    values = [
        {"by": name, "reviewed": depth, "share": np.mean(places * len(findings.ranked) <= depth)}
        for name, places in ((name, each.all_places) for name, each in measures.items())
        for depth in _depths(findings)
    ]
    share = {"field": "share", "type": "quantitative", "title": "Held-out positives found"}
    return CHART | {
        "data": {"values": values},
        "mark": {"type": "line", "tooltip": True},
        "encoding": {
            "x": REVIEWED,
            "y": share | {"axis": {"format": "%"}},
            "color": {"field": "by", "type": "nominal", "sort": list(measures), "title": None},
        },
    }


def _drivers_chart(drivers: list[Summary] | None) -> Spec | None:
    if not drivers:
        return None
    share = {"field": "share", "type": "quantitative", "title": "Share of the top nodes' reasons"}
    return CHART | {
        "height": 26 * len(drivers) + 50,
        "data": {"values": drivers},
        "mark": {"type": "bar", "tooltip": True},
        "encoding": {
            "x": share | {"axis": {"format": "%"}},
            "y": {"field": "name", "type": "nominal", "sort": "-x", "title": None},
        },
    }
