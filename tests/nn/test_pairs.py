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
