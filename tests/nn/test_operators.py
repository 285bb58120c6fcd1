import itertools

import numpy as np
import pytest
import torch
from scipy import sparse

from pubench import nn
from pubench.nn import kernels, threads


def random_sparse(rows, columns, seed):
    return sparse.random_array((rows, columns), density=0.1, random_state=seed, dtype=np.float32)


def assert_same_values_and_gradients(ours, reference, leaves):
    torch.testing.assert_close(ours, reference, rtol=1e-4, atol=1e-4)
    upstream = torch.randn_like(ours)
    gradients = [torch.autograd.grad(out, leaves, upstream) for out in (ours, reference)]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["kernels", "plain"])
@pytest.mark.parametrize("kind", ["sparse", "shared", "learned", "per seed"])
def test_linear_equals_dense_torch(kind, dtype):
    rng = np.random.default_rng(0)
    for case, flags in enumerate(list(itertools.product([False, True], repeat=3)) * 2):
        torch.manual_seed(case)
        relu, biased, convolved = flags
        seeds, (rows, inner) = int(rng.integers(1, 4)), rng.integers(1, 300, 2).tolist()
        width = int(rng.choice([1, 7, 16, 33, 48]))
        weight = torch.randn(seeds, inner, width, dtype=dtype, requires_grad=True)
        bias = torch.randn(seeds, width, dtype=dtype, requires_grad=True) if biased else None
        if kind == "sparse":
            matrix = random_sparse(rows, inner, case)
            x, x_dense = nn.SparseMatrix(matrix), torch.tensor(matrix.toarray(), dtype=dtype)
        else:
            shape = (seeds, rows, inner) if kind == "per seed" else (rows, inner)
            x = x_dense = torch.randn(shape, dtype=dtype, requires_grad=kind != "shared")
        adjacency = random_sparse(rows + 2, rows, case)
        reference = x_dense @ weight
        if convolved:
            reference = torch.tensor(adjacency.toarray(), dtype=dtype) @ reference
        reference = reference + bias[:, None] if biased else reference
        ours = nn.linear(x, weight, bias, relu, nn.SparseMatrix(adjacency) if convolved else None)
        leaves = [
            leaf for leaf in (x_dense, weight, bias) if leaf is not None and leaf.requires_grad
        ]
        assert_same_values_and_gradients(ours, reference.relu() if relu else reference, leaves)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["kernels", "plain"])
@pytest.mark.parametrize("width", [5, 16, 48])
def test_readout_equals_einsum(width, dtype):
    torch.manual_seed(0)
    shapes = (3, 70, width), (3, width), (3,)
    x, weight, bias = leaves = [torch.randn(s, dtype=dtype, requires_grad=True) for s in shapes]
    reference = torch.einsum("snh,sh->sn", x, weight) + bias[:, None]
    assert_same_values_and_gradients(nn.readout(x, weight, bias), reference, leaves)


@pytest.mark.parametrize("widths", [(7, 16, 48, 32), (16, 16), (9, 5, 16), (16, 32, 3)])
@pytest.mark.parametrize("learned", [False, True])
def test_a_readout_through_layers_equals_separate_calls_to_the_bit(widths, learned):
    torch.manual_seed(0)
    h = x = torch.randn(3, 70, widths[0], requires_grad=learned)
    layers = []
    for number, shape in enumerate(itertools.pairwise(widths)):
        weight = torch.randn(3, *shape, requires_grad=number != 1)
        bias = torch.randn(3, shape[1], requires_grad=True) if number != 2 else None
        adjacency = nn.SparseMatrix(random_sparse(h.shape[1] + 5, h.shape[1], number))
        layers.append(nn.Layer(weight, bias, number != 2, None if number == 1 else adjacency))
        h = nn.linear(h, *layers[-1])
    head = [torch.randn(shape, requires_grad=True) for shape in [(3, widths[-1]), (3,)]]
    tensors = [x, *head, *(tensor for layer in layers for tensor in layer[:2])]
    leaves = [tensor for tensor in tensors if tensor is not None and tensor.requires_grad]
    upstream = torch.randn(h.shape[:2])
    fused, separate = (
        [out, *torch.autograd.grad(out, leaves, upstream)]
        for out in (nn.readout(x, *head, layers), nn.readout(h, *head))
    )
    assert all(map(torch.equal, fused, separate))


@pytest.mark.parametrize("changed", range(3), ids=["input", "weight", "output"])
def test_a_tensor_changed_in_place_is_refused_on_the_way_back(changed):
    x, weight = torch.ones(2, 5, 16), torch.ones(2, 16, 16, requires_grad=True)
    out = nn.linear(x, weight, relu=True)
    (x, weight, out)[changed].detach().neg_()
    with pytest.raises(RuntimeError, match="inplace"):
        out.sum().backward()


def test_threads_do_not_change_a_bit(monkeypatch):
    torch.manual_seed(0)
    x, weight = (
        torch.randn(2, 203, 32, requires_grad=True),
        torch.randn(2, 32, 32, requires_grad=True),
    )
    adjacency = nn.SparseMatrix(random_sparse(203, 203, 0))

    def results():
        out = nn.linear(x, weight, relu=True, adjacency=adjacency)
        return [out, *torch.autograd.grad(out.sum(), [x, weight])]

    alone = results()
    monkeypatch.setattr(threads, "WORK_PER_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    assert all(map(torch.equal, alone, results()))


@pytest.mark.parametrize(
    "x, bias", [((2, 5, 15), (2, 16)), ((3, 5, 16), (2, 16)), ((5, 16), (16,))]
)
def test_wrong_shapes_never_reach_a_kernel(x, bias):
    layer = nn.Layer(torch.zeros(2, 16, 16), torch.zeros(bias))
    with pytest.raises(ValueError, match=r"multiply|bias"):
        nn.linear(torch.zeros(x), *layer)
    with pytest.raises(ValueError, match=r"multiply|bias"):
        nn.readout(torch.zeros(x), torch.zeros(2, 16), torch.zeros(2), [layer])


def test_a_scipy_adjacency_is_refused():
    with pytest.raises(TypeError, match="SparseMatrix"):
        nn.linear(torch.zeros(5, 16), torch.zeros(2, 16, 16), adjacency=random_sparse(5, 5, 0))


@pytest.mark.parametrize(
    "operator",
    [
        lambda x: nn.linear(x, x),
        lambda x: nn.readout(x, x[:, 0], x[:, 0, 0]),
        lambda x: nn.risk(x[0], 1.0),
        lambda x: nn.risk(x[0], 1.0, surrogate="logistic"),
    ],
)
def test_a_second_derivative_is_refused_and_not_taken_for_zero(operator):
    x = torch.ones(2, 16, 16, requires_grad=True)
    with pytest.raises(NotImplementedError, match="first derivatives only"):
        torch.autograd.grad(operator(x).sum(), x, create_graph=True)


def test_a_product_too_large_for_the_cache_equals_scipys():
    rng, rows = np.random.default_rng(0), kernels.CACHED_FLOATS // 16 + 1
    matrix = sparse.random_array((300, rows), density=1e-4, random_state=0, dtype=np.float32)
    x = rng.random((rows, 16), np.float32)
    ours = nn.linear(nn.SparseMatrix(matrix), torch.tensor(x)[None])[0]
    np.testing.assert_allclose(ours, matrix @ x, rtol=1e-5)
