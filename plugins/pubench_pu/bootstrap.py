"""BLP's network and its three losses, for one seed."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import BatchNorm1d, ModuleList, ParameterList
from torch.nn.functional import leaky_relu

from pubench import PUProblem, Scaling, nn
from pubench_pu.edge_weights import edge_pairs
from pubench_pu.perceptron import Perceptron

VIEWS = (0.2, 0.2), (0.3, 0.1)  # the shares of the edges and of the features that each drops
LEAK = 0.25


class Bootstrap(nn.Ensemble):
    """Calling it embeds the nodes: in two noisy views for training, else once and whole."""

    soft_labels: Tensor

    def __init__(
        self, problem: PUProblem, scaling: Scaling, hidden: int, outliers: float, label_step: float
    ) -> None:
        super().__init__([problem.seed], problem.device)
        graph, narrow = problem.graph, hidden // 2
        self.x, self.pairs = nn.GraphInputs(graph, scaling, self.device).x, edge_pairs(problem)
        self.encoder = ParameterList(
            [self.glorot(graph.num_features, hidden), self.glorot(hidden, narrow)]
        )
        self.norms = ModuleList(
            BatchNorm1d(width, track_running_stats=False, device=self.device)
            for width in (hidden, narrow)
        )
        self.predictor = ParameterList(
            self.uniform(inputs**-0.5, *shape)
            for inputs, outputs in ((narrow, hidden), (hidden, narrow))
            for shape in ((inputs, outputs), (outputs,))
        )
        self.classifier = Perceptron([narrow, hidden, narrow], self)

        # The classifier learns from the known positives, and as many unlabeled nodes.
        known, others = np.flatnonzero(problem.labeled_mask), np.flatnonzero(~problem.labeled_mask)
        rows = np.append(
            known, np.random.default_rng(problem.seed).permutation(others)[: len(known)]
        )
        self.rows, self.known = torch.tensor(rows, device=self.device), len(known)
        self.outliers, self.label_step = int(outliers * len(known)), label_step
        self.register_buffer("soft_labels", torch.full((1, len(rows)), 0.5, device=self.device))

    def forward(self) -> tuple[Tensor, ...]:
        return tuple(self.embed(*drops) for drops in (VIEWS if self.training else [(0, 0)]))

    def embed(self, edge_drop: float, feature_drop: float) -> Tensor:
        """`[1, nodes, hidden / 2]`, from two graph convolutions."""
        edges = (self.rand(1, self.pairs.count) >= edge_drop).float()
        first, second = self.encoder
        first = first * (self.rand(self.x.shape[1], 1) >= feature_drop)
        h: Any = self.x
        for weight, norm in zip((first, second), self.norms, strict=True):
            h = self.pairs.convolve(edges, nn.linear(h, weight)[None])
            h = leaky_relu(norm(h.flatten(0, 2)), LEAK)[None]
        return h

    def losses(self, view: Tensor, other: Tensor, classifier_votes: Tensor) -> Tensor:
        """The bootstrap, prototype and label losses of one view. It also moves the soft labels."""
        inner_weight, inner_bias, weight, bias = self.predictor
        predicted = nn.linear(nn.linear(view, inner_weight, inner_bias, relu=True), weight, bias)
        # No target encoder: the authors' takes 99.5% of the trained one's weights at every step.
        agreement = (_unit(predicted) * _unit(other.detach())).sum(-1)
        sample = predicted[0, self.rows]
        closeness = _unit(sample) @ _unit(sample[: self.known].mean(0))
        logits = self.classifier(view.detach()[0, self.rows])[None]
        with torch.no_grad():
            boundary = closeness[: self.known].sort().values[self.outliers]
            self._vote(closeness >= boundary, self.label_step)
            self._vote(logits > 0, self.label_step * classifier_votes)
            self.soft_labels[:, : self.known].fill_(1)
        # Balanced, since the sample is mostly positive and could hold every call at positive.
        yes, no = (mass / (2 * mass.sum() + 1) for mass in (self.soft_labels, 1 - self.soft_labels))
        (labels,) = nn.risk(logits, yes, no, "logistic")
        return torch.stack(
            [2 - 2 * agreement.mean(), 2 - 2 * closeness[: self.known].mean(), labels]
        )

    def _vote(self, positive: Tensor, step: Tensor | float) -> None:
        self.soft_labels.add_(step * positive).div_(1 + step)


def _unit(x: Tensor) -> Tensor:
    return x * (x.square().sum(-1, keepdim=True) + 1e-12).rsqrt()
