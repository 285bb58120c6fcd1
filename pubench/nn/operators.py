"""Differentiable products for many seeds at once, each fused with its bias and ReLU.

Float32 on the CPU runs on tuned kernels. Every other device and type runs on plain torch.
"""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import pad

from pubench.nn import autograd
from pubench.nn.simd import LANES


class SparseMatrix:
    """A constant sparse matrix that all seeds share, such as an adjacency or bags of words."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = sparse.csr_array(matrix)
        self.shape = self.matrix.shape
        self._tensors: dict[tuple[torch.device, torch.dtype], Tensor] = {}

    @cached_property
    def T(self) -> "SparseMatrix":
        return SparseMatrix(self.matrix.T)

    @cached_property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """CSR arrays with the rows in order of length, so that the CPU predicts each loop's end."""
        rows = np.argsort(np.diff(self.matrix.indptr), kind="stable")
        ordered = self.matrix[rows]
        starts, columns = ordered.indptr.astype(np.uint64), ordered.indices.astype(np.uint32)
        return rows, starts, columns, ordered.data.astype(np.float32)

    def like(self, other: Tensor) -> Tensor:
        """The matrix as a torch CSR tensor of the other's device and type."""
        key = (other.device, other.dtype)
        if key not in self._tensors:
            csr = self.matrix.sorted_indices()
            with warnings.catch_warnings(action="ignore"):  # torch calls CSR support a beta
                tensor = torch.sparse_csr_tensor(csr.indptr, csr.indices, csr.data, csr.shape)
            self._tensors[key] = tensor.to(other)
        return self._tensors[key]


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
    seeds, inner, width = weight.shape
    shape = x.shape
    if shape[-1] != inner or shape[:-2] not in ((), (seeds,)):
        raise ValueError(f"cannot multiply {tuple(shape)} by {tuple(weight.shape)}")
    if adjacency is not None and adjacency.shape[1] != shape[-2]:
        raise ValueError(f"cannot multiply {adjacency.shape} by {tuple(shape)}")
    if bias is not None and bias.shape != (seeds, width):
        raise ValueError(f"the bias has shape {tuple(bias.shape)}, not {(seeds, width)}")
    if not has_kernels(weight):
        out = x @ weight if isinstance(x, Tensor) else autograd.PlainSparseProduct.apply(x, weight)
        out = out if adjacency is None else linear(adjacency, out)
        out = out if bias is None else out + bias[:, None]
        return out.relu() if relu else out
    if width % LANES:
        bias = None if bias is None else _padded(bias)
        return linear(x, _padded(weight), bias, relu, adjacency)[..., :width]
    if isinstance(x, Tensor) and x.requires_grad:
        if inner % LANES:  # the gradient of x is a product of that width
            x, weight = _padded(x), _padded(weight.mT).mT
        if len(shape) == 2:
            x = x.expand(seeds, -1, -1)
    return autograd.Layer.apply(x, weight, bias, relu, adjacency)


def readout(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """One logit a row: `[seeds, rows, width]`, `[seeds, width]`, `[seeds]` → `[seeds, rows]`."""
    if x.ndim != 3 or weight.shape != x.shape[::2] or bias.shape != x.shape[:1]:
        raise ValueError(f"cannot read out {x.shape} with {weight.shape} and {bias.shape}")
    if not has_kernels(weight):
        return (x * weight[:, None]).sum(-1) + bias[:, None]
    if weight.shape[1] % LANES:
        x, weight = _padded(x), _padded(weight)
    return autograd.Readout.apply(x, weight, bias)


def has_kernels(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32


def _padded(tensor: Tensor) -> Tensor:
    return pad(tensor, (0, -tensor.shape[-1] % LANES))
