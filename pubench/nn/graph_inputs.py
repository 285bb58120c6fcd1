"""A graph's features and adjacency, in the forms that the operators take."""

from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from pubench.core.arrays import dense
from pubench.core.features import Scaling, scale_features
from pubench.core.graph import Graph
from pubench.nn.attention import Neighborhoods
from pubench.nn.operators import linear
from pubench.nn.sparse_matrix import SparseMatrix

SPARSE_SHARE = 1 / 3  # an entry of a sparse product costs about three of a dense one
SAMPLE_ROWS = 1000


def normalized_adjacency(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Â = D^-½ (A + I) D^-½."""
    looped = adjacency + sparse.eye_array(adjacency.shape[0], dtype=np.float32)
    # Not a power, which NumPy rounds differently on each kind of processor.
    degrees = looped.sum(axis=1).astype(np.float64)
    scale = sparse.diags_array((1 / np.sqrt(degrees)).astype(looped.dtype))
    return sparse.csr_array(scale @ looped @ scale)


class GraphInputs:
    """A graph's constant operators on a device, built once for all seeds and rounds.

    `edges` is a symmetric matrix of non-negative weights, with an empty diagonal, to use in place
    of `graph.adjacency()`.
    """

    def __init__(
        self,
        graph: Graph,
        scaling: Scaling = "auto",
        device: str = "cpu",
        edges: sparse.csr_array | None = None,
    ) -> None:
        self.graph, self.device = graph, device
        self.edges = graph.adjacency() if edges is None else _checked(edges, graph.num_nodes)
        self._scaled = scale_features(graph.features, scaling, graph.columns)

    @cached_property
    def adjacency(self) -> SparseMatrix:
        """Â, as in a graph convolution."""
        return SparseMatrix(normalized_adjacency(self.edges), symmetric=True)

    @cached_property
    def neighbor_mean(self) -> SparseMatrix:
        """D⁻¹A: the mean over a node's neighbours, which is zero if it has none."""
        degrees = self.edges.sum(axis=1)
        return SparseMatrix(sparse.diags_array(1 / np.where(degrees, degrees, 1)) @ self.edges)

    @cached_property
    def neighborhoods(self) -> Neighborhoods:
        """Each node with its neighbours, for attention."""
        return Neighborhoods(self.edges, 1, self.device)

    @cached_property
    def dense_x(self) -> Tensor:
        """The scaled features, as other libraries take them."""
        return torch.tensor(dense(self._scaled), device=self.device)

    @cached_property
    def x(self) -> Tensor | SparseMatrix:
        """The scaled features, as `linear` takes them."""
        return self.dense_x if isinstance(self._scaled, np.ndarray) else SparseMatrix(self._scaled)

    def convolve(self, weight: Tensor, bias: Tensor | None = None, relu: bool = False) -> Tensor:
        """A first layer, `Â X weight + bias`, in the cheaper order."""
        x, adjacency = self.factors
        return linear(x, weight, bias, relu, adjacency)

    @cached_property
    def factors(self) -> tuple[Tensor | SparseMatrix, SparseMatrix | None]:
        """A constant `x` and `adjacency` for `linear`, whose product is ÂX."""
        if not isinstance(self._scaled, np.ndarray):
            return self.x, self.adjacency
        if self.device == "cpu" and (pair := _sparse_factors(self.adjacency.matrix, self._scaled)):
            return pair
        return torch.tensor(self.adjacency.matrix @ self._scaled, device=self.device), None


def _checked(edges: sparse.csr_array, nodes: int) -> sparse.csr_array:
    edges = sparse.csr_array(edges, dtype=np.float32)
    if edges.shape != (nodes, nodes):
        raise ValueError(f"the edges must have shape {(nodes, nodes)}, not {edges.shape}")
    if not (np.isfinite(edges.data) & (edges.data >= 0)).all():
        raise ValueError("the weights of the edges must be finite and not negative")
    if (abs(edges - edges.T) > 1e-4 * edges).nnz:
        raise ValueError("the edges must be symmetric: the same weight in both directions")
    return edges


def _sparse_factors(
    adjacency: sparse.csr_array, x: np.ndarray
) -> tuple[SparseMatrix, SparseMatrix] | None:
    """Counts and one-hot columns that were standardised are sparse but for a shift u.

    Then ÂX = Â[X − u, 1] · [I; u]. This gives the right factor and the left, if that is sparse.
    """
    sample = x[:: 1 + len(x) // SAMPLE_ROWS]
    usual = np.median(sample, axis=0)
    if np.mean(sample != usual) > SPARSE_SHARE:
        return None
    left = adjacency @ sparse.hstack([sparse.csr_array(x - usual), np.ones_like(x[:, :1])])
    if left.nnz > SPARSE_SHARE * x.size:
        return None
    right = sparse.vstack([sparse.eye_array(len(usual), dtype=x.dtype), usual[None]])
    return SparseMatrix(right), SparseMatrix(left.sorted_indices())
