"""`pu-gnn`, `gpl` and `blp`."""

import networkx as nx
import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score

from pubench import Graph, PUProblem, nn
from pubench_pu import bootstrap
from pubench_pu.blp import BLP
from pubench_pu.edge_weights import Propagation, edge_pairs, learn_edge_weights
from pubench_pu.gpl import GPL
from pubench_pu.pugnn import PUGNN


@pytest.fixture
def problem(communities):
    labeled = (communities.y == 2) & (np.arange(communities.num_nodes) % 2 == 0)
    prior = (communities.y == 2)[~labeled].mean()
    return PUProblem(graph=communities.without_labels(), seed=0, labeled_mask=labeled, prior=prior)


@pytest.mark.parametrize("method", [PUGNN(epochs=60), GPL(max_rounds=2), BLP()], ids=type)
def test_it_finds_the_hidden_positives(method, problem, communities):
    prediction, hidden = method.fit(problem), ~problem.labeled_mask
    calls = prediction.probabilities > 0.5 if prediction.decisions is None else prediction.decisions
    assert f1_score(communities.y[hidden] == 2, calls[hidden]) > 0.75


@pytest.mark.parametrize(
    ("method", "change"),
    [
        (PUGNN(epochs=20, hops=1), {"odds_ratio": 1}),
        (PUGNN(epochs=20, hops=1), {"hops": 2}),
        (PUGNN(epochs=20, structure=0.5), {"structure": 0}),
        (GPL(epochs=10, max_rounds=1), {"edge_steps": 0}),
        (GPL(epochs=10, max_rounds=1), {"holdout": 0}),
        (GPL(epochs=10, max_rounds=1), {"max_rounds": 2}),
        (BLP(epochs=10), {"prototype": 0}),
        (BLP(epochs=10), {"label_step": 0}),
        (BLP(epochs=10), {"outliers": 0.5}),
    ],
    ids=str,
)
def test_each_part_changes_the_result(method, change, problem):
    changed = method.model_copy(update=change).fit(problem).probabilities
    assert np.abs(changed - method.fit(problem).probabilities).max() > 1e-3


@pytest.mark.parametrize("hops", [1, 2, 3])
def test_pu_gnn_splits_the_unlabeled_nodes_by_distance(hops):
    network = nx.gnm_random_graph(80, 90, seed=0)
    graph = Graph(np.ones((80, 1)), np.array(network.edges).T)
    problem = PUProblem(graph=graph, seed=0, labeled_mask=np.arange(80) < 3, prior=0.2)
    reached = set(nx.multi_source_dijkstra_path_length(network, {0, 1, 2}, cutoff=hops))
    arrays = PUGNN(hops=hops).prepare(problem)
    near, far = (set(np.flatnonzero(weights)) for weights in arrays["means"])
    assert (near, far) == (reached - {0, 1, 2}, set(network) - reached)
    assert arrays["priors"] @ [len(near), len(far)] == pytest.approx(0.2 * 77)


def test_pu_gnns_loss_on_a_path():
    """Two near nodes, two far ones and a prior of 0.45 give the paper's 0.6 and 0.3."""
    graph = Graph(np.ones((5, 1)), [[0, 1, 2, 3], [1, 2, 3, 4]])
    problem = PUProblem(graph=graph, seed=0, labeled_mask=np.arange(5) == 0, prior=0.45)
    method = PUGNN(hops=2)
    batch = nn.Batch([problem], arrays=[method.prepare(problem)])
    batch.model, batch.outputs = nn.Ensemble([0]), {"embeddings": torch.full((1, 5, 4), 0.5)}
    loss = method.loss(torch.tensor([[0.9, 0.8, 0.7, 0.2, 0.1]]).logit(), batch)
    similarity = 1 / (1 + np.exp(-1))
    structure = (1 - similarity) ** 2 + similarity**2
    assert loss.item() == pytest.approx(1.8 * 0.1 + 0.15 + 0.15 + 0.01 * structure, abs=1e-5)


def test_gpl_propagates_labels_as_dense_algebra_does(problem):
    looped = problem.graph.adjacency().toarray() + np.eye(problem.graph.num_nodes)
    step = (np.eye(len(looped)) + looped / np.sqrt(np.outer(*[looped.sum(1)] * 2))) / 2
    share = (step @ step @ problem.labeled_mask) / (step @ step).sum(1)
    kept = Propagation(edge_pairs(problem), problem.labeled_mask, "cpu")().detach().numpy()[0]
    assert kept == pytest.approx(np.where(problem.labeled_mask, share, 1 - share), abs=1e-5)


def test_gpl_weakens_the_edges_between_the_classes(problem, communities):
    positive, (source, target) = communities.y == 2, problem.edge_index
    weights = learn_edge_weights(problem, positive, 10)[source, target]
    between = positive[source] != positive[target]
    assert weights[between].max() < 0.7 < 1 < weights[~between].mean()


def test_blp_trains_on_noisy_views_and_predicts_from_the_whole_graph(problem):
    model = bootstrap.Bootstrap(problem, "auto", 8, 0.1, 0.1)
    assert not torch.allclose(*model())
    assert torch.equal(model.eval()()[0], model()[0])
    whole = model.embed(0, 0)
    assert not torch.allclose(model.embed(0.5, 0), whole)
    assert not torch.allclose(model.embed(0, 0.5), whole)


def test_blps_bootstrap_loss_is_a_cosine_that_moves_only_the_predicting_view(problem):
    model = bootstrap.Bootstrap(problem, "auto", 8, 0.1, 0.1)
    view, other = model()
    loss = model.losses(view, other, torch.tensor(False))[0]
    w1, b1, w2, b2 = model.predictor
    cosine = torch.cosine_similarity((view @ w1 + b1).relu() @ w2 + b2, other, dim=-1)
    assert loss.item() == pytest.approx(2 - 2 * cosine.mean().item(), abs=1e-5)
    own, others = torch.autograd.grad(loss, (view, other), allow_unused=True)
    assert own.any() and others is None


def test_blps_classifier_moves_the_soft_labels_only_once_it_may_vote(problem):
    def soft_labels(votes):
        model = bootstrap.Bootstrap(problem, "auto", 8, 0.1, 0.25)
        model.losses(*model(), torch.tensor(votes))
        return model.soft_labels[0, model.known :].double().numpy().round(4)

    assert set(soft_labels(False)) == {0.4, 0.6}
    assert set(soft_labels(True)) <= {0.32, 0.52, 0.48, 0.68}
