"""The forward and backward passes that tie the kernels into torch's autograd."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from pubench.nn import kernels
from pubench.nn.simd import aligned
from pubench.nn.sparse_matrix import SparseMatrix
from pubench.nn.threads import over_rows

Step = tuple[bool, SparseMatrix | None]

_workspace = threading.local()


def first_order(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a backward pass that torch cannot see into. It would take its derivative for zero."""

    def checked(ctx: Any, grad: Tensor) -> Any:
        if torch.is_grad_enabled():
            raise NotImplementedError(
                "pubench.nn has first derivatives only: use plain torch under create_graph=True"
            )
        return backward(ctx, grad)

    return checked


class Chain(Function):
    """Layers one after another, and perhaps a readout, as a single step of autograd.

    `steps` holds each layer's `(relu, adjacency)`. `parameters` holds each one's weight and bias,
    and then the readout's. One seed goes all the way through before the next starts, so its values
    stay in the cache.
    """

    @staticmethod
    def forward(ctx: Any, x: Any, steps: Sequence[Step], *parameters: Tensor | None) -> Any:
        arrays: list[Any] = [each if each is None else as_floats(each) for each in parameters]
        seeds, rows = len(arrays[0]), x.shape[-2]
        layers, inputs = [], _factors(x, seeds)
        for (relu, adjacency), weight, bias in zip(steps, arrays[::2], arrays[1::2], strict=False):
            rows = rows if adjacency is None else adjacency.shape[0]
            outputs = empty(seeds, rows, weight.shape[2])
            layers.append(_Layer(inputs, weight, bias, relu, adjacency, outputs))
            inputs = outputs
        head = arrays[2 * len(steps) :]
        result = empty(seeds, rows) if head else inputs
        for seed in range(seeds):
            for layer in layers:
                layer.forward(seed)
            if head:
                kernels.readout(inputs[seed], head[0][seed], head[1][seed], result[seed])
        out = torch.from_numpy(result)
        ctx.chain = layers, inputs, arrays
        # Saved only so that torch refuses to go back through a tensor that has since changed.
        gated = out if not head and layers[-1].relu else None
        ctx.save_for_backward(x if isinstance(x, Tensor) else None, gated, *parameters[::2])
        return out

    @staticmethod
    @first_order
    def backward(ctx: Any, out_grad: Tensor) -> Any:
        (layers, last, arrays), x = ctx.chain, ctx.saved_tensors[0]
        wants_x, _, *wanted = ctx.needs_input_grad
        x_grad = empty(len(last), *x.shape[-2:]) if wants_x else None
        grads: list[Any] = [
            empty(*array.shape) if wants or index >= 2 * len(layers) else None
            for index, (array, wants) in enumerate(zip(arrays, wanted, strict=True))
        ]
        weight_grads, bias_grads = grads[::2], grads[1::2]
        for seed, grad in enumerate(as_floats(out_grad)):
            if len(weight_grads) > len(layers):
                h, sums = last[seed], (weight_grads[-1][seed], bias_grads[-1][seed:])
                grad, of_logits = _scratch(*h.shape), grad
                kernels.readout_gradient(of_logits, h, arrays[-2][seed], grad, *sums)
            for i in reversed(range(len(layers))):
                onward = i > 0 or wants_x
                grad = layers[i].backward(seed, grad, weight_grads[i], bias_grads[i], onward)
            if x_grad is not None:
                x_grad[seed] = grad
        return tuple(g if g is None else torch.from_numpy(g) for g in (x_grad, None, *grads))


class _Layer(NamedTuple):
    """`outputs = adjacency @ inputs @ weight + bias`, then a ReLU, on arrays."""

    inputs: Any
    weight: np.ndarray
    bias: np.ndarray | None
    relu: bool
    adjacency: SparseMatrix | None
    outputs: np.ndarray

    def forward(self, seed: int) -> None:
        a, b = self.inputs[seed], self.weight[seed]
        if self.adjacency is not None:
            a, b = self.adjacency, _multiply(a, b)
        bias = None if self.bias is None else self.bias[seed]
        _multiply(a, b, out=self.outputs[seed], bias=bias, relu=self.relu)

    def backward(
        self, seed: int, grad: np.ndarray, weight_grad: Any, bias_grad: Any, onward: bool
    ) -> Any:
        """Fill the seed's part of each gradient that is not None. `onward` asks for the input's."""
        if self.relu or bias_grad is not None:
            gated, width = _scratch(*grad.shape), grad.shape[1]
            sums = empty(width) if bias_grad is None else bias_grad[seed]
            kernels.activation_gradient(grad, self.outputs[seed], self.relu, gated, sums)
            grad = gated
        if self.adjacency is not None:
            grad = _multiply(self.adjacency, grad, transposed=True)
        if weight_grad is not None:
            _multiply(self.inputs[seed], grad, transposed=True, out=weight_grad[seed])
        return _multiply(grad, self.weight[seed].T.copy()) if onward else None


class PlainSparseProduct(Function):
    """All seeds side by side in one torch product, with the transpose stored for the way back."""

    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, x: Tensor) -> Any:
        ctx.matrix = matrix
        seeds, inner, width = x.shape
        out = matrix.times(x.detach().transpose(0, 1).reshape(inner, seeds * width))
        return out.view(-1, seeds, width).transpose(0, 1).contiguous()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return None, PlainSparseProduct.apply(ctx.matrix.T, grad)


def _multiply(
    a: Any,
    b: np.ndarray,
    transposed: bool = False,
    out: np.ndarray | None = None,
    bias: np.ndarray | None = None,
    relu: bool = False,
) -> np.ndarray:
    """`a @ b + bias`, or with `a.T`, into `out` or else into scratch."""
    rows, width = a.shape[transposed], b.shape[1]
    out = _scratch(rows, width) if out is None else out
    bias = _zeros(width) if bias is None else bias
    if isinstance(a, np.ndarray):
        over_rows(kernels.dense_product, rows, rows * b.size, a, transposed, b, bias, relu, out)
    else:
        _, starts, _, values = matrix = (a.T if transposed else a).arrays
        work = 4 * len(values) * width  # a scattered read costs about four dense ones
        over_rows(kernels.sparse_product, starts, work, matrix, b, bias, relu, out)
    return out


def _factors(x: Tensor | SparseMatrix, seeds: int) -> Any:
    """Each seed's left factor."""
    factor = as_floats(x) if isinstance(x, Tensor) else x
    return [factor] * seeds if len(x.shape) == 2 else factor


def _scratch(rows: int, width: int) -> np.ndarray:
    """Two buffers by turns, so that they stay in the cache. Each result feeds only the next."""
    buffer, other = getattr(_workspace, "buffers", None) or (empty(0), empty(0))
    if len(buffer) < rows * width:
        buffer = empty(rows * width)
    _workspace.buffers = other, buffer
    return buffer[: rows * width].reshape(rows, width)


@cache
def _zeros(width: int) -> np.ndarray:
    return np.zeros(width, np.float32)


def as_floats(tensor: Tensor) -> np.ndarray:
    # Autograd is off in both passes, so no detach is needed.
    return np.ascontiguousarray(tensor.numpy(), np.float32)


def empty(*shape: int) -> np.ndarray:
    """An array whose rows start on cache lines, which NumPy's own do not."""
    return aligned(math.prod(shape)).reshape(shape)
