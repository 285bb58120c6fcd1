"""The graph convolutional network (Kipf and Welling, ICLR 2017), for many seeds at once."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import ParameterList

from pubench.data.features import Scaling, scale_features
from pubench.data.graph import Graph
from pubench.nn.ensemble import Ensemble
from pubench.nn.operators import SparseMatrix, linear, readout


def normalized_adjacency(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Â = D^-½ (A + I) D^-½."""
    looped = adjacency + sparse.eye_array(adjacency.shape[0], dtype=np.float32)
    scale = sparse.diags_array(looped.sum(axis=1) ** -0.5)
    return sparse.csr_array(scale @ looped @ scale)


class GraphInputs:
    """A graph's constant operators on a device, built once for all seeds and rounds."""

    def __init__(self, graph: Graph, scaling: Scaling = "auto", device: str = "cpu") -> None:
        self.graph, self.device = graph, device
        self.adjacency = SparseMatrix(normalized_adjacency(graph.adjacency()))
        self._scaled = scale_features(graph.features, scaling)

    @cached_property
    def x(self) -> Tensor | SparseMatrix:
        """The scaled features, as `linear` takes them."""
        if isinstance(self._scaled, np.ndarray):
            return torch.tensor(self._scaled, device=self.device)
        return SparseMatrix(self._scaled)

    def convolve(self, weight: Tensor, bias: Tensor | None = None, relu: bool = False) -> Tensor:
        """A first layer, `Â X weight + bias`, in the cheaper order."""
        if isinstance(self._scaled, np.ndarray):
            return linear(self._propagated, weight, bias, relu)
        return linear(self.x, weight, bias, relu, self.adjacency)

    @cached_property
    def _propagated(self) -> Tensor:
        return torch.tensor(self.adjacency.matrix @ self._scaled, device=self.device)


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
        self._layers = list(zip(self.weights, self.biases, strict=True))  # quicker to walk

    def forward(self) -> Tensor:
        h = self.inputs.convolve(*self._layers[0], relu=True)
        for weight, bias in self._layers[1:]:
            h = linear(h, weight, bias, relu=True, adjacency=self.inputs.adjacency)
        return readout(h, self.out_weight, self.out_bias)
