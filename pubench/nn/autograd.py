"""The forward and backward passes that tie the kernels into torch's autograd."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from pubench.nn import kernels
from pubench.nn.threads import over_rows

if TYPE_CHECKING:
    from pubench.nn.operators import SparseMatrix


class SparseProduct(Function):
    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, x: Tensor, bias: Tensor | None, relu: bool) -> Any:
        out = _sparse_product(matrix, _array(x), bias, relu)
        ctx.matrix, ctx.relu = matrix, relu
        ctx.save_for_backward(out if relu else None)
        return out

    @staticmethod
    def backward(ctx: Any, out_grad: Tensor) -> Any:
        grad, bias_grad = _through_activation(ctx, out_grad, *ctx.saved_tensors)
        x_grad = _sparse_product(ctx.matrix.T, grad) if ctx.needs_input_grad[1] else None
        return None, x_grad, bias_grad, None


class DenseProduct(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, relu: bool) -> Any:
        out = _dense_product(_array(x), False, _array(weight), bias, relu)
        ctx.relu = relu
        ctx.save_for_backward(x, weight, out if relu else None)
        return out

    @staticmethod
    def backward(ctx: Any, out_grad: Tensor) -> Any:
        x, weight, out = ctx.saved_tensors
        grad, bias_grad = _through_activation(ctx, out_grad, out)
        x_grad = weight_grad = None
        if ctx.needs_input_grad[0]:
            x_grad = _dense_product(grad, False, _array(weight.mT))
        if ctx.needs_input_grad[1]:
            weight_grad = _dense_product(_array(x), True, grad)
        return x_grad, weight_grad, bias_grad, None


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


def _sparse_product(
    matrix: SparseMatrix, x: np.ndarray, bias: Tensor | None = None, relu: bool = False
) -> Tensor:
    seeds, _, width = x.shape
    out = _empty(seeds, matrix.shape[0], width)
    _, starts, _, values = arrays = matrix.arrays
    work = 4 * len(values) * seeds * width  # scattered reads cost about four dense ones
    over_rows(kernels.sparse_product, starts, work, *arrays, x, _bias(bias, x), relu, out.numpy())
    return out


def _dense_product(
    a: np.ndarray, transposed: bool, b: np.ndarray, bias: Tensor | None = None, relu: bool = False
) -> Tensor:
    rows = a.shape[2 if transposed else 1]
    out = _empty(len(b), rows, b.shape[2])
    arguments = a, transposed, b, _bias(bias, b), relu, out.numpy()
    over_rows(kernels.dense_product, rows, rows * b.size, *arguments)
    return out


def _through_activation(
    ctx: Any, out_grad: Tensor, out: Tensor | None
) -> tuple[np.ndarray, Tensor | None]:
    """The gradient of the bare product, and that of the bias."""
    grad, has_bias = _array(out_grad), ctx.needs_input_grad[2]
    if not (ctx.relu or has_bias):
        return grad, None
    switch, gated = (grad, grad) if out is None else (_array(out), _empty(*grad.shape).numpy())
    bias_grad = _bias(None, grad)
    kernels.activation_gradient(grad, switch, ctx.relu, gated, bias_grad)
    return gated, torch.from_numpy(bias_grad) if has_bias else None


def _bias(bias: Tensor | None, factor: np.ndarray) -> np.ndarray:
    return np.zeros(factor.shape[::2], np.float32) if bias is None else _array(bias)


def _array(tensor: Tensor) -> np.ndarray:
    # Autograd is off in both passes, so no detach is needed.
    return np.ascontiguousarray(tensor.numpy(), np.float32)


def _empty(*shape: int) -> Tensor:
    # Torch aligns rows of 16 floats with cache lines, which NumPy does not.
    return torch.empty(shape, dtype=torch.float32, device="cpu")
