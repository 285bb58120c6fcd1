"""ARGVA's variational graph autoencoder, with its discriminator."""

import numpy as np
import torch
from torch import Tensor

from pubench import Graph, Scaling, nn
from pubench_pu.perceptron import Perceptron

ENCODER_WIDTH = 32
DISCRIMINATOR_WIDTHS = (64, 32)
MAX_LOG_DEVIATION = 10


def embed_graph(
    graph: Graph, seed: int, device: str, hidden: int, epochs: int, lr: float, scaling: Scaling
) -> np.ndarray:
    """The mean of each node's code: `[nodes, hidden]`."""
    model = Autoencoder(nn.GraphInputs(graph, scaling, device), seed, hidden)

    def loss(code: tuple[Tensor, Tensor]) -> Tensor:
        return torch.stack(list(model.losses(*code).values())).sum(0)

    mean, _ = nn.fit(model, loss, epochs=epochs, lr=lr, keep_last=True, capture=True).output
    return mean[0].numpy(force=True)


class Autoencoder(nn.Ensemble):
    """The network of one seed. Calling it encodes the nodes."""

    def __init__(self, inputs: nn.GraphInputs, seed: int, hidden: int) -> None:
        super().__init__([seed], inputs.device)
        self.inputs, nodes = inputs, inputs.graph.num_nodes
        self.first = self.glorot(inputs.graph.num_features, ENCODER_WIDTH)
        self.to_mean = self.glorot(ENCODER_WIDTH, hidden)
        self.to_log_deviation = self.glorot(ENCODER_WIDTH, hidden)
        self.discriminator = Perceptron([hidden, *DISCRIMINATOR_WIDTHS], self)
        # The target is A + I. Each edge is scored once, and weighs as much as its two entries.
        source, target = edges = inputs.graph.edge_index
        links = np.hstack([edges[:, source < target], np.tile(np.arange(nodes), (2, 1))])
        self.links = torch.tensor(links, device=self.device)
        self.link_weights = (1 + (self.links[0] != self.links[1])) / (len(source) + nodes)

    def forward(self) -> tuple[Tensor, Tensor]:
        """The mean and the log-deviation of each node's code."""
        h = nn.linear(self.inputs.adjacency, self.inputs.convolve(self.first, relu=True))
        log_deviation = nn.linear(h, self.to_log_deviation).clamp(max=MAX_LOG_DEVIATION)
        return nn.linear(h, self.to_mean), log_deviation

    def losses(self, mean: Tensor, log_deviation: Tensor) -> dict[str, Tensor]:
        """The terms, each `[1]`. Their sum moves each player along its own gradient only."""
        _, nodes, hidden = mean.shape
        deviation = log_deviation.exp()
        (z,) = mean + deviation * self.randn(nodes, hidden)
        (from_prior,) = self.randn(nodes, hidden)
        random_pairs = torch.randint_like(self.links, nodes, generator=self.generators[0])
        divergence = (mean.square() + deviation.square() - 1) / 2 - log_deviation
        linked, random = (nn.pair_products(z[None], ends)[0] for ends in (self.links, random_pairs))
        return {
            "reconstruction": _cross_entropy(linked, positive=self.link_weights)
            + _cross_entropy(random, negative=1 / len(random)),
            "kl": divergence.sum((1, 2)) / nodes**2,
            "adversarial": _cross_entropy(self.discriminator(z, frozen=True), positive=1 / nodes),
            "discriminator": _cross_entropy(self.discriminator(from_prior), positive=1 / nodes)
            + _cross_entropy(self.discriminator(z.detach()), negative=1 / nodes),
        }


def _cross_entropy(logits: Tensor, positive: Tensor | float = 0, negative: float = 0) -> Tensor:
    return nn.risk(logits[None], positive, negative, "logistic")
