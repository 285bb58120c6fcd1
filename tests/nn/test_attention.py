import numpy as np
import pytest
import torch
from torch.nn.functional import leaky_relu

from pubench import Graph, nn
from pubench.nn.attention import SCORE_LIMIT

NODES, HOPS = 40, 3
EDGES = np.random.default_rng(0).integers(NODES - 1, size=(2, 50))  # the last node is isolated
STAR = np.stack([np.zeros(NODES, int), np.arange(NODES)])  # everyone is within two hops


def adjacency(edges):
    return Graph(np.ones((NODES, 1)), edges).adjacency()


def within(edges):
    looped = adjacency(edges).toarray() + np.eye(NODES)
    return np.stack([np.linalg.matrix_power(looped, k + 1) > 0 for k in range(HOPS)], 1)


def test_rings_add_up_to_the_powers_of_the_adjacency():
    rings, expected = nn.Neighborhoods(adjacency(EDGES), HOPS).rings, within(EDGES)
    for node, hop in np.ndindex(NODES, HOPS):
        members = rings.members[rings.starts[node * HOPS] : rings.starts[node * HOPS + hop + 1]]
        assert sorted(members) == np.flatnonzero(expected[node, hop]).tolist()
    assert nn.estimate_pairs(adjacency(EDGES), HOPS) == len(rings.members)


def test_a_hop_that_takes_everyone_to_everyone_is_not_stored():
    assert len(nn.Neighborhoods(adjacency(STAR), HOPS).rings.members) == within(STAR)[:, 0].sum()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["kernels", "plain"])
@pytest.mark.parametrize("edges", [EDGES, STAR], ids=["sparse", "complete"])
@pytest.mark.parametrize("width, spread", [(1, 1), (16, 0), (64, SCORE_LIMIT), (100, 1)])
def test_attention_equals_a_dense_version(dtype, edges, width, spread):
    rng = np.random.default_rng(width)
    arrays = *rng.uniform(-spread, spread, (2, 2, NODES)), rng.normal(size=(2, NODES, width))
    inputs = [torch.tensor(array, dtype=dtype, requires_grad=True) for array in arrays]
    a, b, values = (tensor.double() for tensor in inputs)
    scores = leaky_relu(a[:, :, None, None] + b[:, None, None], 0.2)
    shares = torch.where(torch.tensor(within(edges)), scores, -torch.inf).softmax(-1)
    expected = shares @ values[:, None]
    found = nn.Neighborhoods(adjacency(edges), HOPS).attend(*inputs)
    direction = torch.tensor(rng.normal(size=found.shape))
    results = [
        (out.double(), *torch.autograd.grad((out * direction).sum(), inputs))
        for out in (found, expected)
    ]
    torch.testing.assert_close(*results, atol=5e-5, rtol=5e-5)


def test_wrong_shapes_never_reach_a_kernel():
    scores = torch.zeros(2, NODES)
    with pytest.raises(ValueError, match="cannot attend"):
        nn.Neighborhoods(adjacency(EDGES)).attend(scores, scores, torch.zeros(2, NODES - 1, 16))
