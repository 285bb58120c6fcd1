"""The graph convolutional network (Kipf and Welling, ICLR 2017), for many seeds at once."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import ParameterList

from pubench.core.features import Scaling, scale_features
from pubench.core.graph import Graph
from pubench.nn.ensemble import Ensemble
from pubench.nn.operators import Layer, SparseMatrix, linear, readout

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
    """A graph's constant operators on a device, built once for all seeds and rounds."""

    def __init__(self, graph: Graph, scaling: Scaling = "auto", device: str = "cpu") -> None:
        self.graph, self.device = graph, device
        self.adjacency = SparseMatrix(normalized_adjacency(graph.adjacency()), symmetric=True)
        self._scaled = scale_features(graph.features, scaling)

    @cached_property
    def x(self) -> Tensor | SparseMatrix:
        """The scaled features, as `linear` takes them."""
        if isinstance(self._scaled, np.ndarray):
            return torch.tensor(self._scaled, device=self.device)
        return SparseMatrix(self._scaled)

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


class GCN(Ensemble):
    """Graph convolutions with bias and ReLU, then a linear layer to one logit a node."""

    def __init__(
        self, inputs: GraphInputs, seeds: Sequence[int], hidden: int = 16, layers: int = 2
    ) -> None:
        super().__init__(seeds, inputs.device)
        self.inputs = inputs
        widths = [inputs.graph.num_features] + [hidden] * (layers - 1)
        self.weights = ParameterList(self.glorot(width, hidden) for width in widths)
        self.biases = ParameterList(self.zeros(hidden) for _ in widths)
        self.out_weight = self.uniform(hidden**-0.5, hidden)  # as torch.nn.Linear draws them
        self.out_bias = self.uniform(hidden**-0.5)

    def forward(self) -> Tensor:
        (x, adjacency), layers = self.inputs.factors, []
        for weight, bias in zip(self.weights, self.biases, strict=True):
            layers.append(Layer(weight, bias, True, adjacency))
            adjacency = self.inputs.adjacency
        return readout(x, self.out_weight, self.out_bias, layers)
