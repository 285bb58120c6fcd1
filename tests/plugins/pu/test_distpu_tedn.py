from types import SimpleNamespace

import numpy as np
import pytest
import torch

from pubench import Graph, PUProblem, nn
from pubench_pu.best_bin import best_bin_estimate
from pubench_pu.distpu import DistPU
from pubench_pu.tedn import TEDn


def problem(nodes=200, labeled=40, prior=None):
    mask = np.arange(nodes) < labeled
    return PUProblem(graph=Graph(np.ones((nodes, 1))), seed=0, labeled_mask=mask, prior=prior)


@pytest.mark.parametrize("prior", [0.1, 0.9])
def test_the_distpu_loss_and_its_gradient_follow_the_formula(prior):
    logits = (4 * torch.randn(1, 200, generator=torch.Generator().manual_seed(0))).requires_grad_()
    p, u = logits[0, :40], logits[0, 40:]
    expected = (p.sigmoid().mean() - 1).abs() + (u.sigmoid().mean() - prior).abs() / (2 * prior)
    expected = expected + 0.5 * torch.distributions.Bernoulli(logits=u).entropy().mean()
    (found,) = DistPU(entropy=0.5).loss(logits, nn.Batch([problem(prior=prior)]))
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (found, expected)))


@pytest.mark.parametrize("seed", range(5))
def test_the_best_bin_is_the_best_of_all_cuts(seed):
    rng = np.random.default_rng(seed)
    p, u = rng.normal(1.5, size=50).round(1), rng.normal(0.4, size=200).round(1)
    error = 1.01 * (np.sqrt(np.log(40) / 100) + np.sqrt(np.log(40) / 400))
    shares = [((u >= c).mean(), (p >= c).mean()) for c in np.append(p, u) if c <= p.max()]
    q_u, q_p = min(shares, key=lambda q: (q[0] + error) / q[1])
    assert best_bin_estimate(p, u) == pytest.approx(q_u / q_p)


def test_the_best_bin_recovers_a_planted_share():
    rng = np.random.default_rng(0)
    unlabeled = np.append(rng.normal(5, size=3000), rng.normal(0, size=7000))
    assert best_bin_estimate(rng.normal(5, size=2000), unlabeled) == pytest.approx(0.3, abs=0.02)


def test_tedn_drops_the_top_of_u_after_the_warm_up_and_never_trains_on_held_out_nodes():
    pu = problem(1000, 100)
    logits = torch.where(torch.arange(1000) < 400, 3.0, -3.0)[None].requires_grad_()
    method = TEDn(epochs=2, warmup=0.5)
    batch = nn.Batch([pu], arrays=[method.prepare(pu)])
    masks = {name: batch.arrays[name][0] == 0 for name in method.folds(pu)}

    def gradient(scores, epoch):
        batch.model = SimpleNamespace(epoch=torch.tensor(epoch))
        return torch.autograd.grad(method.loss(scores, batch), logits)[0][0]

    warming, warm = gradient(logits, 1), gradient(logits, 2)
    assert torch.equal(warming < 0, masks["trained P"]) and torch.equal(warming < 0, warm < 0)
    assert torch.equal(warming > 0, masks["trained U"])
    assert not warming[masks["held P"] | masks["held U"]].any()
    assert masks["held P"].sum() == 20

    ranked = logits + torch.rand(1000, generator=torch.Generator().manual_seed(0))
    kept = gradient(ranked, 2) > 0
    assert kept[100:400].float().mean() < 0.15
    assert kept[400:].float().mean() > 0.7
