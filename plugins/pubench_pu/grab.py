"""Yoo et al., "Accurate Graph-Based PU Learning without Class Prior", ICDM 2021: Algorithm 1."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from pubench import Cost, Graph, Prediction, PUProblem, Round, nn

if TYPE_CHECKING:
    from torch import Tensor

USUAL_ROUNDS = 6


class Grab(nn.GCNMethod):
    """Alternates belief propagation with training a GCN on the beliefs; needs no prior."""

    title: ClassVar = "GRAB"
    capturable: ClassVar = True
    quick: ClassVar = {**nn.GCNMethod.quick, "max_rounds": 2}

    epsilon: Annotated[float, Field(gt=0, lt=1)] = 0.9
    """The homophily of the Markov network (Eq. 5)."""
    max_rounds: NonNegativeInt = 10
    """Rounds after the first, which takes all unlabeled nodes as negative."""
    potentials: Literal["code", "text"] = "code"
    """The authors' code gives 1 − π̂ to nodes last called positive; their text gives π̂ to all."""

    def rounds(self, problem: PUProblem) -> nn.Rounds:
        from pubench_pu.belief import propagate_beliefs

        labeled = problem.labeled_mask
        prior, called = 0.0, np.zeros_like(labeled)
        best, best_loss, trace = Round(labeled), np.inf, []
        for _ in range(1 + self.max_rounds):
            potentials = np.where(called & (self.potentials == "code"), 1 - prior, prior)
            potentials[labeled] = 1
            beliefs = propagate_beliefs(problem.edge_index, potentials, self.epsilon)  # Alg. 2
            trained = yield beliefs  # Eq. 11
            called = trained.probabilities > 0.5
            prior = float(called[~labeled].mean())  # Eq. 12
            trace.append(Round(trained.probabilities, trained.loss, prior))
            if trained.loss > best_loss:
                break
            best, best_loss = trace[-1], trained.loss
        return Prediction(best.probabilities, prior=best.prior, trace=trace)

    def estimate_cost(self, graph: Graph) -> Cost:
        one = super().estimate_cost(graph)
        return Cost(one.seconds * min(1 + self.max_rounds, USUAL_ROUNDS), one.memory)

    def loss(self, logits: Tensor, batch: nn.Batch) -> Tensor:
        believed = batch.unlabeled * batch.targets
        return nn.risk(logits, batch.labeled + believed, batch.unlabeled - believed)  # Eq. 10
