"""LSDAN's network: attention within each k-hop neighbourhood, then attention over k."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor
from torch.nn import Module, ModuleList

from pubench import nn
from pubench.nn.simd import LANES, fma, gate, load, splat, store, total


class Network(nn.Ensemble):
    """The network of one seed. Its last layer has one feature, which is the logit."""

    def __init__(
        self, inputs: nn.GraphInputs, seed: int, hidden: int, layers: int, hops: int
    ) -> None:
        super().__init__([seed], inputs.device)
        self.inputs, self.near = inputs, nn.Neighborhoods(inputs.edges, hops, inputs.device)
        widths = [inputs.graph.num_features, *[hidden] * (layers - 1), 1]
        self.layers = ModuleList(Layer(*shape, self) for shape in pairwise(widths))

    def forward(self) -> Tensor:
        *inner, last = self.layers
        h = self.inputs.x
        for depth, layer in enumerate(inner):
            out = layer(h, self.near, relu=True)
            h = out + h if depth else out
        return last(h, self.near, relu=False).squeeze(-1)


class Layer(Module):
    def __init__(self, inputs: int, outputs: int, source: nn.Ensemble) -> None:
        super().__init__()
        self.weight, self.bias = source.glorot(inputs, outputs), source.zeros(outputs)
        self.scorer = source.glorot(outputs, 2)
        self.query = source.glorot(inputs, outputs)

    def forward(self, x: Tensor | nn.SparseMatrix, near: nn.Neighborhoods, relu: bool) -> Tensor:
        """`[1, nodes, inputs]` → `[1, nodes, outputs]`."""
        values, query = nn.linear(x, self.weight, self.bias), nn.linear(x, self.query)
        a, b = nn.linear(values, self.scorer).unbind(-1)
        h = near.attend(a, b, values)  # short distance
        if relu and h.is_cpu and h.dtype == torch.float32 and h.shape[-1] % LANES == 0:
            return _FusedMix.apply(h, query)
        return mix(h.relu() if relu else h, query)  # long distance


def mix(h: Tensor, query: Tensor) -> Tensor:
    """Σₖ softmaxₖ(hᵏ · query) hᵏ: `[1, nodes, hops, width]` → `[1, nodes, width]`."""
    h = h.movedim(2, 0).contiguous()  # torch is slow to sum along a short inner axis
    fit = (h * query).sum(-1, keepdim=True)
    # A softmax from exp, whose rounding does not depend on how threads divide the nodes.
    share = (fit - fit.detach().amax(0)).exp()
    return (share / share.sum(0) * h).sum(0)


class _FusedMix(torch.autograd.Function):
    """`mix(h.relu(), query)` in one pass over h."""

    @staticmethod
    def forward(ctx: Any, h: Tensor, query: Tensor) -> Tensor:
        out, shares = query.new_empty(query.shape), h.new_empty(h.shape[1:3])
        ctx.arrays = h.contiguous().numpy(), query.contiguous().numpy(), shares.numpy()
        _mix(*ctx.arrays, out.numpy())
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        grads = tuple(grad.new_empty(array.shape) for array in ctx.arrays[:2])
        _mix_gradient(*ctx.arrays, grad.contiguous().numpy(), *(each.numpy() for each in grads))
        return grads


@nn.kernel
def _mix(h: Array, query: Array, shares: Array, out: Array) -> None:
    _, nodes, hops, width = h.shape
    for node in range(nodes):
        highest, share_sum = np.float32(-np.inf), np.float32(0)
        for hop in range(hops):
            shares[node, hop] = _relu_dot(
                h, (node * hops + hop) * width, query, node * width, width
            )
            highest = max(highest, shares[node, hop])
        for hop in range(hops):
            shares[node, hop] = np.exp(shares[node, hop] - highest)
            share_sum += shares[node, hop]
        for hop in range(hops):
            shares[node, hop] /= share_sum
        for lane in range(0, width, LANES):
            mixed = splat(0)
            for hop in range(hops):
                v = load(h, (node * hops + hop) * width + lane)
                mixed = fma(splat(shares[node, hop]), gate(v, v), mixed)
            store(out, node * width + lane, mixed)


@nn.kernel
def _mix_gradient(
    h: Array, query: Array, shares: Array, grad: Array, h_grad: Array, query_grad: Array
) -> None:
    _, nodes, hops, width = h.shape
    share_grad = np.empty(hops, np.float32)
    for node in range(nodes):
        mean = np.float32(0)
        for hop in range(hops):
            share_grad[hop] = _relu_dot(h, (node * hops + hop) * width, grad, node * width, width)
            mean += shares[node, hop] * share_grad[hop]
        for lane in range(0, width, LANES):
            g, q = load(grad, node * width + lane), load(query, node * width + lane)
            q_grad = splat(0)
            for hop in range(hops):
                at, share = (node * hops + hop) * width + lane, shares[node, hop]
                v, fit_grad = load(h, at), splat(share * (share_grad[hop] - mean))
                store(h_grad, at, gate(fma(splat(share), g, fma(fit_grad, q, splat(0))), v))
                q_grad = fma(fit_grad, gate(v, v), q_grad)
            store(query_grad, node * width + lane, q_grad)


@nn.inlined
def _relu_dot(h: Array, at: int, other: Array, other_at: int, width: int) -> float:
    products = splat(0)
    for lane in range(0, width, LANES):
        v = load(h, at + lane)
        products = fma(gate(v, v), load(other, other_at + lane), products)
    return total(products)
