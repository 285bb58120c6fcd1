import tracemalloc

import numpy as np
import pytest
import torch
from torch.nn.functional import leaky_relu

from pubench import Graph, PUProblem, nn
from pubench_pu.lsdan import Lsdan
from pubench_pu.lsdan_network import Network

NODES, HOPS = 40, 3
rng = np.random.default_rng(0)
GRAPH = Graph(rng.normal(size=(NODES, 5)), rng.integers(NODES - 1, size=(2, 50)))  # one is isolated
LOOPED = GRAPH.adjacency().toarray() + np.eye(NODES)
WITHIN = torch.tensor(np.stack([np.linalg.matrix_power(LOOPED, k + 1) > 0 for k in range(HOPS)]))


@pytest.mark.parametrize("hidden, layers", [(6, 1), (6, 2), (32, 2), (16, 3)])
def test_the_network_equals_a_dense_version(hidden, layers):
    model = Network(nn.GraphInputs(GRAPH, "none"), 0, hidden, layers, HOPS)
    x = torch.tensor(GRAPH.x).double()
    for number, layer in enumerate(model.layers, 1):
        weight, bias, scorer, query = (parameter[0].double() for parameter in layer.parameters())
        values = x @ weight + bias
        a, b = (values @ scorer).T
        h = leaky_relu(a[:, None] + b, 0.2).masked_fill(~WITHIN, -torch.inf).softmax(-1) @ values
        h = h.relu() if number < layers else h
        out = torch.einsum("kn,knd->nd", torch.einsum("knd,nd->kn", h, x @ query).softmax(0), h)
        x = out + x if 1 < number < layers else out
    direction = torch.tensor(np.random.default_rng(0).normal(size=NODES))
    results = [
        (out.double(), *torch.autograd.grad((out * direction).sum(), list(model.parameters())))
        for out in (model(), x.T)
    ]
    torch.testing.assert_close(*results, atol=5e-5, rtol=5e-5)


def test_neighbourhoods_that_cannot_fit_are_refused_before_they_are_stored():
    leaves = np.arange(1_000_000)
    star = Graph(np.ones((len(leaves), 1)), np.stack([0 * leaves, leaves]))
    assert Lsdan().estimate_cost(star).memory > 4e12
    tracemalloc.start()
    with pytest.raises(MemoryError, match=r"1,000,000,000,000 pairs .* 4 hops, .* 4,000.0 GB"):
        Lsdan().fit(PUProblem(graph=star, seed=0, labeled_mask=leaves < 5, prior=0.1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
