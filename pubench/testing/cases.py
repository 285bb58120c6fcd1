"""The small generated graphs and splits that the checks use."""

from itertools import pairwise
from typing import Any

import numpy as np

from pubench.core.errors import unknown
from pubench.core.graph import Graph
from pubench.core.method import Method
from pubench.tasks import TASKS, Task

NODES, PARTNERS, HOMOPHILY = 120, 3, 0.85
SETTINGS: dict[str, dict[str, dict[str, Any]]] = {
    "pu": {
        "usual": {"prior": "known"},
        "other": {"label_rate": 0.25, "prior": "unknown"},
        "scarce": {"label_rate": 0.03, "prior": "known"},  # one of 40 positives
    },
    "ssl": {
        "usual": {"sizes": (18, 24, 78)},
        "other": {"sizes": (12, 18, 60)},
        "scarce": {"sizes": (3, 6, 111)},  # one point of each of 3 classes
    },
}


class ContractError(AssertionError):
    """A method or a dataset breaks its contract with the harness."""


def generate_graph(classes: int = 3, words: bool = False, seed: int = 0) -> Graph:
    """120 nodes in equal classes, which both the edges and the features reflect.

    The features are dense and signed or, with `words`, a sparse bag of words.
    """
    rng = np.random.RandomState(seed)
    y = rng.permutation(np.arange(NODES) % classes)
    alike = [rng.choice(np.flatnonzero(y == label), PARTNERS) for label in y]
    anyone = rng.randint(NODES, size=(NODES, PARTNERS))
    targets = np.where(rng.rand(NODES, PARTNERS) < HOMOPHILY, alike, anyone)
    width = 110 if words else 12
    typical = np.arange(width) % classes == y[:, None]
    x = rng.rand(NODES, width) < 0.04 + 0.16 * typical if words else rng.normal(typical)
    return Graph(x, np.stack([np.arange(NODES).repeat(PARTNERS), targets.ravel()]), y)


def with_isolated_nodes(graph: Graph) -> Graph:
    """A quarter of the nodes lose their edges, the last among them, and some their features."""
    isolated = np.arange(graph.num_nodes) % 4 == (graph.num_nodes - 1) % 4
    x = graph.x.copy()
    x[np.flatnonzero(isolated)[::3]] = 0
    edges = graph.edge_index[:, ~isolated[graph.edge_index].any(axis=0)]
    return Graph(x, edges, graph.y, graph.positive)


def setting_for(method: Method, task: str, case: str = "usual") -> Task:
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    return TASKS[task](**SETTINGS[task][case]).for_method(method)


def with_other_hidden_labels(graph: Graph, setting: Task, seed: int) -> Graph:
    """Exchange the labels of pairs of test nodes, wherever the task still draws the same split.

    An exchange keeps each class's size, and so any prior that the task supplies.
    """
    test_mask = setting.split(graph, seed).test_mask
    hidden = np.flatnonzero(test_mask)
    for first, second in list(pairwise(hidden))[::2]:
        y = graph.labels().copy()
        if y[first] != y[second]:
            y[[first, second]] = y[[second, first]]
            changed = Graph(graph.features, graph.edge_index, y, graph.positive)
            if (setting.split(changed, seed).test_mask == test_mask).all():
                graph = changed
    return graph
