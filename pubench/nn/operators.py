"""Differentiable products for many seeds at once, each fused with its bias and ReLU.

Float32 on the CPU runs on tuned kernels. Every other device and type runs on plain torch.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from pubench.nn import autograd
from pubench.nn.simd import LANES
from pubench.nn.sparse_matrix import SparseMatrix


class Layer(NamedTuple):
    """The arguments of `linear` after `x`."""

    weight: Tensor
    bias: Tensor | None = None
    relu: bool = False
    adjacency: SparseMatrix | None = None

    def output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The kernels check no bounds, so this must come before them."""
        if self.weight.ndim != 3:
            raise ValueError(f"a weight is [seeds, inner, width], not {tuple(self.weight.shape)}")
        if not isinstance(self.adjacency, SparseMatrix | None):
            raise TypeError("the adjacency must be wrapped in nn.SparseMatrix")
        seeds, inner, width = self.weight.shape
        if shape[-1] != inner or shape[:-2] not in ((), (seeds,)):
            raise ValueError(f"cannot multiply {tuple(shape)} by {(seeds, inner, width)}")
        if self.adjacency is not None and self.adjacency.shape[1] != shape[-2]:
            raise ValueError(f"cannot multiply {self.adjacency.shape} by {tuple(shape)}")
        if self.bias is not None and self.bias.shape != (seeds, width):
            raise ValueError(f"the bias has shape {tuple(self.bias.shape)}, not {(seeds, width)}")
        return seeds, shape[-2] if self.adjacency is None else self.adjacency.shape[0], width


def linear(
    x: Tensor | SparseMatrix,
    weight: Tensor,
    bias: Tensor | None = None,
    relu: bool = False,
    adjacency: SparseMatrix | None = None,
) -> Tensor:
    """`x @ weight + bias` for each seed, then a ReLU if asked: `[seeds, rows, width]`.

    `weight` is `[seeds, inner, width]` and `bias` is `[seeds, width]`. `x` is
    `[seeds, rows, inner]` or, if all seeds share it, `[rows, inner]` or a `SparseMatrix`; so
    `linear(adjacency, h)` passes messages. With `adjacency`, this is the graph convolution
    `adjacency @ x @ weight + bias`.
    """
    seeds, _, width = Layer(weight, bias, relu, adjacency).output_shape(x.shape)
    if not has_kernels(weight):
        out = x @ weight if isinstance(x, Tensor) else autograd.PlainSparseProduct.apply(x, weight)
        out = out if adjacency is None else linear(adjacency, out)
        out = out if bias is None else out + bias[:, None]
        return out.relu() if relu else out
    if width % LANES:
        bias = None if bias is None else in_lanes(bias)
        return linear(x, in_lanes(weight), bias, relu, adjacency)[..., :width]
    if isinstance(x, Tensor) and x.requires_grad:
        if x.shape[-1] % LANES:  # the gradient of x is a product of that width
            x, weight = in_lanes(x), in_lanes(weight.mT).mT
        if x.ndim == 2:
            x = x.expand(seeds, -1, -1)
    return autograd.Chain.apply(x, [(relu, adjacency)], weight, bias)


def readout(x: Any, weight: Tensor, bias: Tensor, layers: Sequence[Layer] = ()) -> Tensor:
    """One logit a row: `[seeds, rows, width]`, `[seeds, width]`, `[seeds]` → `[seeds, rows]`.

    `x` first goes through `layers`. That gives the numbers of a `linear` for each, in less time.
    """
    shape, fits_kernels = x.shape, not getattr(x, "requires_grad", False)
    for layer in layers:
        shape = layer.output_shape(shape)
        fits_kernels &= shape[2] % LANES == 0
    if len(shape) != 3 or weight.shape != shape[::2] or bias.shape != shape[:1]:
        raise ValueError(f"cannot read out {shape} with {weight.shape} and {bias.shape}")
    if layers and not (fits_kernels and has_kernels(weight)):
        return readout(linear(x, *layers[0]), weight, bias, layers[1:])
    if not has_kernels(weight):
        return (x * weight[:, None]).sum(-1) + bias[:, None]
    if shape[2] % LANES:
        x, weight = in_lanes(x), in_lanes(weight)
    parameters = [tensor for layer in layers for tensor in layer[:2]]
    return autograd.Chain.apply(x, [layer[2:] for layer in layers], *parameters, weight, bias)


def has_kernels(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32


def in_lanes(tensor: Tensor) -> Tensor:
    """The tensor, with zeros that make its rows whole vectors."""
    missing = -tensor.shape[-1] % LANES
    return pad(tensor, (0, missing)) if missing else tensor
