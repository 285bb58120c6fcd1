"""What holds for every method of the ssl task."""

import dataclasses
import math
from pkgutil import resolve_name

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from pubench import Column, Graph, UsageError
from pubench.tasks.ssl import SSL
from pubench_ssl import pubench_methods

METHODS = {name: resolve_name(path) for name, path in pubench_methods()["ssl"].items()}
X, Y = make_blobs(151, 6, centers=3, cluster_std=3, random_state=0)
BLOBS = Graph(X, y=Y)


@pytest.fixture(params=METHODS)
def method(request):
    return METHODS[request.param](**METHODS[request.param].quick)


def accuracy(method, split):
    return split.score(method.fit(split.problem())).metrics["accuracy"]


def test_it_learns_separate_clusters(method):
    assert accuracy(method, SSL().split(BLOBS, seed=0)) > 0.9


def test_it_learns_from_a_bag_of_words(method):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    x = rng.random((200, 120)) < np.where(np.arange(120) % 2 == y[:, None], 0.25, 0.02)
    assert accuracy(method, SSL().split(Graph(x, y=y), seed=0)) > 0.9


def test_amounts_beside_text_are_not_taken_for_words(method):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    amounts = 1000 + 100 * y + rng.normal(0, 15, 200)
    x = np.column_stack([amounts, rng.random((200, 120)) < 0.05])
    columns = [Column("amount", "number", 0), Column("note", "words", 1, tuple("w" * 120))]
    assert accuracy(method, SSL().split(Graph(x, y=y, columns=columns), seed=0)) > 0.9


def test_a_seed_gives_the_same_alone_and_beside_others(method):
    problems = [SSL(sizes=(6 + seed, 9, 50)).split(BLOBS, seed).problem() for seed in range(3)]
    if "patience" in method.params:
        method = method.model_copy(update={"patience": 2})
    together = method.fit_many(problems)
    for problem, prediction in zip(problems, together, strict=True):
        assert np.array_equal(method.fit(problem).probabilities, prediction.probabilities)


@pytest.mark.parametrize("x", [np.eye(4), np.ones((4, 1)), np.zeros((4, 150))])
def test_it_handles_four_points(method, x):
    split = SSL().split(Graph(x, y=[0, 1, 0, 1]), seed=0)
    assert accuracy(method, split) in (0, 1)


def test_its_grid_is_valid_and_has_at_most_eight_entries(method):
    assert 1 < math.prod(map(len, method.grid.values())) <= 8
    for name, values in method.grid.items():
        assert [method.configure("it", {name: v}).params[name] for v in values] == list(values)


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"logreg", "svm", "ffnn"}))
def test_a_graph_method_uses_the_given_edges(name):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    edges = np.nonzero((rng.random((200, 200)) < 0.3) & (y[:, None] == y))
    graph = Graph(rng.normal(size=(200, 30)), np.stack(edges), y)
    split, method = SSL().split(graph, seed=0), METHODS[name](**METHODS[name].quick)
    given = dataclasses.replace(split.problem(), graph=graph.without_labels())
    assert accuracy(method, split) < 0.7 < 0.85 < split.score(method.fit(given)).metrics["accuracy"]


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"logreg", "svm"}))
def test_it_knows_that_many_points_cost_much(name):
    small, large = (METHODS[name]().estimate_cost(Graph(np.ones((n, 2)))) for n in (500, 500_000))
    assert small.seconds < 10 < large.seconds
    assert small.memory < 1e8 < large.memory


def test_a_random_graph_too_large_for_memory_is_refused():
    with pytest.raises(UsageError, match="Raise alpha"):
        METHODS["gcn-sknn"](alpha=0.9).check(Graph(np.ones((50_000, 1))))
