"""Wu et al., "Unraveling the Impact of Heterophilic Structures on Graph PU Learning", ICML 2024."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from pubench import Cost, Graph, Prediction, PUProblem, Round, nn
from pubench_pu.best_bin import best_bin_estimate

if TYPE_CHECKING:
    from torch import Tensor


class GPL(nn.GCNMethod):
    """Weakens the edges between the classes, and trains on its own top calls; needs no prior."""

    title: ClassVar = "GPL"
    capturable: ClassVar = True
    grid: ClassVar = {"edge_steps": (0, 10), "epochs": (50, 100), "weight_decay": (0.0, 1e-3, 3e-3)}
    quick: ClassVar = {**nn.GCNMethod.quick, "max_rounds": 1, "edge_steps": 2}

    epochs: PositiveInt = 100
    lr: PositiveFloat = 1e-2
    weight_decay: NonNegativeFloat = 1e-3
    max_rounds: NonNegativeInt = 2
    """Rounds after the first, which takes all unlabeled nodes as negative."""
    edge_steps: NonNegativeInt = 10
    """Steps of Adam on the weights of the edges in each round; 0 keeps the graph as it is."""
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    """The share of P that is hidden until the last round, and serves to estimate the prior."""

    def estimate_cost(self, graph: Graph) -> Cost:
        a_round = super().estimate_cost(graph)
        return Cost(a_round.seconds * (1 + self.max_rounds), a_round.memory)

    def rounds(self, problem: PUProblem) -> nn.Rounds:
        from pubench_pu.edge_weights import learn_edge_weights

        labeled, shown = problem.labeled_mask, problem.labeled_mask.copy()
        known = np.random.default_rng(problem.seed).permutation(np.flatnonzero(labeled))
        hidden = known[: int(self.holdout * len(known))]
        shown[hidden] = False
        trained, prior, trace = (yield shown), None, []
        for number in range(1, self.max_rounds + 1):
            scores = trained.probabilities
            prior = best_bin_estimate(scores[hidden if len(hidden) else known], scores[~labeled])
            trace.append(Round(scores, trained.loss, prior))
            positive = scores > np.quantile(scores[~labeled], 1 - prior)
            positive |= labeled if number == self.max_rounds else shown
            edges = learn_edge_weights(problem, positive, self.edge_steps)
            if self.weighted and "weights" in problem.graph.attributes:
                edges = edges * problem.graph.adjacency(weighted=True)
            trained = yield nn.Training(positive, edges=edges)
        trace.append(Round(trained.probabilities, trained.loss, prior))
        return Prediction(trained.probabilities, prior=prior, trace=trace)

    def loss(self, logits: Tensor, batch: nn.Batch) -> Tensor:
        yes, no = batch.targets, 1 - batch.targets
        return nn.risk(logits, yes / yes.sum(1, True), no / no.sum(1, True), "logistic")
