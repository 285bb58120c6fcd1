import pytest
import torch
from torch.distributions import Bernoulli, kl_divergence

from pubench_ssl.bernoulli import concrete, mean_kl


def draw(*shape, seed=0):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)


def assert_same_with_gradient(found, expected, logits):
    torch.testing.assert_close(found, expected)
    upstream = draw(*found.shape, seed=9)
    torch.testing.assert_close(
        *(torch.autograd.grad(v, logits, upstream) for v in (found, expected))
    )


def test_kl_matches_torch_distributions():
    logits, prior = (12 * draw(2, 50) - 6).requires_grad_(), draw(50, seed=1)
    expected = kl_divergence(Bernoulli(logits=logits), Bernoulli(prior.expand(2, -1))).mean(1)
    assert_same_with_gradient(mean_kl(logits, prior.logit()), expected, logits)


def test_kl_of_a_certain_edge_is_the_surprise_of_its_prior():
    prior = torch.tensor([0.9])
    found = mean_kl(torch.tensor([[1e4], [-1e4]]), prior.logit())
    torch.testing.assert_close(found, -torch.cat([prior, 1 - prior]).log())


def test_samples_are_the_softmax_of_gumbel_noise():
    logits = (4 * draw(2, 50) - 2).requires_grad_()
    gumbel = -(-draw(2, 3, 50, 2, seed=1).log()).log()
    both = torch.stack([logits, torch.zeros_like(logits)], -1)[:, None]
    expected = ((both + gumbel) / 0.7).softmax(-1)[..., 0]
    uniform = (gumbel[..., 0] - gumbel[..., 1]).sigmoid()
    assert_same_with_gradient(concrete(logits, uniform, 0.7), expected, logits)


def test_cold_samples_are_bernoulli_draws():
    samples = concrete(torch.tensor([[0.2]]).logit(), draw(1, 20_000, 1).float(), 0.001)
    assert samples.mean() == pytest.approx(0.2, abs=0.01)
    assert (samples * (1 - samples)).mean() < 0.001
