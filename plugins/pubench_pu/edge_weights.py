"""GPL's inner problem: edge weights under which label propagation keeps each node's label."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from pubench import PUProblem, nn

HOPS, STAY = 2, 0.5  # K, and α: the share of its label that a node keeps at each hop
LR = 0.1


def edge_pairs(problem: PUProblem) -> nn.Pairs:
    """Each edge once, ready to be given a weight."""
    ends = problem.edge_index[:, problem.edge_index[0] < problem.edge_index[1]]
    return nn.Pairs(ends, problem.graph.num_nodes, problem.device)


def learn_edge_weights(problem: PUProblem, positive: np.ndarray, steps: int) -> sparse.csr_array:
    """Symmetric weights from 0 to 2, after `steps` of Adam from 1."""
    model = Propagation(edge_pairs(problem), positive, problem.device)
    nn.fit(model, lambda kept: -kept.log().sum(1), epochs=steps + 1, lr=LR, keep_last=True)
    weights = model.edge_weights().numpy(force=True).ravel()
    upper = sparse.csr_array(
        (weights, tuple(model.pairs.ends.numpy(force=True))), shape=(len(positive),) * 2
    )
    return upper + upper.T


class Propagation(nn.Ensemble):
    """Calling it gives the share of each node's propagated label that is still its own."""

    def __init__(self, pairs: nn.Pairs, positive: np.ndarray, device: str) -> None:
        super().__init__([0], device)
        self.pairs, self.edge_logits = pairs, self.zeros(1, pairs.count)
        self.labels = torch.tensor(np.stack([positive, ~positive], 1), device=device).float()

    def edge_weights(self) -> Tensor:
        return 2 * self.edge_logits.sigmoid()

    def forward(self) -> Tensor:
        weights, spread = self.edge_weights(), self.labels[None, None]
        for _ in range(HOPS):
            spread = STAY * spread + (1 - STAY) * self.pairs.convolve(weights, spread)
        return (spread[0] * self.labels).sum(-1) / spread[0].sum(-1)
