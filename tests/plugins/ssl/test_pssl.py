from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from pubench import Graph, UsageError
from pubench.tasks.pu import PU
from pubench.tasks.ssl import SSL
from pubench_ssl.classifier import CrossEntropy
from pubench_ssl.points import Points
from pubench_ssl.prior import edge_prior
from pubench_ssl.pssl import PSSL
from pubench_ssl.pssl_pu import PositiveUnlabeledPSSL


def planted(count, random_edges=1):
    """Two clusters, and for each point some edges that ignore them."""
    rng, y = np.random.default_rng(0), np.arange(count) % 2
    x = rng.normal(size=(count, 2)) + 4 * np.eye(2)[y]
    return Graph(x, rng.integers(0, count, (2, random_edges * count)), y)


def test_the_prior_is_high_on_near_and_given_pairs_and_low_on_further_ones():
    graph = planted(40)
    ranks = cdist(graph.x, graph.x).argsort(axis=1).argsort(axis=1)
    ranks = np.minimum(ranks, ranks.T)
    likely = (ranks <= 3) | (graph.adjacency().toarray() == 1)
    for pattern, reach in {"knn": 3, "extended": 8, "all": 40}.items():
        prior, found = edge_prior(Points(graph, "none"), pattern, 3, 5, 0.75), np.zeros((40, 40))
        np.add.at(found, tuple(prior.pairs), prior.probabilities)
        assert (found == np.triu(np.where(likely, 0.75, 0.25 * (ranks <= reach)), 1)).all()


def test_the_loss_averages_probabilities_before_the_logarithm():
    logits = torch.tensor([[[[0.9, 0.1], [0.5, 0.5]], [[0.3, 0.7], [0.1, 0.9]]]]).log()
    loss = CrossEntropy([np.array([0, 1])], [np.array([True, True])], "cpu")
    assert loss(logits).item() == pytest.approx(-np.log([0.6, 0.7]).mean())


def test_the_labels_reach_every_weight_of_the_encoder_through_the_samples():
    problem = SSL().split(planted(60), seed=0).problem()
    [(_, network)] = PSSL(k=3).networks([problem], classes=2)
    logits, _ = network.train()()
    assert not torch.equal(logits[:, 0], logits[:, 1])  # each sample is a graph of its own
    CrossEntropy([problem.y], [problem.train_mask], "cpu")(logits).sum().backward()
    assert [name for name, weight in network.named_parameters() if not weight.grad.any()] == []


def learned(kl_weight):
    """For the pairs of unlabeled points: whether they share a class, their prior and posterior."""
    graph = planted(300, random_edges=10)
    problem = SSL(sizes=(120, 60, 120)).split(graph, seed=0).problem()
    problem = replace(problem, graph=graph.without_labels())  # puts the random edges in the prior
    found = PSSL(k=1, extra=5, alpha=0.7, epochs=100, kl_weight=kl_weight).fit(problem).artifacts
    unseen = (problem.y[found["edges"]] < 0).all(axis=0)
    within = np.equal(*graph.y[found["edges"]])
    return within[unseen], found["edge_prior"][unseen], found["edge_probability"][unseen]


def test_a_planted_graph_is_recovered_from_a_noisy_prior():
    within, prior, posterior = learned(kl_weight=0.5)
    assert np.average(within, weights=prior) < 0.65
    assert np.average(within, weights=posterior) > 0.9
    assert roc_auc_score(within, posterior) > 0.95
    assert (posterior[within & (prior < 0.5)] > 0.5).any()  # it adds edges as well


def test_a_heavy_kl_term_pins_the_graph_to_its_prior():
    _, prior, posterior = learned(kl_weight=1000)
    np.testing.assert_allclose(posterior, prior, atol=0.02)


def test_the_number_of_threads_does_not_matter():
    problem, found = SSL().split(planted(1501), seed=0).problem(), []
    before = torch.get_num_threads()
    for threads in (1, 2):
        torch.set_num_threads(threads)
        found.append(PSSL(epochs=4, samples=5).fit(problem).probabilities)
    torch.set_num_threads(before)
    assert np.array_equal(*found)


def test_all_pairs_are_refused_only_when_too_many_for_memory():
    large = Graph(np.ones((500_000, 1)))
    with pytest.raises(UsageError, match=r"124,999,750,000 candidate edges.*Use pattern=extended"):
        PSSL(pattern="all").check(large)
    problem = SSL().split(planted(30), seed=0).problem()
    assert PSSL(pattern="all", epochs=2).fit(problem).artifacts["edges"].shape == (2, 435)


def test_it_finds_hidden_positives_with_the_given_edges_among_its_candidates():
    graph = planted(301)
    splits = [PU(prior="known").split(graph, seed) for seed in range(2)]
    method = PositiveUnlabeledPSSL(epochs=40)
    predictions = method.fit_many([split.problem() for split in splits])
    assert splits[1].score(predictions[1]).metrics["f1"] > 0.85
    alone = method.fit(splits[1].problem())
    assert np.array_equal(alone.probabilities, predictions[1].probabilities)
    given = {(i, j) for i, j in graph.edge_index.T if i < j}
    assert given <= set(map(tuple, alone.artifacts["edges"].T))
