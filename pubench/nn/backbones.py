"""The networks that a `GCNMethod` can train, each for many seeds at once."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import ParameterList

from pubench.nn.ensemble import Ensemble
from pubench.nn.graph_inputs import GraphInputs
from pubench.nn.operators import Layer, linear, readout
from pubench.nn.sparse_matrix import SparseMatrix


class Backbone(Ensemble):
    """Layers with ReLU and dropout that embed each node, then a linear layer to one logit.

    A subclass draws its weights in `build`, and applies them in `layer`.
    """

    supports_edge_weight: ClassVar[bool] = True
    """Whether the weights of the edges reach the layers. PyG's models have the same flag."""

    def __init__(
        self,
        inputs: GraphInputs,
        seeds: Sequence[int],
        hidden: int = 16,
        layers: int = 2,
        dropout: float = 0.0,
    ) -> None:
        super().__init__(seeds, inputs.device)
        self.inputs, self.depth, self.dropout_rate = inputs, layers, dropout
        self.gives_embeddings = False
        self.build([inputs.graph.num_features] + [hidden] * (layers - 1), hidden)
        self.out_weight = self.uniform(hidden**-0.5, hidden)  # as torch.nn.Linear draws them
        self.out_bias = self.uniform(hidden**-0.5)

    def build(self, widths: list[int], hidden: int) -> None:
        """Draw a weight and a bias for each layer, given the width of each one's input."""
        self.weights = ParameterList(self.glorot(width, hidden) for width in widths)
        self.biases = ParameterList(self.zeros(hidden) for _ in widths)

    def layer(self, number: int, h: Tensor | SparseMatrix) -> Tensor:
        """`[seeds, nodes, hidden]`, after the ReLU. Layer 0 gets `inputs.x`."""
        raise NotImplementedError(f"{type(self).__name__} must define layer")

    def embed(self) -> Tensor:
        """The last layer's output: `[seeds, nodes, hidden]`."""
        h: Any = self.inputs.x
        for number in range(self.depth):
            h = self.dropout(self.layer(number, h), self.dropout_rate)
        return h

    def forward(self) -> Any:
        embeddings = self.embed()
        logits = readout(embeddings, self.out_weight, self.out_bias)
        return {"logits": logits, "embeddings": embeddings} if self.gives_embeddings else logits


class GCN(Backbone):
    """Graph convolutions (Kipf and Welling, ICLR 2017)."""

    capturable: ClassVar = True

    def layer(self, number: int, h: Tensor | SparseMatrix) -> Tensor:
        h, adjacency = (h, self.inputs.adjacency) if number else self.inputs.factors
        return linear(h, self.weights[number], self.biases[number], True, adjacency)

    def forward(self) -> Any:
        is_plain = type(self).layer is GCN.layer and type(self).embed is GCN.embed
        if self.dropout_rate or self.gives_embeddings or not is_plain:
            return super().forward()
        # The same numbers in one step of autograd, which is much quicker on small graphs.
        return readout(self.inputs.factors[0], self.out_weight, self.out_bias, self._layers)

    @cached_property
    def _layers(self) -> list[Layer]:
        adjacencies = [self.inputs.factors[1]] + [self.inputs.adjacency] * (self.depth - 1)
        parts = zip(self.weights, self.biases, adjacencies, strict=True)
        return [Layer(weight, bias, True, adjacency) for weight, bias, adjacency in parts]


class SAGE(Backbone):
    """GraphSAGE with the mean of the neighbours (Hamilton et al., NeurIPS 2017)."""

    capturable: ClassVar = True

    def build(self, widths: list[int], hidden: int) -> None:
        super().build(widths, hidden)
        self.own_weights = ParameterList(self.glorot(width, hidden) for width in widths)

    def layer(self, number: int, h: Tensor | SparseMatrix) -> Tensor:
        neighbors = linear(h, self.weights[number], adjacency=self.inputs.neighbor_mean)
        return (neighbors + linear(h, self.own_weights[number], self.biases[number])).relu_()


class GAT(Backbone):
    """Graph attention with one head (Veličković et al., ICLR 2018)."""

    capturable: ClassVar = True
    supports_edge_weight: ClassVar = False

    def build(self, widths: list[int], hidden: int) -> None:
        super().build(widths, hidden)
        self.scorers = ParameterList(self.glorot(hidden, 2) for _ in widths)

    def layer(self, number: int, h: Tensor | SparseMatrix) -> Tensor:
        values = linear(h, self.weights[number])
        as_receiver, as_sender = linear(values, self.scorers[number]).unbind(-1)
        attended = self.inputs.neighborhoods.attend(as_receiver, as_sender, values).squeeze(2)
        return (attended + self.biases[number][:, None]).relu_()


class MLP(Backbone):
    """A multilayer perceptron, which sees no edges."""

    capturable: ClassVar = True
    supports_edge_weight: ClassVar = False

    def layer(self, number: int, h: Tensor | SparseMatrix) -> Tensor:
        return linear(h, self.weights[number], self.biases[number], relu=True)


class PyGBackbone(Backbone):
    """A model that is built and called like PyG's `GIN`, as a backbone for one seed."""

    def __init__(
        self,
        factory: Callable[..., torch.nn.Module],
        inputs: GraphInputs,
        seeds: Sequence[int],
        hidden: int,
        layers: int,
        dropout: float,
    ) -> None:
        super().__init__(inputs, seeds, hidden, layers, dropout)
        (seed,) = seeds
        torch.manual_seed(seed)  # the model draws its weights and noise from the global generators
        self.module = factory(
            in_channels=inputs.graph.num_features,
            hidden_channels=hidden,
            num_layers=layers,
            dropout=dropout,
        ).to(self.device)
        edges = inputs.edges.tocoo()
        self.edges = {"edge_index": torch.tensor(np.stack(edges.coords)).long().to(self.device)}
        if getattr(factory, "supports_edge_weight", False):
            self.edges["edge_weight"] = torch.tensor(edges.data, device=self.device)

    def build(self, widths: list[int], hidden: int) -> None:
        """The model has weights of its own."""

    def embed(self) -> Tensor:
        h = self.module(self.inputs.dense_x, **self.edges)
        return self.dropout(h[None].relu(), self.dropout_rate)


def is_ensemble(backbone: Any) -> bool:
    return isinstance(backbone, type) and issubclass(backbone, Ensemble)
