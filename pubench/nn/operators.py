"""Differentiable products for many seeds at once, each fused with its bias and ReLU.

Float32 on the CPU runs on tuned kernels. Every other device and type runs on plain torch.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from pubench.nn import autograd
from pubench.nn.simd import LANES

ROW_PIECE = 64


class SparseMatrix:
    """A constant sparse matrix that all seeds share, such as an adjacency or bags of words."""

    def __init__(self, matrix: Any, symmetric: bool = False) -> None:
        self.matrix, self.symmetric = sparse.csr_array(matrix), symmetric
        self.shape = self.matrix.shape
        self._bags: dict[tuple[torch.device, torch.dtype], list[tuple[Tensor, ...]]] = {}

    @property
    def T(self) -> "SparseMatrix":
        return self if self.symmetric else self._transposed

    @cached_property
    def _transposed(self) -> "SparseMatrix":
        return SparseMatrix(self.matrix.T)

    @cached_property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """CSR arrays with the rows in order of length, so that the CPU predicts each loop's end."""
        rows = np.argsort(np.diff(self.matrix.indptr), kind="stable")
        ordered = self.matrix[rows]
        starts, columns = ordered.indptr.astype(np.uint64), ordered.indices.astype(np.uint32)
        return rows, starts, columns, ordered.data.astype(np.float32)

    def times(self, x: Tensor) -> Tensor:
        """`matrix @ x` in plain torch, with no gradient.

        An embedding bag is a sparse product that sums in a fixed order, which cuSPARSE's does not.
        """
        key = (x.device, x.dtype)
        if key not in self._bags:
            self._bags[key] = [_bag(factor, x) for factor in _short_rows(self.matrix)]
        for columns, starts, values in self._bags[key]:
            x = embedding_bag(columns, x, starts, mode="sum", per_sample_weights=values)
        return x


def _short_rows(matrix: sparse.csr_array) -> list[sparse.csr_array]:
    """Factors of the matrix, from right to left. One thread sums a row, so a long one is cut up."""
    if np.diff(matrix.indptr).max(initial=0) <= 2 * ROW_PIECE:
        return [matrix]
    cuts = np.union1d(matrix.indptr, np.arange(0, matrix.nnz, ROW_PIECE))
    count = len(cuts) - 1
    pieces = sparse.csr_array((matrix.data, matrix.indices, cuts), (count, matrix.shape[1]))
    sums = np.ones(count), np.arange(count), np.searchsorted(cuts, matrix.indptr)
    return [pieces, sparse.csr_array(sums, (matrix.shape[0], count))]


def _bag(matrix: sparse.csr_array, like: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return (
        torch.tensor(matrix.indices, dtype=torch.int64, device=like.device),
        torch.tensor(matrix.indptr[:-1], dtype=torch.int64, device=like.device),
        torch.tensor(matrix.data, dtype=like.dtype, device=like.device),
    )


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
