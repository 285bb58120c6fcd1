"""The GPU path: on a pretend card everywhere, and on a real one under `pytest -m gpu`."""

import numpy as np
import pytest
import torch
from scipy import sparse

from pubench import Graph, nn
from pubench.core.arrays import as_array
from pubench.core.registry import current
from pubench.nn import cuda_graph, training
from pubench.tasks.pu import PU
from pubench.tasks.ssl import SSL
from pubench_pu.risks import NonNegativeRisk
from pubench_ssl.pssl import PSSL


class Point(nn.Ensemble):
    def __init__(self, seeds, device, dropout=0.0):
        super().__init__(seeds, device)
        self.position, self.rate = self.uniform(1, 20), dropout

    def forward(self):
        return self.dropout(self.position * 1, self.rate)


def train(device, targets=(3.0, 0.0, 90.0, 1.5), dropout=0.0, extra=lambda out: 0, **options):
    goal = torch.tensor(targets, device=device)[:, None]
    model = Point(range(len(targets)), device, dropout)
    options = {"epochs": 70, "lr": 0.1, "patience": 3, "weight_decay": 0.01} | options
    return nn.fit(model, lambda out: (out - goal).abs().sum(1) + extra(out), **options)


def assert_identical(one, other):
    assert torch.equal(one.output, other.output)
    assert (one.loss == other.loss).all() and (one.epochs == other.epochs).all()


@pytest.mark.parametrize("capture", [False, True])
def test_each_seed_stops_and_keeps_the_same_epoch_as_on_the_cpu(gpu, capture):
    expected, found = train("cpu"), train(gpu, capture=capture)
    assert found.epochs.tolist() == expected.epochs.tolist() and len(set(found.epochs)) == 4
    np.testing.assert_allclose(found.loss, expected.loss, rtol=1e-4)
    torch.testing.assert_close(found.output.cpu(), expected.output, rtol=1e-4, atol=1e-4)
    assert not cuda_graph.failures


def test_replayed_noise_is_the_ordinary_noise(gpu):
    assert_identical(*(train(gpu, dropout=0.3, capture=capture) for capture in (False, True)))
    assert not cuda_graph.failures


@pytest.mark.parametrize("fault", ["counts in Python", "waits"])
def test_a_step_that_cannot_be_replayed_runs_the_ordinary_way(gpu, fault, caplog):
    calls = []

    def extra(out):
        calls.append(None)
        return 0 * out.sum().item() if fault == "waits" else float(len(calls) == 4)

    found = train(gpu, dropout=0.3, extra=extra, capture=True)
    assert caplog.text.count("without CUDA graphs") == 1
    assert_identical(found, train(gpu, dropout=0.3))
    assert_identical(found, train(gpu, dropout=0.3, capture=True))
    assert caplog.text.count("without CUDA graphs") == 1


def test_a_loss_that_turns_nan_is_an_error_with_its_epoch(gpu):
    model = Point([0, 1], gpu)
    with pytest.raises(FloatingPointError, match=r"in epoch 8$"):
        nn.fit(model, lambda out: out.sum(1) + (7.5 - model.epoch).sqrt(), epochs=10)


def test_a_seed_has_the_same_initial_weights_on_every_device(gpu, communities):
    host, card = (nn.SAGE(nn.GraphInputs(communities, device=d), [4, 5]) for d in ("cpu", gpu))
    for ours, theirs in zip(host.parameters(), card.parameters(), strict=True):
        assert theirs.is_cuda and torch.equal(ours, theirs.cpu())


def test_a_sparse_product_with_long_and_empty_rows_equals_scipys(gpu):
    rng = np.random.default_rng(0)
    matrix = rng.random((9, 500)) * (rng.random((9, 500)) < rng.choice([0, 0.02, 0.9], (9, 1)))
    x = rng.random((2, 500, 3))
    found = nn.linear(nn.SparseMatrix(sparse.csr_array(matrix)), torch.tensor(x, device=gpu))
    np.testing.assert_allclose(found.cpu(), matrix @ x)


def test_freed_memory_counts_as_free(pretend_gpu):
    before = nn.free_memory("cuda:0")
    held = torch.zeros(10**6, device="cuda:0")
    assert nn.free_memory("cuda:0") == before - 4e6
    del held
    assert torch.cuda.mem_get_info()[0] < nn.free_memory("cuda:0") == before


def test_a_hundred_more_epochs_cost_two_waits_and_one_launch_each(pretend_gpu, communities):
    def counts(epochs):
        method = NonNegativeRisk(epochs=epochs, patience=0)
        before = pretend_gpu.copy()
        method.fit_many([PU().split(communities, seed).problem("cuda:0") for seed in (0, 1)])
        return pretend_gpu - before

    more = counts(160) - counts(60)
    assert more["waits"] == 2 and more["replays"] == 100 and more["launches"] < 110


def test_a_subclass_is_not_replayed_unless_it_says_that_it_may_be(pretend_gpu, communities):
    class Changed(NonNegativeRisk):
        pass

    Changed(epochs=50, layers=1).fit(PU().split(communities, 0).problem("cuda:0"))
    assert pretend_gpu["launches"] and not pretend_gpu["replays"]


def test_pssls_memory_estimate_holds(pretend_gpu):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    graph, method = Graph(rng.normal(size=(200, 2)) + 4 * np.eye(2)[y], y=y), PSSL(epochs=2)
    before = torch.cuda.memory_allocated()
    found = method.fit(SSL().split(graph, seed=0).problem("cuda:0"))
    estimate = 4 * method.step_floats(graph, found.artifacts["edges"].shape[1], 2, "cuda:0")
    assert 0.6 < (torch.cuda.max_memory_allocated() - before) / estimate < 1.1


GPU_METHODS = [
    pytest.param(task, entry.value, {}, id=f"{task}-{entry.name}")
    for task, catalog in current().methods.items()
    for entry in catalog
    if entry.value.uses_gpu
] + [
    pytest.param("pu", NonNegativeRisk, {"backbone": name, "dropout": 0.5}, id=name)
    for name in ("sage", "gat", "mlp")
]


def fit_briefly(task, method, params, graph, device, epochs):
    lengths = {name: epochs for name in method.model_fields if name.endswith("epochs")}
    no_stop = {name: 0 for name in ("patience", "max_rounds") if name in method.model_fields}
    method = method(**method.quick | params | lengths | no_stop)
    split = current().tasks[task].value().for_method(method).split(graph, 0)
    return as_array(method.fit(split.problem(device)).probabilities)


@pytest.mark.parametrize("task, method, params", GPU_METHODS)
def test_no_method_waits_in_its_epochs(pretend_gpu, communities, task, method, params):
    """The loop itself waits twice in 100 epochs, so this is the bound for every method."""
    waits = []
    for epochs in (2, 6):
        pretend_gpu.clear()
        fit_briefly(task, method, params, communities, "cuda:0", epochs)
        waits.append(pretend_gpu["waits"])
    assert pretend_gpu["launches"], "it computes nothing on the device: set `uses_gpu = False`"
    assert waits[0] == waits[1]


@pytest.mark.parametrize("task, method, params", GPU_METHODS)
def test_every_method_repeats_itself_and_replays(
    gpu, communities, monkeypatch, task, method, params
):
    monkeypatch.setattr(training, "EPOCHS_BETWEEN_WAITS", 4)  # so that 5 are worth a capture
    replayed = fit_briefly(task, method, params, communities, gpu, 5)
    assert not cuda_graph.failures
    monkeypatch.setenv("PUBENCH_CUDA_GRAPHS", "0")
    assert np.array_equal(replayed, fit_briefly(task, method, params, communities, gpu, 5))
