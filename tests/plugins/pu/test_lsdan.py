import tracemalloc

import numpy as np
import pytest
import torch
from torch.nn.functional import leaky_relu

from pubench import Graph, nn
from pubench_pu.attention import SCORE_LIMIT, Network, attend
from pubench_pu.hops import find_rings

NODES, HOPS = 40, 3
rng = np.random.default_rng(0)
GRAPH = Graph(rng.normal(size=(NODES, 5)), rng.integers(NODES - 1, size=(2, 50)))  # one is isolated
LOOPED = GRAPH.adjacency().toarray() + np.eye(NODES)
WITHIN = torch.tensor(np.stack([np.linalg.matrix_power(LOOPED, k + 1) > 0 for k in range(HOPS)]))


def rings():
    return find_rings(GRAPH, HOPS, bytes_per_pair=4, free_bytes=10**6)


def dense_attention(a, b, values):
    scores = leaky_relu(a[:, None] + b, 0.2)
    return scores.masked_fill(~WITHIN, -torch.inf).softmax(-1) @ values


def assert_same_with_gradients(found, expected, inputs, tolerance=2e-5):
    direction = torch.tensor(np.random.default_rng(0).normal(size=found.shape))
    results = [
        (out.double(), *torch.autograd.grad((out * direction).sum(), inputs))
        for out in (found, expected)
    ]
    torch.testing.assert_close(*results, atol=tolerance, rtol=tolerance)


def test_rings_add_up_to_the_powers_of_the_adjacency():
    found = rings()
    for node in range(NODES):
        for hop in range(HOPS):
            members = found.members[found.starts[node * HOPS] : found.starts[node * HOPS + hop + 1]]
            assert sorted(members) == np.flatnonzero(WITHIN[hop, node]).tolist()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["fused", "plain"])
@pytest.mark.parametrize("width", [1, 16, 64, 100])
@pytest.mark.parametrize("spread", [1, SCORE_LIMIT])
def test_attention_equals_a_dense_version(dtype, width, spread):
    rng = np.random.default_rng(width)
    arrays = *rng.uniform(-spread, spread, (2, NODES)), rng.normal(size=(NODES, width))
    inputs = [torch.tensor(array, dtype=dtype, requires_grad=True) for array in arrays]
    expected = dense_attention(*(tensor.double() for tensor in inputs))
    assert_same_with_gradients(attend(rings(), *inputs), expected, inputs)


@pytest.mark.parametrize("layers", [1, 2, 3])
def test_the_network_equals_a_dense_version(layers):
    model = Network(nn.GraphInputs(GRAPH, "none"), seed=0, hidden=6, layers=layers, hops=HOPS)
    x = torch.tensor(GRAPH.x).double()
    for number, layer in enumerate(model.layers, 1):
        weight, bias, scorer, query = (parameter[0].double() for parameter in layer.parameters())
        values = x @ weight + bias
        h = dense_attention(*(values @ scorer).T, values)
        h = h.relu() if number < layers else h
        out = torch.einsum("kn,knd->nd", torch.einsum("knd,nd->kn", h, x @ query).softmax(0), h)
        x = out + x if 1 < number < layers else out
    assert_same_with_gradients(model(), x.T, list(model.parameters()))


def test_neighbourhoods_that_cannot_fit_are_refused_before_they_are_stored():
    leaves = np.arange(100_000)
    star = Graph(np.ones((len(leaves), 1)), np.stack([0 * leaves, leaves]))
    rings()  # compiles the search, outside the measure
    tracemalloc.start()
    with pytest.raises(MemoryError, match=r"10,000,000,000 pairs .* 2 hops, which needs 40 GB"):
        find_rings(star, 2, bytes_per_pair=4, free_bytes=10**9)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
