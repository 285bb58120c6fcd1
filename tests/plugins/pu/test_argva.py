import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch.distributions import Normal, kl_divergence

from pubench import Graph, nn
from pubench_pu.autoencoder import Autoencoder, embed_graph

rng, GROUP = np.random.default_rng(0), np.arange(150) % 3
SAME = GROUP[:, None] == GROUP
EDGES = np.nonzero(rng.random(SAME.shape) < np.where(SAME, 0.08, 0.002))
GRAPH = Graph(rng.normal(size=(150, 20)), EDGES)
ENCODER = {"first", "to_mean", "to_log_deviation"}


@pytest.fixture
def model():
    return Autoencoder(nn.GraphInputs(GRAPH, "none"), seed=0, hidden=8)


@pytest.mark.parametrize("term", ["reconstruction", "kl", "adversarial", "discriminator"])
def test_each_term_moves_every_weight_of_its_own_player_and_no_other(model, term):
    model.losses(*model())[term].backward()
    weights = dict(model.named_parameters())
    moved = {name for name, w in weights.items() if w.grad is not None and w.grad.any()}
    assert moved == (set(weights) - ENCODER if term == "discriminator" else ENCODER)


@pytest.mark.parametrize("term", ["reconstruction", "kl", "adversarial", "discriminator"])
def test_training_uses_each_term(monkeypatch, term):
    def embed():
        return embed_graph(GRAPH, 0, "cpu", 8, epochs=4, lr=0.01, scaling="none")

    whole, losses = embed(), Autoencoder.losses
    assert np.array_equal(whole, embed())
    monkeypatch.setattr(Autoencoder, "losses", lambda *code: losses(*code) | {term: torch.zeros(1)})
    assert not np.array_equal(whole, embed())


def test_the_encoder_equals_pygs_convolutions(model):
    from torch_geometric.nn import GCNConv

    def convolve(x, weight):
        layer = GCNConv(*weight.shape[1:], bias=False)
        layer.lin.weight.data = weight[0].T
        return layer(x, torch.tensor(GRAPH.edge_index))

    h = convolve(torch.tensor(GRAPH.x), model.first).relu()
    expected = convolve(h, model.to_mean)[None], convolve(h, model.to_log_deviation)[None]
    torch.testing.assert_close(model(), expected)


def test_the_kl_term_equals_torchs(model):
    mean, log_deviation = model()
    a_node = kl_divergence(Normal(mean, log_deviation.exp()), Normal(0, 1)).sum(-1).mean(-1)
    torch.testing.assert_close(model.losses(mean, log_deviation)["kl"], a_node / 150)


def test_the_sampled_reconstruction_averages_to_the_dense_one(model):
    z = torch.tensor(np.random.default_rng(0).normal(0, 0.6, (1, 150, 8)), dtype=torch.float32)
    linked = torch.tensor(GRAPH.adjacency().toarray() + np.eye(150) > 0)
    chance = (z[0] @ z[0].T).double().sigmoid()
    expected = -chance[linked].log().mean() - (1 - chance).log().mean()
    draws = [model.losses(z, torch.full_like(z, -20))["reconstruction"].item() for _ in range(50)]
    assert np.mean(draws) == pytest.approx(expected.item(), abs=0.01)


def test_the_embedding_finds_planted_groups():
    z = embed_graph(GRAPH, 0, "cpu", 8, epochs=100, lr=5e-3, scaling="none")
    assert roc_auc_score(SAME.ravel(), (z @ z.T).ravel()) > 0.9
