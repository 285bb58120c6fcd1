"""Differentiable operators over candidate edges, for methods that learn a graph.

On the CPU they keep no vector for a pair, so a pair costs a few numbers whatever the width.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from pubench.nn import pair_kernels
from pubench.nn.autograd import as_floats, first_order
from pubench.nn.operators import has_kernels, in_lanes
from pubench.nn.threads import over_rows


class Pairs:
    """A constant set of undirected pairs that all seeds share.

    `ends` is `[2, pairs]`, with the lower node first and in ascending order of it.
    """

    def __init__(self, ends: np.ndarray, nodes: int, device: str = "cpu") -> None:
        low, high = ends
        if (np.diff(low, prepend=0) < 0).any() or (low >= high).any() or (high >= nodes).any():
            raise ValueError(f"pairs must be sorted, with 0 <= first < second < {nodes}")
        self.count, self.nodes = len(low), nodes
        self.ends = torch.tensor(ends, dtype=torch.int64, device=device)
        starts = np.searchsorted(low, np.arange(nodes + 1))
        self.arrays = starts.astype(np.uint64), high.astype(np.uint32)

    def convolve(self, weights: Tensor, x: Tensor) -> Tensor:
        """`D^-½ (W + I) D^-½ x` for each graph W, with gradients for its weights too.

        `weights` is `[seeds, graphs, pairs]` and `x` is `[seeds, 1 or graphs, nodes, width]`.
        """
        seeds, graphs, count = weights.shape
        fitting = {(seeds, 1, self.nodes), (seeds, graphs, self.nodes)}
        if count != self.count or x.shape[:-1] not in fitting:
            raise ValueError(f"cannot convolve {tuple(x.shape)} with {tuple(weights.shape)}")
        if has_kernels(x):
            out = _Convolve.apply(self, weights.flatten(0, 1), in_lanes(x).flatten(0, 1))
            return out.unflatten(0, (seeds, graphs))[..., : x.shape[-1]]
        (i, j), w = self.ends, weights[..., None]
        scale = (1 + self._collect(w, w)).rsqrt()
        x = scale * x
        return scale * (x + self._collect(w * x[:, :, j], w * x[:, :, i]))

    def messages(self, a: Tensor, b: Tensor) -> Tensor:
        """Σⱼ ReLU(aᵢ + bⱼ) over each node's partners; all three are `[seeds, nodes, width]`.

        A layer on `[hᵢ, hⱼ]` is a sum aᵢ + bⱼ, so its products are taken once a node.
        """
        self._check(a, b)
        if has_kernels(a):
            return _Messages.apply(self, in_lanes(a), in_lanes(b))[..., : a.shape[-1]]
        return self._collect(*self._both_ways(a, b))

    def scores(self, a: Tensor, b: Tensor, weight: Tensor) -> Tensor:
        """`[seeds, pairs]`: weight · (ReLU(aᵢ + bⱼ) + ReLU(aⱼ + bᵢ)), for `[seeds, width]`."""
        self._check(a, b)
        if weight.shape != a.shape[::2]:
            raise ValueError(f"the weight has shape {tuple(weight.shape)}, not {a.shape[::2]}")
        if has_kernels(a):
            return _Scores.apply(self, in_lanes(a), in_lanes(b), in_lanes(weight))
        return (torch.add(*self._both_ways(a, b)) * weight[:, None]).sum(-1)

    def _check(self, a: Tensor, b: Tensor) -> None:
        if a.shape != b.shape or a.shape[1:-1] != (self.nodes,):
            raise ValueError(f"cannot pair {tuple(a.shape)} with {tuple(b.shape)}")

    def _both_ways(self, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        i, j = self.ends
        return (a[:, i] + b[:, j]).relu(), (a[:, j] + b[:, i]).relu()

    def _collect(self, for_first: Tensor, for_second: Tensor) -> Tensor:
        """Sum `[..., pairs, width]` values at their nodes, without `index_add`'s atomics."""
        values = torch.cat([for_first, for_second], -2).movedim(-2, 0)
        sums = values.new_zeros(self.nodes, *values.shape[1:])
        return sums.index_put((self.ends.flatten(),), values, accumulate=True).movedim(0, -2)


class _Convolve(Function):
    @staticmethod
    def forward(ctx: Any, pairs: Pairs, weights: Tensor, x: Tensor) -> Any:
        scale = x.new_zeros(len(weights), pairs.nodes)
        pair_kernels.degree_scale(*pairs.arrays, *_arrays(weights, scale))
        out = x.new_zeros(len(weights), *x.shape[1:])
        _over_graphs(pair_kernels.convolve, pairs, weights, scale, x, out)
        ctx.pairs = pairs
        ctx.save_for_backward(weights, scale, x, out)
        return out

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> Any:
        weights, scale, x, out = ctx.saved_tensors
        grad, x_grad, weights_grad = grad.contiguous(), torch.zeros_like(out), None
        _over_graphs(pair_kernels.convolve, ctx.pairs, weights, scale, grad, x_grad)
        if ctx.needs_input_grad[1]:
            weights_grad = x.new_empty(weights.shape)
            tensors = scale, x, x_grad, out, grad, weights_grad
            _over_graphs(pair_kernels.convolve_gradient, ctx.pairs, *tensors)
        if len(x) < len(out):
            x_grad = x_grad.unflatten(0, (len(x), -1)).sum(1)
        return None, weights_grad, x_grad


class _Messages(Function):
    @staticmethod
    def forward(ctx: Any, pairs: Pairs, a: Tensor, b: Tensor) -> Any:
        out = a.new_zeros(a.shape)
        pair_kernels.messages(*pairs.arrays, *_arrays(a, b, out))
        ctx.pairs = pairs
        ctx.save_for_backward(a, b)
        return out

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> Any:
        a, b = ctx.saved_tensors
        grads = a.new_zeros(a.shape), a.new_zeros(a.shape)
        pair_kernels.messages_gradient(*ctx.pairs.arrays, *_arrays(a, b, grad, *grads))
        return None, *grads


class _Scores(Function):
    @staticmethod
    def forward(ctx: Any, pairs: Pairs, a: Tensor, b: Tensor, weight: Tensor) -> Any:
        out = a.new_zeros(len(a), pairs.count)
        pair_kernels.scores(*pairs.arrays, *_arrays(a, b, weight, out))
        ctx.pairs = pairs
        ctx.save_for_backward(a, b, weight)
        return out

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> Any:
        a, b, weight = ctx.saved_tensors
        a_grad, b_grad = a.new_zeros(a.shape), a.new_zeros(a.shape)
        pair_kernels.scores_gradient(*ctx.pairs.arrays, *_arrays(a, b, grad, a_grad, b_grad))
        # A ReLU equals its slope times its input, so no second pass over the pairs is needed.
        # NumPy sums in one order, whatever the number of threads.
        weight_grad = torch.from_numpy(np.einsum("snw->sw", (a * a_grad + b * b_grad).numpy()))
        return None, a_grad.mul_(weight[:, None]), b_grad.mul_(weight[:, None]), weight_grad


def _over_graphs(kernel: Any, pairs: Pairs, *tensors: Tensor) -> None:
    """Run a kernel whose first tensor has one row a graph, and whose third holds node features."""
    graphs, width = len(tensors[0]), tensors[2].shape[-1]
    over_rows(kernel, graphs, 8 * graphs * pairs.count * width, *pairs.arrays, *_arrays(*tensors))


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [as_floats(tensor) for tensor in tensors]
