"""The small generated problems of the checks, and the results of fitting a method to them."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from pubench.core.errors import UsageError
from pubench.core.graph import Graph
from pubench.core.method import InvalidPrediction, Method, Prediction, Problem
from pubench.core.registry import current
from pubench.core.task import Split, Task
from pubench.runner.fitting import checked_fit, prepare

NODES, PARTNERS, HOMOPHILY = 120, 3, 0.85
SEED = 1
ROUNDING = 1e-12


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
    cls = current().tasks[task].value
    return cls(**cls.check_settings.get(case, {})).for_method(method)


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


def draw(
    method: Method, task: str, graph: Graph | None = None, case: str = "usual", seed: int = SEED
) -> Split:
    """The task's own split, by default of a new graph, so that no check can spoil another."""
    return setting_for(method, task, case).split(graph or generate_graph(), seed)


def fit(method: Method, split: Split, problem: Problem | None = None) -> Prediction:
    """The method's valid prediction for one split. Like the runner, this calls `fit_many`."""
    return _fit(method, [problem or split.problem()])[0]


def fit_alone(method: Method, split: Split) -> Prediction:
    """The valid prediction of the method's `fit`."""
    return _fit(method, [split.problem()], lambda problems: [method.fit(problems[0])])[0]


def fit_together(method: Method, splits: Sequence[Split]) -> list[Prediction]:
    """One call of `fit_many` where the method has its own, and else one fit after another."""
    if method.fits_many():
        return _fit(method, [split.problem() for split in splits])
    return [fit(method, split) for split in splits]


def difference(first: Prediction, second: Prediction, tolerance: float = ROUNDING) -> str:
    """How two predictions differ, or nothing if they agree."""
    for name in ("probabilities", "decisions", "prior", "prior_interval"):
        one, other = (np.array(getattr(each, name), float) for each in (first, second))
        if (np.isnan(one) != np.isnan(other)).any():  # None reads as NaN
            return f"only one result has {name}"
        if (gap := np.nan_to_num(abs(one - other)).max()) > tolerance:
            return f"its {name} moved by up to {gap:.2g}"
    return ""


def _fit(
    method: Method, problems: Sequence[Problem], how: Callable | None = None
) -> list[Prediction]:
    try:
        method.check(problems[0].graph)
    except UsageError as error:
        raise ContractError(f"it refuses the generated graph: {error}") from None
    prepare(method)
    try:
        return checked_fit(method, problems, how)
    except InvalidPrediction as error:
        raise ContractError(str(error)) from None
