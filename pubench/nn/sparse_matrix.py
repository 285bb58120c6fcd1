"""A constant sparse matrix, in the forms that the kernels and plain torch multiply by."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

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
