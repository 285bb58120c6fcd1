"""The tables of the GRAB paper."""

from pathlib import Path
from typing import Any

import numpy as np

from pubench import Design, Graph, Method, Scope, experiment
from pubench_papers.grab_protocol import (
    DATASETS,
    FEW_SEEDS,
    METHODS,
    PAPER,
    SPLIT_SEED,
    accepted,
    paper_params,
)

PUBLISHED = Path(__file__).with_name("published")
GRID = {"hidden": [16, 32, 64, 128], "layers": [2, 3, 4]}  # Section V-E
BEST_EPOCH = {"select": "validation", "validation_patience": 300}
LSDAN_GRID = {"hops": [1, 2, 4], "select": "validation"}  # it starts too slowly for a patience
OUR_READING = (
    "The paper names width and depth alone, and no grid for LSDAN. That it also chose the epoch on "
    "the validation nodes is our reading, and so is the choice of LSDAN's hops."
)


@experiment(task="pu", datasets=DATASETS, published=PUBLISHED / "grab-table2.csv", paper=PAPER)
def table2(scope: Scope) -> Design:
    """GRAB, Table II: the datasets."""

    def counts(graph: Graph, name: str) -> dict[str, int]:
        positives = int(graph.positive_mask().sum())
        return {
            "nodes": graph.num_nodes,
            "edges": graph.num_edges,
            "features": graph.num_features,
            "positives": positives,
            "negatives": int(np.sum(graph.labels() >= 0)) - positives,
        }

    note = "Edges are undirected. For mmorpg, the paper counts each in both directions."
    return Design(counts=scope.count(counts), notes=[note])


@experiment(
    task="pu",
    methods=METHODS,
    datasets=DATASETS,
    published=PUBLISHED / "grab-table3.csv",
    paper=PAPER,
)
def table3(scope: Scope) -> Design:
    """GRAB, Table III: default parameters, with and without the prior."""
    return Design(scope.plan(paper_params, prior=["unknown", "known"], split_seed=SPLIT_SEED))


@experiment(
    task="pu",
    methods=METHODS,
    datasets=DATASETS,
    seeds=FEW_SEEDS,
    published=PUBLISHED / "grab-table4.csv",
    paper=PAPER,
)
def table4(scope: Scope) -> Design:
    """GRAB, Table IV: width, depth and epoch chosen on validation nodes of both classes."""

    def params(method: type[Method], dataset: str) -> dict[str, Any]:
        tuned = LSDAN_GRID if method.title == "LSDAN" else accepted(method, GRID | BEST_EPOCH)
        return paper_params(method, dataset) | tuned

    cells = scope.plan(params, tune=True, validation="negatives", split_seed=SPLIT_SEED)
    return Design(cells, [OUR_READING])
