"""The inner product of the two ends of each pair, without copying a row for each."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from pubench.nn.simd import LANES, fma, kernel, load, splat, store, total


def pair_products(z: Tensor, pairs: Tensor) -> Tensor:
    """`[nodes, width]`, `[2, pairs]` → `[pairs]`."""
    if z.is_cpu and z.dtype == torch.float32:
        return _Fused.apply(torch.nn.functional.pad(z, (0, -z.shape[1] % LANES)), pairs)
    return (z[pairs[0]] * z[pairs[1]]).sum(1)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, pairs: Tensor) -> Tensor:
        ctx.arrays = z.contiguous().numpy(), pairs.contiguous().numpy()
        return torch.from_numpy(_products(*ctx.arrays))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return torch.from_numpy(_gradient(*ctx.arrays, grad.contiguous().numpy())), None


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
