"""The experiments of the PSSL paper."""

from pathlib import Path

import numpy as np

from pubench import Design, Graph, Scope, experiment

PAPER = (
    'Vargas Vieyra et al., "Probabilistic End-to-End Graph-based Semi-Supervised Learning", 2019'
)
PUBLISHED = Path(__file__).with_name("published")
DATASETS = "wine,20news3,cora"
SIZES = {"wine": (10, 20, 148), "20news3": (20, 40, 2696), "cora": (140, 300, 1000)}
WINE = "The paper's split of wine, 10/20/158, exceeds its 178 points, so 148 are tested here."


@experiment(task="ssl", datasets=DATASETS, published=PUBLISHED / "pssl-table1.csv", paper=PAPER)
def table1(scope: Scope) -> Design:
    """PSSL, Table 1: the datasets and their splits."""

    def counts(graph: Graph, name: str) -> dict[str, int]:
        y = graph.labels()
        return {
            "points": graph.num_nodes,
            "features": graph.num_features,
            "classes": len(np.unique(y[y >= 0])),
            **dict(zip(("train", "validation", "test"), SIZES.get(name, ()), strict=False)),
        }

    return Design(counts=scope.count(counts), notes=[WINE])


@experiment(
    task="ssl",
    methods="logreg,svm,ffnn,gcn-knn,gcn-sknn,gcn-rbf,pssl",
    datasets=DATASETS,
    seeds=5,
    published=PUBLISHED / "pssl-table2.csv",
    paper=PAPER,
)
def table2(scope: Scope) -> Design:
    """PSSL, Table 2: test accuracy, with each method tuned."""
    cells = [
        cell
        for name, _, alone in scope.datasets()
        for cell in alone.plan(tune=True, sizes=SIZES.get(name))
    ]
    return Design(cells, [WINE])
