"""Yang et al., "PU Node Classification with Structure-aware Graph Learning", CIKM 2023."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pubench import Prediction, PUProblem, Scaling, nn
from pubench_pu.cuts import cut_at_prior
from pubench_pu.scaling import with_raw_words

if TYPE_CHECKING:
    from torch import Tensor


class PUGNN(nn.GCNMethod):
    """Expects more positives near the known ones than far away, and embeds neighbours alike."""

    title: ClassVar = "PU-GNN"
    uses_prior: ClassVar = True
    uses_embeddings: ClassVar = True
    capturable: ClassVar = True
    grid: ClassVar = {
        "odds_ratio": (3.5, 20.0),
        "structure": (0.01, 0.1),
        "weight_decay": (5e-4, 5e-3),
    }

    epochs: PositiveInt = 100
    lr: PositiveFloat = 1e-2
    weight_decay: NonNegativeFloat = 5e-4
    scaling: Scaling = "auto"
    """Here `auto` leaves a bag of words as it is."""
    hops: PositiveInt = 3
    """δ: a node within so many hops of a known positive is near."""
    odds_ratio: PositiveFloat = 3.5
    """Of being positive, near against far: 3.5 is the paper's 0.6 against 0.3, at any prior."""
    structure: NonNegativeFloat = 0.01
    """α: the weight of the structural regulariser."""

    def fit_many(self, problems: Sequence[PUProblem]) -> list[Prediction]:
        scaling = with_raw_words(self.scaling, problems[0].graph)
        return nn.GCNMethod.fit_many(self.model_copy(update={"scaling": scaling}), problems)

    def prepare(self, problem: PUProblem) -> dict[str, np.ndarray]:
        from scipy import optimize, special

        links, reached = problem.graph.adjacency(), problem.labeled_mask
        for _ in range(self.hops):
            reached = reached | (links @ reached > 0)
        groups = np.stack([reached & ~problem.labeled_mask, ~reached])  # near, far
        sizes, log_odds = groups.sum(axis=1), np.log([self.odds_ratio, 1])
        positives = np.clip(problem.prior or 0, 1e-6, 1 - 1e-6) * sizes.sum()
        shift = optimize.brentq(lambda b: sizes @ special.expit(log_odds + b) - positives, -99, 99)
        means = groups / sizes.clip(min=1)[:, None]
        return {"means": means, "priors": special.expit(log_odds + shift)}

    def rounds(self, problem: PUProblem) -> nn.Rounds:
        scores = (yield problem.labeled_mask).probabilities
        return Prediction(scores, cut_at_prior(scores, problem))  # the loss fixes only their means

    def loss(self, logits: Tensor, batch: nn.Batch) -> Tensor:
        means, priors = batch.arrays["means"], batch.arrays["priors"]
        loss = 2 * priors.sum(1) * nn.risk(logits, positive=batch.labeled)
        for group in range(2):
            loss = loss + (nn.risk(logits, negative=means[:, group]) - priors[:, group]).abs()
        return loss + self.structure * _structural_loss(batch)


def _structural_loss(batch: nn.Batch) -> Tensor:
    """The mean of (1 − σ(zᵢ·zⱼ))² on edges and of σ(zᵢ·zⱼ)² on any pairs, from one each a node."""
    z, nodes = batch.outputs["embeddings"], batch.graph.num_nodes
    edges = batch.edge_index[:, _draw(batch, batch.edge_index.shape[1], nodes)].transpose(0, 1)
    apart = _squared_sigmoids(-nn.pair_products(z, edges))
    together = _squared_sigmoids(nn.pair_products(z, _draw(batch, nodes, 2, nodes)))
    return (apart + together) / nodes


def _draw(batch: nn.Batch, limit: int, *shape: int) -> Tensor:
    """`[seeds, *shape]` whole numbers below `limit`."""
    return (batch.model.rand(*shape).double() * limit).long()


def _squared_sigmoids(x: Tensor) -> Tensor:
    # Built from exp, whose rounding does not depend on a seed's place in the batch.
    return (1 + (-x).clamp(max=30).exp()).square().reciprocal().double().sum(-1).to(x.dtype)
