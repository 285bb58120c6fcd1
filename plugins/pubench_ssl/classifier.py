"""The classifier and loss of every network here, so that they differ only in their graph."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from pubench import nn
from pubench_ssl.points import Points


class Layers(NamedTuple):
    hidden: int
    classes: int
    dropout: float


class Classifier(nn.Ensemble):
    """The two-layer GCN of Kipf and Welling (ICLR 2017), on whichever graphs a subclass gives."""

    def __init__(self, points: Points, layers: Layers, seeds: Sequence[int], device: str) -> None:
        super().__init__(seeds, device)
        x, (hidden, classes, self.dropout_rate) = points.x, layers
        self.x = torch.tensor(x, device=device) if isinstance(x, np.ndarray) else nn.SparseMatrix(x)
        self.first, self.first_bias = self.glorot(x.shape[1], hidden), self.zeros(hidden)
        self.second, self.second_bias = self.glorot(hidden, classes), self.zeros(classes)

    def classify(self, convolve: Callable[[Tensor], Tensor]) -> Tensor:
        """Logits: `[seeds, graphs, nodes, classes]`.

        `convolve` applies each graph's Â to `[seeds, 1 or graphs, nodes, width]`. The graphs share
        the product with the features and the dropout mask.
        """
        h = nn.linear(self.x, self.first, self.first_bias)
        kept = self.dropout(torch.ones_like(h), self.dropout_rate)
        h = convolve(h[:, None]).relu() * kept[:, None]
        out = nn.linear(h.flatten(1, 2), self.second, self.second_bias)
        return convolve(out.unflatten(1, h.shape[1:3]))


class FixedGraphClassifier(Classifier):
    def __init__(
        self,
        adjacency: sparse.csr_array,
        points: Points,
        layers: Layers,
        seeds: Sequence[int],
        device: str,
    ) -> None:
        super().__init__(points, layers, seeds, device)
        self.adjacency = nn.SparseMatrix(nn.normalized_adjacency(adjacency))

    def forward(self) -> Tensor:
        return self.classify(lambda h: nn.linear(self.adjacency, h.squeeze(1))[:, None])


class CrossEntropy:
    """Eq. 6 for each seed: the cross-entropy of the graphs' mean prediction on masked points."""

    def __init__(self, y: Sequence[np.ndarray], masks: Sequence[np.ndarray], device: str) -> None:
        mask = torch.tensor(np.stack(masks), device=device)
        self.seeds, self.nodes = mask.nonzero().T
        self.classes = torch.tensor(np.stack(y), device=device)[mask, None]
        self.counts = mask.sum(1)

    def __call__(self, logits: Tensor) -> Tensor:
        terms = mean_log_probabilities(logits[self.seeds, :, self.nodes]).gather(1, self.classes)
        return -terms.new_zeros(len(logits)).index_add(0, self.seeds, terms[:, 0]) / self.counts


def mean_log_probabilities(logits: Tensor) -> Tensor:
    """The logarithm of ŷ, the mean of the predictions along axis 1."""
    return logits.log_softmax(-1).logsumexp(1) - math.log(logits.shape[1])


def probabilities(logits: Tensor) -> np.ndarray:
    """ŷ as `[seeds, nodes, classes]`; float64, so that confident points keep their order."""
    return logits.double().softmax(-1).mean(1).numpy(force=True)
