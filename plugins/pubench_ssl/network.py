"""The network of PSSL. Equation numbers are those of Vargas Vieyra et al. (2019)."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import ParameterList

from pubench import nn
from pubench_ssl.bernoulli import concrete, probability
from pubench_ssl.classifier import Classifier, Layers
from pubench_ssl.points import Points
from pubench_ssl.prior import Prior


class Latent(NamedTuple):
    """How the graph is encoded and sampled."""

    width: int
    samples: int
    temperature: float


class Network(Classifier):
    """An encoder q_φ that gives each candidate edge a probability, and a GCN decoder p_θ."""

    def __init__(
        self,
        prior: Prior,
        latent: Latent,
        points: Points,
        layers: Layers,
        seeds: Sequence[int],
        device: str,
    ) -> None:
        super().__init__(points, layers, seeds, device)
        self.prior, self.latent = prior, latent
        self.pairs = nn.Pairs(prior.pairs, points.count, device)
        self.prior_logits = torch.tensor(logit(prior.probabilities), device=device).float()
        self.mean_degree = max(1, 2 * self.pairs.count / points.count)
        width = latent.width
        self.node1, self.node1_bias = self.glorot(points.x.shape[1], width), self.zeros(width)
        self.node2, self.node2_bias = self.glorot(2 * width, width), self.zeros(width)
        self.edge1, self.edge2 = (
            ParameterList([self.glorot(width, width), self.glorot(width, width), self.zeros(width)])
            for _ in range(2)
        )
        self.edge_out = self.uniform(0.1 / width, width)  # small, so that q starts at the prior

    def forward(self) -> tuple[Tensor, Tensor]:
        """The class logits on each graph, and the logits of the edges.

        Training draws r graphs. Evaluation uses one, weighted by the edge probabilities.
        """
        edge_logits = self.encode()
        if self.training:
            noise = self.rand(self.latent.samples, self.pairs.count)
            graphs = concrete(edge_logits, noise, self.latent.temperature)
        else:
            graphs = probability(edge_logits)[:, None]
        return self.classify(partial(self.pairs.convolve, graphs)), edge_logits

    def encode(self) -> Tensor:
        """`[seeds, candidates]`. Each MLP's output layer is folded into the layer that follows."""
        h = nn.linear(self.x, self.node1, self.node1_bias, relu=True)  # Eq. 2
        received = self.pairs.messages(*_halves(h, *self.edge1)) / self.mean_degree  # Eq. 3
        h = nn.linear(torch.cat([h, received], -1), self.node2, self.node2_bias, relu=True)  # Eq. 4
        shift = self.pairs.scores(*_halves(h, *self.edge2), self.edge_out)  # Eq. 5
        return self.prior_logits + shift


def _halves(h: Tensor, own: Tensor, other: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    """The two terms of a linear layer on [hᵢ, hⱼ]."""
    return nn.linear(h, own, bias), nn.linear(h, other)
