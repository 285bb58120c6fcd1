"""Float32 runs the kernels and float64 plain torch. Both must match dense matrices."""

import numpy as np
import pytest
import torch

from pubench import nn

NODES, SEEDS = 13, 2
UPPER = np.triu(np.random.default_rng(0).random((NODES, NODES)) < 0.4, 1)
UPPER[5] = UPPER[:, 5] = False
ENDS = np.stack(UPPER.nonzero())
PAIRS = nn.Pairs(ENDS, NODES)
SIZES = pytest.mark.parametrize("width", [3, 16, 32])
TYPES = pytest.mark.parametrize("dtype", [torch.float32, torch.float64])


def assert_same_values_and_gradients(operator, reference, shapes, dtype, shift=0.0):
    generator = torch.Generator().manual_seed(0)
    inputs = [
        (torch.rand(s, generator=generator) - shift).to(dtype).requires_grad_() for s in shapes
    ]
    found, expected = operator(*inputs), reference(*inputs)
    upstream = torch.randn(expected.shape, generator=generator, dtype=dtype)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        torch.autograd.grad(found, inputs, upstream),
        torch.autograd.grad(expected, inputs, upstream),
    )


def all_messages(a, b):
    return (a[:, :, None] + b[:, None]).relu()


@SIZES
@TYPES
@pytest.mark.parametrize("copies", [1, 3])
def test_convolve(width, dtype, copies):
    def reference(weights, x):
        matrix = weights.new_zeros(SEEDS, 3, NODES, NODES)
        matrix[:, :, *ENDS] = weights
        looped = matrix + matrix.mT + torch.eye(NODES)
        scale = looped.sum(-1, keepdim=True) ** -0.5
        return (scale * looped * scale.mT) @ x

    shapes = (SEEDS, 3, PAIRS.count), (SEEDS, copies, NODES, width)
    assert_same_values_and_gradients(PAIRS.convolve, reference, shapes, dtype)


@SIZES
@TYPES
def test_messages(width, dtype):
    def reference(a, b):
        return (all_messages(a, b) * torch.tensor(UPPER | UPPER.T)[..., None]).sum(2)

    shapes = [(SEEDS, NODES, width)] * 2
    assert_same_values_and_gradients(PAIRS.messages, reference, shapes, dtype, shift=0.5)


@SIZES
@TYPES
def test_scores(width, dtype):
    def reference(a, b, weight):
        directed = torch.einsum("sijw,sw->sij", all_messages(a, b), weight)
        return (directed + directed.mT)[:, *ENDS]

    shapes = (SEEDS, NODES, width), (SEEDS, NODES, width), (SEEDS, width)
    assert_same_values_and_gradients(PAIRS.scores, reference, shapes, dtype, shift=0.5)


@pytest.mark.parametrize("ends", [[[1], [1]], [[0], [3]], [[-1], [1]], [[1, 0], [2, 1]]])
def test_pairs_that_the_kernels_cannot_walk_are_refused(ends):
    with pytest.raises(ValueError, match="must be sorted"):
        nn.Pairs(np.array(ends), 3)


def test_mismatched_shapes_are_refused():
    h = torch.ones(SEEDS, NODES, 16)
    with pytest.raises(ValueError, match="cannot convolve"):
        PAIRS.convolve(torch.ones(SEEDS, 1, PAIRS.count - 1), h[:, None])
    with pytest.raises(ValueError, match="cannot pair"):
        PAIRS.messages(h[:, 1:], h[:, 1:])
    with pytest.raises(ValueError, match="the weight has shape"):
        PAIRS.scores(h, h, torch.ones(1, 16))


@SIZES
@TYPES
def test_pair_products_are_entries_of_the_gram_matrix(dtype, width):
    rng = np.random.default_rng(0)
    z = torch.tensor(rng.normal(size=(6, width)), dtype=dtype, requires_grad=True)
    pairs = torch.tensor(rng.integers(6, size=(2, 30)))  # with repeats and loops
    both = nn.pair_products(z[None], pairs)[0], (z @ z.T)[pairs[0], pairs[1]]
    results = [(out, *torch.autograd.grad(out, z, torch.linspace(-1, 1, 30))) for out in both]
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("pairs", [[[0], [5]], [[-1], [0]]])
def test_pairs_outside_the_graph_never_reach_a_kernel(pairs):
    with pytest.raises(IndexError, match="from 0 to 4"):
        nn.pair_products(torch.ones(1, 5, 16), torch.tensor(pairs))
