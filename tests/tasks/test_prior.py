import numpy as np
import pytest
from scipy import sparse

from pubench import Graph
from pubench.tasks.prior import estimate_prior

NODES = 3000


def words(rng, truth):
    chances = np.full((2, 200), 0.03)
    chances[0, :30] = chances[1, 30:60] = 0.2
    return Graph(rng.random((NODES, 200)) < chances[truth.astype(int)])


def measurements(rng, truth):
    """Heavy-tailed columns on very different scales, and no edges."""
    return Graph(np.exp(2 * (rng.normal(size=(NODES, 4)) + 1.5 * truth[:, None])) * [1, 1e6, 1, 1])


def homophilous(rng, truth):
    """Features too weak to tell the classes apart without the edges."""
    edges = rng.integers(NODES, size=(2, 12 * NODES))
    x = rng.normal(size=(NODES, 8)) + 0.4 * truth[:, None]
    return Graph(x, edges[:, truth[edges[0]] == truth[edges[1]]])


def heterophilous(rng, truth):
    edges = rng.integers(NODES, size=(2, 6 * NODES))
    x = rng.normal(size=(NODES, 8)) + 1.2 * truth[:, None]
    return Graph(x, edges[:, truth[edges[0]] != truth[edges[1]]])


def draw(make, share, rate, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(NODES) < share
    labeled = truth & (rng.random(NODES) < rate)
    return make(rng, truth), labeled, truth[~labeled].mean()


@pytest.mark.parametrize("make", [words, measurements, homophilous, heterophilous])
@pytest.mark.parametrize(("share", "rate"), [(0.1, 0.5), (0.3, 0.2), (0.6, 0.2)])
def test_it_finds_the_share_that_was_planted(make, share, rate):
    draws = [draw(make, share, rate, seed) for seed in range(4)]
    errors = [estimate_prior(graph, labeled, 0) / planted - 1 for graph, labeled, planted in draws]
    assert np.abs(errors).mean() < 0.25


def test_it_does_not_collapse_when_hubs_are_likelier_to_be_known():
    rng = np.random.default_rng(0)
    truth, activity = rng.random(NODES) < 0.3, rng.lognormal(size=NODES)
    edges = rng.choice(NODES, (2, 8 * NODES), p=activity / activity.sum())
    x = rng.normal(size=(NODES, 8)) + truth[:, None]
    graph = Graph(x, edges[:, truth[edges[0]] == truth[edges[1]]])
    labeled = truth & (rng.random(NODES) < activity / 8)
    assert 1 / 3 < estimate_prior(graph, labeled, 0) / truth[~labeled].mean() < 1.25


def test_it_does_not_collapse_when_whole_communities_are_known():
    rng = np.random.default_rng(0)
    community = np.arange(2000) // 50
    truth, labeled = community < 10, community < 2
    x = (
        rng.normal(size=(2000, 16))
        + 0.4 * rng.normal(size=(40, 16))[community]
        + 0.7 * truth[:, None]
    )
    source = rng.integers(2000, size=10_000)
    graph = Graph(x, [source, 50 * community[source] + rng.integers(50, size=10_000)])
    assert 1 / 3 < estimate_prior(graph, labeled) / truth[~labeled].mean() < 1.25


def test_rounding_does_not_move_it():
    graph, labeled, _ = draw(words, 0.3, 0.02)
    rounded = graph.x * (1 + 1e-6 * np.random.default_rng(1).normal(size=graph.x.shape))
    estimate = estimate_prior(graph, labeled, 0)
    assert estimate_prior(Graph(rounded), labeled, 0) == pytest.approx(estimate, abs=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("known", [1, 2, 39, 40])
@pytest.mark.parametrize(
    "x",
    [np.ones((40, 1)), np.zeros((40, 200)), sparse.eye_array(40, 300), np.arange(40)[:, None]],
    ids=["constant", "empty", "unique words", "ramp"],
)
def test_it_stays_usable_with_next_to_no_evidence(x, known):
    assert 0.01 < estimate_prior(Graph(x, [[0, 1], [1, 2]]), np.arange(40) < known, 0) < 0.95
