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
    x: Tensor | SparseMatrix, weight: Tensor, bias: Tensor | None = None, relu: bool = False
) -> Tensor:
    """`x @ weight + bias` for each seed, then a ReLU if asked: `[seeds, rows, width]`.

    `weight` is `[seeds, inner, width]` and `bias` is `[seeds, width]`. `x` is
    `[seeds, rows, inner]` or, if all seeds share it, `[rows, inner]` or a `SparseMatrix`. So
    `linear(adjacency, h)` passes messages.
    """
    seeds, inner, width = weight.shape
    shared = len(x.shape) == 2
    if x.shape[-1] != inner or not (shared or (len(x.shape) == 3 and x.shape[0] == seeds)):
        raise ValueError(f"cannot multiply {tuple(x.shape)} by {tuple(weight.shape)}")
    if bias is not None and bias.shape != (seeds, width):
        raise ValueError(f"the bias has shape {tuple(bias.shape)}, not {(seeds, width)}")
    if not has_kernels(weight):
        sparse_x = isinstance(x, SparseMatrix)
        out = autograd.PlainSparseProduct.apply(x, weight) if sparse_x else x @ weight
        out = out if bias is None else out + bias[:, None]
        return out.relu() if relu else out
    if width % LANES:
        bias = None if bias is None else _padded(bias)
        return linear(x, _padded(weight), bias, relu)[..., :width]
    if isinstance(x, SparseMatrix):
        return autograd.SparseProduct.apply(x, weight, bias, relu)
    if x.requires_grad and inner % LANES:  # the gradient of x is a product of that width
        x, weight = _padded(x), _padded(weight.mT).mT
    if shared:
        x = x.expand(seeds if x.requires_grad else 1, -1, -1)
    return autograd.DenseProduct.apply(x, weight, bias, relu)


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
