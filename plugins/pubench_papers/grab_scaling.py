"""The figure of the GRAB paper that shows its running time."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pubench import Cell, Chart, Design, Graph, Method, Panel, Scope, UsageError, experiment
from pubench_papers.grab_protocol import DATASETS, FEW_SEEDS, SPLIT_SEED, paper_params

PERCENTAGES = range(10, 100, 10)


@experiment(task="pu", methods="grab", datasets=DATASETS, seeds=FEW_SEEDS)
def figure3(scope: Scope) -> Design:
    """GRAB, Figure 3: running time on induced subgraphs with 10% to 90% of the edges."""

    def params(whole: str, method: type[Method], part: str) -> dict[str, Any]:
        return paper_params(method, whole)

    def chart(cells: Sequence[Cell]) -> Chart:
        points = [sizes[cell.dataset] | _times(cell) for cell in cells]
        unit = "CPU seconds" if points[0]["device"] == "cpu" else "Seconds"
        panels = [
            Panel("edges", "seconds", "Edges", f"{unit} a run", from_zero=True),
            Panel("edges", "seconds_a_round", "Edges", f"{unit} a round", from_zero=True),
        ]
        caption = f"Mean time on induced subgraphs ({cells[0].records[0].provenance.hardware})."
        return Chart(caption, points, panels)

    cells, sizes = [], {}
    for name, graph, alone in scope.datasets():
        if graph:
            parts = {f"{name}@{p}%": part for p, part in induced_subgraphs(graph).items()}
            for key, part in parts.items():
                sizes[key] = {"dataset": name, "nodes": part.num_nodes, "edges": part.num_edges}
            alone = alone.on(parts)
        cells += alone.plan(partial(params, name), split_seed=SPLIT_SEED)
    return Design(cells, chart=chart, print_points=True)


def induced_subgraphs(graph: Graph) -> dict[int, Graph]:
    """For each percentage of the edges, the fewest nodes of one random order that hold as many."""
    if not graph.num_edges:
        raise UsageError("grab-fig3 varies the number of edges, and a chosen dataset has none.")
    place = np.random.RandomState(SPLIT_SEED).permutation(graph.num_nodes)
    # An edge is in once its later end is. Each stands twice, which leaves the quantiles alone.
    completed = place[graph.edge_index].max(axis=0)
    ends = np.percentile(completed, PERCENTAGES, method="inverted_cdf")
    return {
        percent: graph.subgraph(np.flatnonzero(place <= end))
        for percent, end in zip(PERCENTAGES, ends, strict=True)
    }


def _times(cell: Cell) -> dict[str, Any]:
    """Means only: seeds that train together share their time equally, so it has no spread."""
    device = cell.records[0].run.device_type
    clock = "cpu_seconds" if device == "cpu" else "seconds"
    seconds = float(np.mean([getattr(record.provenance, clock) for record in cell.records]))
    rounds = float(np.mean([len(record.trace) or 1 for record in cell.records]))
    return {
        "method": cell.method,
        "label": cell.label,
        "seeds": len(cell.seeds),
        "device": device,
        "seconds": seconds,
        "rounds": rounds,
        "seconds_a_round": seconds / rounds,
    }
