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
    is_cora,
    paper_params,
)

PUBLISHED = Path(__file__).with_name("published")
GRID = {"hidden": [16, 32, 64, 128], "layers": [2, 3, 4]}  # Section V-E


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
    cells = scope.plan(paper_params, prior=["unknown", "known"], split_seed=SPLIT_SEED)
    return Design(scope.limit(cells, "lsdan", seeds=FEW_SEEDS, runs_on=lambda d: d != "mmorpg"))


@experiment(
    task="pu",
    methods=METHODS.replace("lsdan,", ""),
    datasets=DATASETS,
    seeds=FEW_SEEDS,
    published=PUBLISHED / "grab-table4.csv",
    paper=PAPER,
)
def table4(scope: Scope) -> Design:
    """GRAB, Table IV: width and depth tuned on validation nodes of both classes."""

    def params(method: type[Method], dataset: str) -> dict[str, Any]:
        return paper_params(method, dataset) | accepted(method, GRID)

    cells = scope.plan(params, tune=True, validation="negatives", split_seed=SPLIT_SEED)
    note = "The paper gives no grid for LSDAN, so it is left out unless --methods names it."
    notes = [] if "methods" in scope.given else [note]
    return Design(scope.limit(cells, "node2vec", "argva", runs_on=is_cora), notes)
