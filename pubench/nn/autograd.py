"""The forward and backward passes that tie the kernels into torch's autograd."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from pubench.nn import kernels
from pubench.nn.threads import over_rows

if TYPE_CHECKING:
    from pubench.nn.operators import SparseMatrix

_workspace = threading.local()


class Layer(Function):
    """`adjacency @ x @ weight + bias`, then a ReLU. The adjacency and the bias may be None.

    One seed goes all the way through before the next starts, so its values stay in the cache.
    """

    @staticmethod
    def forward(ctx: Any, x: Any, weight: Tensor, bias: Any, relu: bool, adjacency: Any) -> Any:
        factors, weights = _factors(x, len(weight)), _array(weight)
        seeds, _, width = weights.shape
        zero = np.zeros(width, np.float32)
        biases = [zero] * seeds if bias is None else _array(bias)
        out = _empty(seeds, (x if adjacency is None else adjacency).shape[-2], width)
        between = _scratch("between", x.shape[-2], width)
        for a, w, b, result in zip(factors, weights, biases, out.numpy(), strict=True):
            if adjacency is None:
                _multiply(a, False, w, b, relu, result)
            else:
                _multiply(a, False, w, zero, False, between)
                _multiply(adjacency, False, between, b, relu, result)
        ctx.inputs = factors, relu, adjacency, x.shape[-2]
        ctx.save_for_backward(weight, out if relu else None, x if isinstance(x, Tensor) else None)
        return out

    @staticmethod
    def backward(ctx: Any, out_grad: Tensor) -> Any:
        (factors, relu, adjacency, rows), (weight, out, _) = ctx.inputs, ctx.saved_tensors
        wants_x, wants_weight, wants_bias = ctx.needs_input_grad[:3]
        seeds, inner, width = weight.shape
        grads = _array(out_grad)
        outs = _array(out) if relu else grads
        x_grad = _empty(seeds, rows, inner) if wants_x else None
        weight_grad = _empty(seeds, inner, width) if wants_weight else None
        x_grads, weight_grads = (g if g is None else g.numpy() for g in (x_grad, weight_grad))
        transposes = np.ascontiguousarray(_array(weight).transpose(0, 2, 1)) if wants_x else None
        bias_grad, zero = (
            np.zeros((seeds, width), np.float32),
            np.zeros(max(inner, width), np.float32),
        )
        gated, between = _scratch("gated", *grads.shape[1:]), _scratch("between", rows, width)
        for seed, grad in enumerate(grads):
            if relu or wants_bias:
                kernels.activation_gradient(grad, outs[seed], relu, gated, bias_grad[seed])
                grad = gated
            if adjacency is not None:
                _multiply(adjacency, True, grad, zero, False, between)
                grad = between
            if weight_grads is not None:
                _multiply(factors[seed], True, grad, zero, False, weight_grads[seed])
            if x_grads is not None and transposes is not None:
                _multiply(grad, False, transposes[seed], zero, False, x_grads[seed])
        return x_grad, weight_grad, torch.from_numpy(bias_grad) if wants_bias else None, None, None


class Readout(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Any:
        out = _empty(*x.shape[:2])
        kernels.readout(_array(x), _array(weight), _array(bias), out.numpy())
        ctx.save_for_backward(x, weight)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, weight = ctx.saved_tensors
        x_grad = _empty(*x.shape)
        sums = np.zeros(weight.shape, np.float32), np.zeros(len(weight), np.float32)
        kernels.readout_gradient(_array(grad), _array(x), _array(weight), x_grad.numpy(), *sums)
        return x_grad, *map(torch.from_numpy, sums)


class PlainSparseProduct(Function):
    """All seeds side by side in one torch product, with the transpose stored for the way back."""

    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, x: Tensor) -> Any:
        ctx.matrix = matrix
        seeds, inner, width = x.shape
        out = matrix.like(x) @ x.transpose(0, 1).reshape(inner, seeds * width)
        return out.view(-1, seeds, width).transpose(0, 1).contiguous()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return None, PlainSparseProduct.apply(ctx.matrix.T, grad)


def _multiply(
    a: Any, transposed: bool, b: np.ndarray, bias: np.ndarray, relu: bool, out: np.ndarray
) -> None:
    if isinstance(a, np.ndarray):
        rows = len(out)
        over_rows(kernels.dense_product, rows, rows * b.size, a, transposed, b, bias, relu, out)
    else:
        _, starts, _, values = matrix = (a.T if transposed else a).arrays
        work = 4 * len(values) * b.shape[1]  # a scattered read costs about four dense ones
        over_rows(kernels.sparse_product, starts, work, matrix, b, bias, relu, out)


def _factors(x: Tensor | SparseMatrix, seeds: int) -> Any:
    """Each seed's left factor."""
    factor = _array(x) if isinstance(x, Tensor) else x
    return [factor] * seeds if len(x.shape) == 2 else factor


def _scratch(slot: str, rows: int, width: int) -> np.ndarray:
    """Working memory that is used again and again, and so stays in the cache."""
    buffers = vars(_workspace)
    if len(buffers.get(slot, ())) < rows * width:
        buffers[slot] = _empty(rows * width).numpy()
    return buffers[slot][: rows * width].reshape(rows, width)


def _array(tensor: Tensor) -> np.ndarray:
    # Autograd is off in both passes, so no detach is needed.
    return np.ascontiguousarray(tensor.numpy(), np.float32)


def _empty(*shape: int) -> Tensor:
    # Torch aligns rows of 16 floats with cache lines, which NumPy does not.
    return torch.empty(shape, dtype=torch.float32, device="cpu")
