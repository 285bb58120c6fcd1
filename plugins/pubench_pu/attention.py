"""LSDAN's network: attention within each k-hop neighbourhood, then attention over k."""

from itertools import pairwise
from typing import Any

import numpy as np
import psutil
import torch
from torch import Tensor
from torch.nn import Module, ModuleList
from torch.nn.functional import leaky_relu

from pubench import nn
from pubench_pu import attention_kernels as kernels
from pubench_pu.hops import Rings, find_rings

SCORE_LIMIT = 30  # keeps exp(aᵢ + bⱼ) within float32, so that a softmax needs no shift


class Network(nn.Ensemble):
    """The network of one seed. Its last layer has one feature, which is the logit."""

    def __init__(
        self, inputs: nn.GraphInputs, seed: int, hidden: int, layers: int, hops: int
    ) -> None:
        super().__init__([seed], inputs.device)
        self.inputs = inputs
        widths = [inputs.graph.num_features, *[hidden] * (layers - 1), 1]
        self.rings = find_rings(inputs.graph, hops, *_memory(inputs.device, widths[1:]))
        self.layers = ModuleList(Layer(*shape, self) for shape in pairwise(widths))

    def forward(self) -> Tensor:
        *inner, last = self.layers
        h = self.inputs.x
        for depth, layer in enumerate(inner):
            out = layer(h, self.rings, relu=True)
            h = out + h if depth else out
        return last(h, self.rings, relu=False).T


class Layer(Module):
    def __init__(self, inputs: int, outputs: int, source: nn.Ensemble) -> None:
        super().__init__()
        self.weight, self.bias = source.glorot(inputs, outputs), source.zeros(outputs)
        self.scorer = source.glorot(outputs, 2)
        self.query = source.glorot(inputs, outputs)

    def forward(self, x: Tensor | nn.SparseMatrix, rings: Rings, relu: bool) -> Tensor:
        """`[nodes, inputs]` → `[nodes, outputs]`."""
        values = nn.linear(x, self.weight, self.bias)[0]
        a, b = nn.linear(values, self.scorer)[0].clamp(-SCORE_LIMIT, SCORE_LIMIT).T
        h = attend(rings, a, b, values)  # short distance
        h = h.relu() if relu else h
        fit = (h * nn.linear(x, self.query)).sum(-1, keepdim=True)  # long distance
        # A softmax from exp, whose rounding does not depend on how threads divide the nodes.
        share = (fit - fit.detach().amax(0)).exp()
        return (share / share.sum(0) * h).sum(0)


def attend(rings: Rings, a: Tensor, b: Tensor, values: Tensor) -> Tensor:
    """`[hops, nodes, width]`: Σⱼ softmaxⱼ(LeakyReLU(aᵢ + bⱼ)) valuesⱼ over each neighbourhood."""
    if values.is_cpu and values.dtype == torch.float32:
        return _Fused.apply(rings, a, b, values)
    nodes, device = len(values), values.device
    ring = torch.repeat_interleave(torch.tensor(np.diff(rings.starts), device=device))
    members = torch.tensor(rings.members.view(np.int32), device=device)
    weights = leaky_relu(a[ring // rings.hops] + b[members], kernels.SLOPE).exp()
    table = torch.cat([values, values.new_ones(nodes, 1)], 1)
    sums = table.new_zeros(nodes * rings.hops, table.shape[1])
    sums = sums.index_add(0, ring, weights[:, None] * table[members])
    sums = sums.view(nodes, rings.hops, -1).cumsum(1).transpose(0, 1)
    return sums[..., :-1] / sums[..., -1:]


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rings: Rings, a: Tensor, b: Tensor, values: Tensor) -> Tensor:
        exp_a, exp_b = (torch.stack([s, kernels.SLOPE * s], 1).exp().numpy() for s in (a, b))
        out, by_a = (np.empty((rings.hops, *values.shape), np.float32) for _ in range(2))
        arrays = rings.starts, rings.members, exp_a, exp_b, values.contiguous().numpy(), out, by_a
        ctx.arrays, ctx.totals = arrays, kernels.forward(*arrays)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        grads = kernels.backward(ctx.arrays, ctx.totals, grad.contiguous().numpy())
        return None, *map(torch.from_numpy, grads)


def _memory(device: str, widths: list[int]) -> tuple[int, int]:
    """The bytes that a pair of nodes costs on the device, and the bytes that are free."""
    if torch.device(device).type == "cpu":
        return 4, psutil.virtual_memory().available
    # Plain torch holds about four copies of each pair's row, and its indices, in every layer.
    return sum(16 * (width + 4) for width in widths), torch.cuda.mem_get_info(device)[0]
