"""The methods that train no network: `ppr`, `sgc`, `xgb-graph` and `sar-em`."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy import optimize, special
from sklearn.metrics import roc_auc_score

from pubench import Column, Edges, Graph, PUProblem, UsageError, compress_features, smooth
from pubench_pu.cuts import cut_at_prior
from pubench_pu.ppr import PersonalizedPageRank
from pubench_pu.sarem import SarEM
from pubench_pu.sgc import SGC
from pubench_pu.xgb_graph import XGBGraph


def pose(graph, labeled, prior=0.3):
    return PUProblem(graph=graph.without_labels(), seed=0, labeled_mask=labeled, prior=prior)


@pytest.fixture
def problem(communities):
    return pose(communities, (communities.y == 2) & (np.arange(communities.num_nodes) % 3 == 0))


def quality(method, problem, truth):
    hidden = ~problem.labeled_mask
    return roc_auc_score(truth[hidden], method.fit(problem).probabilities[hidden])


@pytest.mark.parametrize(
    ("scores", "prior", "called"),
    [
        ([0, 1, 5, 4, 3, 2], 0.4, [0, 2, 3]),
        ([0, 1, 5, 4, 4, 2], 0.4, [0, 2, 3, 4]),  # a tie at the cut
        ([0, 0, 5, 0, 0, 0], 0.6, [0, 2]),  # nodes out of reach
    ],
)
def test_the_cut_calls_the_priors_share_of_the_unlabeled_nodes(scores, prior, called):
    problem = pose(Graph(np.ones((6, 1))), np.arange(6) == 0, prior)
    assert np.flatnonzero(cut_at_prior(np.array(scores), problem)).tolist() == called


def test_the_cut_passes_over_kinds_of_node_that_are_never_positive():
    graph = Graph(np.ones((6, 1)), kinds=["user", "tag", "tag", "user", "user", "user"])
    called = cut_at_prior(np.array([9, 8, 7, 3, 2, 1]), pose(graph, np.arange(6) == 0, 0.4))
    assert np.flatnonzero(called).tolist() == [0, 3, 4]


@pytest.mark.parametrize("by_degree", [False, True])
def test_ppr_is_networkxs_pagerank_on_weighted_edges(by_degree):
    rng, network = np.random.default_rng(0), nx.gnm_random_graph(40, 120, seed=0)
    weights = dict(zip(network.edges, rng.uniform(0.1, 5, 120), strict=True))
    nx.set_edge_attributes(network, weights, "weight")
    ranks = nx.pagerank(network, 0.7, dict.fromkeys(range(4), 1), tol=1e-12)
    degrees = network.degree(weight="weight")
    expected = np.array([ranks[node] / (degrees[node] if by_degree else 1) for node in range(40)])

    edges = Edges(np.array(list(weights)).T, directed=False, weight=list(weights.values()))
    problem = pose(Graph(np.ones((40, 1)), edges), np.arange(40) < 4)
    found = PersonalizedPageRank(damping=0.7, by_degree=by_degree).fit(problem).probabilities
    assert found == pytest.approx(expected / expected.max(), abs=1e-5)


def test_sgc_minimises_the_balanced_penalised_loss(problem):
    def directions(x):
        return (x - x.mean(0)) / np.linalg.norm(x - x.mean(0), axis=1, keepdims=True)

    x = directions(smooth(problem.graph, directions(compress_features(problem.x))))
    signs, share = 2.0 * problem.labeled_mask - 1, problem.labeled_mask.mean()
    weights = np.where(problem.labeled_mask, 0.5 / share, 0.5 / (1 - share))

    def loss(w):
        return 0.1 * weights @ np.logaddexp(0, -signs * (x @ w[1:] + w[0])) + w[1:] @ w[1:] / 2

    w = optimize.minimize(loss, np.zeros(9)).x
    expected = special.expit(x @ w[1:] + w[0])
    assert SGC(c=0.1).fit(problem).probabilities == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("method", "blind"), [(SGC(), SGC(steps=0)), (XGBGraph(trees=10), XGBGraph(trees=10, hops=0))]
)
def test_the_edges_help(method, blind, problem, communities):
    truth = communities.y == 2
    assert quality(method, problem, truth) > max(0.9, quality(blind, problem, truth) + 0.1)


def test_xgb_graph_sees_the_order_of_the_degree_and_of_each_hops_means():
    rng = np.random.default_rng(0)
    graph = Graph(rng.normal(size=(30, 1)), rng.integers(30, size=(2, 150)))
    links = graph.adjacency().toarray()
    mean, own = links / links.sum(1, keepdims=True), compress_features(graph.features)[:, 0]
    columns = links.sum(1), own, mean @ own, mean @ mean @ own
    for bins, values in zip(XGBGraph().describe(graph).T, columns, strict=True):
        assert (np.diff(bins[np.argsort(values)].astype(int)) >= 0).all()
        assert len(set(bins)) > 5


def test_xgb_graph_scores_no_unlabeled_node_with_trees_that_saw_it():
    """On noise, trees that saw a node as negative would give it next to 0."""
    x = np.random.default_rng(0).normal(size=(400, 10))
    method = XGBGraph(trees=40, lr=1, folds=2, hops=0)
    problem = pose(Graph(x), np.arange(400) < 130)
    assert (method.fit(problem).probabilities[130:] > 0.5).mean() > 0.2


def test_xgb_graph_finds_what_no_linear_model_can():
    x = np.random.default_rng(0).normal(size=(800, 2))
    truth = x[:, 0] * x[:, 1] > 0.2
    problem = pose(Graph(x), truth & (np.arange(800) % 2 == 0))
    assert (
        quality(XGBGraph(trees=30, hops=0), problem, truth) > 0.9 > quality(SGC(), problem, truth)
    )


@pytest.fixture
def caught_by_size():
    """Positives with a larger `size` are likelier to be known, but size says nothing of class."""
    rng = np.random.default_rng(0)
    truth, size = rng.random(1500) < 0.3, rng.normal(size=1500)
    x = np.column_stack([size, rng.normal(size=(1500, 3)) + 2 * truth[:, None]])
    labeled = truth & (rng.random(1500) < special.expit(2 * size - 1))
    return pose(Graph(x, columns=[Column("size", "number", 0)]), labeled), truth


def test_sar_em_corrects_for_a_named_column(caught_by_size):
    corrected = quality(SarEM(columns="size"), *caught_by_size)
    assert corrected > max(0.95, quality(SarEM(), *caught_by_size) + 0.05)


def test_sar_em_raises_the_likelihood_and_nears_the_planted_share(caught_by_size):
    problem, truth = caught_by_size
    prediction = SarEM(columns="size", rounds=20).fit(problem)
    assert (np.diff([step.loss for step in prediction.trace]) < 0).all()
    assert prediction.prior == pytest.approx(truth[~problem.labeled_mask].mean(), rel=0.25)


def test_sar_em_expects_hidden_positives_where_few_were_caught(problem, communities):
    degree = communities.adjacency().sum(axis=1)
    hubs = replace(problem, labeled_mask=(communities.y == 2) & (degree > np.median(degree) + 2))
    aware, blind = (SarEM(degree=d).fit(hubs).probabilities for d in (True, False))
    hidden = (communities.y == 2) & ~hubs.labeled_mask
    small = hidden & (degree < np.median(degree[hidden]))
    assert aware[small].mean() > blind[small].mean() + 0.05


def test_sar_em_names_a_column_that_it_cannot_find(caught_by_size):
    with pytest.raises(UsageError, match=r"no feature is named 'sise'.*'size'"):
        SarEM(columns="sise").check(caught_by_size[0].graph)
