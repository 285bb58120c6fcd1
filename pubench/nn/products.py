"""The inner product of the two ends of each pair, without copying a row for each."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from pubench.nn.autograd import first_order
from pubench.nn.jit import kernel
from pubench.nn.operators import has_kernels, in_lanes
from pubench.nn.simd import LANES, fma, load, splat, store, total


def pair_products(z: Tensor, pairs: Tensor) -> Tensor:
    """zᵢ · zⱼ: `[seeds, nodes, width]`, `[2, pairs]` or `[seeds, 2, pairs]` → `[seeds, pairs]`."""
    if z.ndim != 3 or pairs.shape[:-1] not in ((2,), (len(z), 2)):
        raise ValueError(f"cannot pair the rows of {tuple(z.shape)} by {tuple(pairs.shape)}")
    pairs = pairs.long().expand(len(z), -1, -1)
    if not has_kernels(z):
        seeds = torch.arange(len(z), device=z.device)[:, None]
        return (z[seeds, pairs[:, 0]] * z[seeds, pairs[:, 1]]).sum(-1)
    ends = pairs.contiguous().numpy()
    if ends.min(initial=0) < 0 or ends.max(initial=0) >= z.shape[1]:
        raise IndexError(f"the ends of the pairs must be from 0 to {z.shape[1] - 1}")
    return _Fused.apply(in_lanes(z), ends)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, ends: Array) -> Tensor:
        ctx.arrays = z.contiguous().numpy(), ends
        return torch.from_numpy(np.stack(list(map(_products, *ctx.arrays))))

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> Any:
        grads = map(_gradient, *ctx.arrays, grad.contiguous().numpy())
        return torch.from_numpy(np.stack(list(grads))), None


@kernel
def _products(z: Array, pairs: Array) -> Array:
    width, out = z.shape[1], np.empty(pairs.shape[1], np.float32)
    for pair in range(len(out)):
        i, j, product = pairs[0, pair] * width, pairs[1, pair] * width, splat(0)
        for lane in range(0, width, LANES):
            product = fma(load(z, i + lane), load(z, j + lane), product)
        out[pair] = total(product)
    return out


@kernel
def _gradient(z: Array, pairs: Array, grad: Array) -> Array:
    width, out = z.shape[1], np.zeros_like(z)
    for pair in range(len(grad)):
        i, j, g = pairs[0, pair] * width, pairs[1, pair] * width, splat(grad[pair])
        for lane in range(0, width, LANES):
            store(out, i + lane, fma(g, load(z, j + lane), load(out, i + lane)))
            store(out, j + lane, fma(g, load(z, i + lane), load(out, j + lane)))
    return out
