"""Graph attention (Veličković et al., ICLR 2018), within one hop or several."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag, leaky_relu

from pubench.nn import attention_kernels as kernels
from pubench.nn.attention_kernels import SLOPE
from pubench.nn.autograd import as_floats, empty, first_order
from pubench.nn.hops import Rings, find_rings
from pubench.nn.operators import has_kernels, in_lanes
from pubench.nn.threads import over_rows

SCORE_LIMIT = 30  # keeps exp(aᵢ + bⱼ) within float32, so that a softmax needs no shift


class Neighborhoods:
    """The nodes within 1, 2, … `hops` hops of each node, itself included. All seeds share them."""

    def __init__(self, adjacency: sparse.csr_array, hops: int = 1, device: str = "cpu") -> None:
        self.nodes, self.hops, self.device = adjacency.shape[0], hops, device
        self.rings = find_rings(adjacency, hops)

    def attend(self, a: Tensor, b: Tensor, values: Tensor) -> Tensor:
        """Σⱼ softmaxⱼ(LeakyReLU(aᵢ + bⱼ)) valuesⱼ over each neighbourhood of each node i.

        `[seeds, nodes]` scores and `[seeds, nodes, width]` values give
        `[seeds, nodes, hops, width]`. Scores beyond ±30 count as ±30.
        """
        if not (a.shape == b.shape == values.shape[:-1] and a.shape[1:] == (self.nodes,)):
            shapes = ", ".join(str(tuple(tensor.shape)) for tensor in (a, b, values))
            raise ValueError(f"cannot attend among {self.nodes} nodes with shapes {shapes}")
        a, b = (score.clamp(-SCORE_LIMIT, SCORE_LIMIT) for score in (a, b))
        if has_kernels(values):
            out = _Fused.apply(self.rings, a, b, in_lanes(values))[..., : values.shape[-1]]
        else:
            out = _Plain.apply(self, a, b, values)
        if complete := self.hops - self.rings.hops:
            to_all = _attend_to_all(a, b, values)[:, :, None].expand(-1, -1, complete, -1)
            return torch.cat([out, to_all], 2)
        return out

    @cached_property
    def pairs(self) -> list[Tensor]:
        """On the device: where the rings start, and each pair's own node, hop and member."""
        starts = self.rings.starts
        own, hop = divmod(np.arange(len(starts) - 1).repeat(np.diff(starts)), self.rings.hops)
        arrays = starts[:-1], own, hop, self.rings.members.astype(np.int64)
        return [torch.tensor(array, device=self.device) for array in arrays]


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rings: Rings, a: Tensor, b: Tensor, values: Tensor) -> Tensor:
        seeds, nodes, width = values.shape
        inputs = *(_factors(score).numpy() for score in (a, b)), as_floats(values)
        outputs = [empty(seeds, nodes, rings.hops, width) for _ in range(2)]
        outputs.append(empty(seeds, nodes * rings.hops))
        for arrays in zip(*inputs, *outputs, strict=True):
            _over_nodes(kernels.forward, rings, width, *arrays)
        ctx.rings, ctx.inputs, ctx.outputs = rings, inputs, outputs
        out = torch.from_numpy(outputs[0])
        ctx.save_for_backward(values, out)  # so that torch refuses if they have since changed
        return out

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> Any:
        seeds, nodes, hops, width = ctx.saved_tensors[1].shape
        grads = empty(seeds, nodes), empty(seeds, nodes), empty(seeds, nodes, width)
        a_grad, b_grad, values_grad = grads
        sent = empty(hops, nodes, width), empty(hops, nodes)
        for seed, own in enumerate(as_floats(grad)):
            kernels.backward_at_receivers(own, *(x[seed] for x in ctx.outputs), a_grad[seed], *sent)
            arrays = *(x[seed] for x in ctx.inputs), *sent, b_grad[seed], values_grad[seed]
            _over_nodes(kernels.backward_at_senders, ctx.rings, width, *arrays)
        return None, *map(torch.from_numpy, grads)


def _over_nodes(kernel: Any, rings: Rings, width: int, *arrays: np.ndarray) -> None:
    costs, work = rings.starts[:: rings.hops], 2 * len(rings.members) * width
    over_rows(kernel, costs, work, rings.starts, rings.members, *arrays)


def _factors(score: Tensor) -> Tensor:
    return torch.stack([score, SLOPE * score], -1).exp_()


class _Plain(torch.autograd.Function):
    """The kernels' arithmetic in plain torch. Both passes only gather, which is repeatable."""

    @staticmethod
    def forward(ctx: Any, near: Neighborhoods, a: Tensor, b: Tensor, values: Tensor) -> Tensor:
        (starts, own, _, members), hops = near.pairs, near.rings.hops
        sides = _side_sums(a[:, own] + b[:, members], _with_ones(values), members, starts)
        nested = values.new_ones(hops, hops).tril()
        steep, flat = (nested @ side.unflatten(1, (-1, hops)) for side in sides)
        totals = steep[..., -1:] + flat[..., -1:]
        out = (steep + flat)[..., :-1] / totals
        by_a = (1 - SLOPE) * (steep[..., :-1] - out * steep[..., -1:]) / totals
        ctx.near = near
        ctx.save_for_backward(a, b, values, out, by_a, totals, nested)
        return out

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> Any:
        a, b, values, out, by_a, totals, nested = ctx.saved_tensors
        (starts, own, hop, members), hops = ctx.near.pairs, len(nested)
        sent = nested.T @ (torch.cat([grad, -(grad * out).sum(-1, True)], -1) / totals)
        scores, rows = a[:, members] + b[:, own], members * hops + hop
        steep, flat = _side_sums(scores, sent.flatten(1, 2), rows, starts[::hops])
        b_grad = (_with_ones(values) * (steep + SLOPE * flat)).sum(-1)
        return None, (grad * by_a).sum((2, 3)), b_grad, (steep + flat)[..., :-1]


def _side_sums(scores: Tensor, table: Tensor, rows: Tensor, starts: Tensor) -> list[Tensor]:
    """For each seed and run of pairs, the weighted sums of their rows on the two sides."""
    seed = torch.arange(len(table), device=table.device)[:, None]
    rows, starts = (rows + seed * table.shape[1]).flatten(), (starts + seed * len(rows)).flatten()
    weights, is_steep = leaky_relu(scores, SLOPE).exp_().flatten(), (scores > 0).flatten()
    sums = (
        embedding_bag(rows, table.flatten(0, 1), starts, mode="sum", per_sample_weights=side)
        for side in (weights * is_steep, weights * ~is_steep)
    )
    return [side.unflatten(0, (len(table), -1)) for side in sums]


def _attend_to_all(a: Tensor, b: Tensor, values: Tensor) -> Tensor:
    """Attention over the whole graph, at the cost of a sort.

    In the order of bⱼ, a node's flat side is a prefix and its steep side is the rest.
    """
    b, order = b.sort(stable=True)
    seed = torch.arange(len(b), device=b.device)[:, None]
    table, (of_a, of_b) = _with_ones(values)[seed, order], map(_factors, (a, b))
    flat_count = torch.searchsorted(b.detach(), -a.detach().contiguous(), right=True)
    steep = _running_sums((of_b[..., :1] * table).flip(1))[seed, b.shape[1] - flat_count]
    flat = _running_sums(of_b[..., 1:] * table)[seed, flat_count]
    sums = of_a[..., :1] * steep + of_a[..., 1:] * flat
    return sums[..., :-1] / sums[..., -1:]


def _running_sums(rows: Tensor) -> Tensor:
    """The sums of the first 0, 1, 2, … rows."""
    return torch.nn.functional.pad(rows, (0, 0, 1, 0)).cumsum(1)


def _with_ones(values: Tensor) -> Tensor:
    """A last column whose weighted sum is the softmax's total."""
    return torch.nn.functional.pad(values, (0, 1), value=1)
