from functools import partial

import numpy as np
import pytest
import torch

from pubench import nn
from pubench.nn import training


class Point(nn.Ensemble):
    def __init__(self, seeds, dtype=torch.float32, dropout=0.0):
        super().__init__(seeds)
        self.position, self.rate = self.uniform(1, 20), dropout
        self.to(dtype)

    def forward(self):
        return self.dropout(self.position * 1, self.rate)


def distance_to(targets):
    return lambda out: (out - torch.tensor(targets)[:, None]).abs().sum(1)


def reference_fit(start, target, epochs, lr, patience, weight_decay):
    """One seed, with torch's optimizer and early stopping written out."""
    position = start.detach().clone().requires_grad_()
    optimizer = torch.optim.Adam([position], lr, weight_decay=weight_decay)
    best, waited = (np.inf, None), 0
    for epoch in range(1, epochs + 1):
        loss = (position - target).abs().sum()
        waited += 1
        if loss.item() < best[0]:
            best, waited = (loss.item(), position.detach().clone()), 0
        if waited == patience or epoch == epochs:
            return *best, epoch
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["kernels", "plain"])
def test_each_seed_trains_and_stops_as_with_torch_optim(dtype):
    targets, settings = (
        [3.0, 0.0, 90.0, 1.5],
        {"epochs": 80, "lr": 0.1, "patience": 3, "weight_decay": 0.01},
    )
    model = Point(range(4), dtype)
    expected = [
        reference_fit(*pair, **settings) for pair in zip(model.position, targets, strict=True)
    ]
    losses, positions, epochs = zip(*expected, strict=True)
    fit = nn.fit(model, distance_to(targets), **settings)
    assert fit.epochs.tolist() == list(epochs) and len(set(epochs)) == 4
    np.testing.assert_allclose(fit.loss, losses, rtol=1e-4)
    torch.testing.assert_close(fit.output, torch.stack(positions), rtol=1e-4, atol=1e-4)


def test_noise_and_stopping_ignore_the_other_seeds():
    def train(seeds):
        loss = distance_to([float(seed) for seed in seeds])
        return nn.fit(Point(seeds, dropout=0.2), loss, monitor=loss, lr=0.1, epochs=100)

    together = train([0, 2, 5])
    assert len(set(together.epochs)) == 3
    for row, seed in enumerate([0, 2, 5]):
        assert torch.equal(together.output[row], train([seed]).output[0])


def test_monitor_chooses_the_epoch():
    fit = nn.fit(Point([0]), distance_to([9.0]), monitor=distance_to([3.0]), lr=0.05)
    assert abs(fit.output.median() - 3) < 0.2


@pytest.mark.parametrize("fixed", [False, True], ids=["the CPU's loop", "a GPU's loop"])
def test_patience_does_not_run_while_nothing_is_learned(fixed, monkeypatch):
    if fixed:
        monkeypatch.setattr(
            training, "_shrinking_loop", partial(training._fixed_loop, capture=False)
        )
    # Both start with a lucky 0.8. One then finds no positive for a while, and learns in epoch 8.
    errors = torch.tensor([[0.8] + [1.0] * 6 + [0.5] + [0.6] * 12, [0.8] + [0.9] * 6 + [0.5] * 13])
    model = Point([0, 1])
    options = {"monitor": lambda _: errors[:, model.epoch - 1], "epochs": 20, "patience": 3}
    fit = nn.fit(model, distance_to([1.0, 1.0]), patient_above=1, **options)
    assert fit.epochs.tolist() == [11, 4]
    np.testing.assert_allclose(fit.loss, [0.5, 0.8])


def test_a_plain_module_trains_through_single():
    torch.manual_seed(0)
    x = torch.randn(50, 3)
    model = nn.Single(torch.nn.Linear(3, 1), x)
    fit = nn.fit(
        model, lambda out: (out - x[:, 0]).square().mean(), lr=0.02, patience=0, epochs=300
    )
    torch.testing.assert_close(fit.output[0], x[:, 0], atol=0.01, rtol=0)


@pytest.mark.parametrize(
    "loss, message",
    [(lambda out: out.sum(), "one value a seed"), (lambda out: out.log().sum(1), "NaN")],
)
def test_a_bad_loss_is_an_error(loss, message):
    with pytest.raises((ValueError, FloatingPointError), match=message):
        nn.fit(Point([0, 1]), loss)


@pytest.mark.parametrize(
    "noise",
    [
        lambda model: model.rand(),
        lambda model: torch.rand(2),
        lambda model: torch.tensor(np.random.rand(2)),
    ],
    ids=["the seed's generator", "torch's", "NumPy's"],
)
def test_a_noisy_loss_stops_no_seed(noise):
    model, distance = Point([0, 1]), distance_to([2.0, -2.0])
    fit = nn.fit(model, lambda out: distance(out) + 50 * noise(model), lr=0.02, epochs=400)
    assert fit.epochs.tolist() == [400, 400] and (distance(fit.output) < 0.5).all()
    np.testing.assert_allclose(fit.loss, 25, atol=8)  # the mean of the noise, and not its lowest
