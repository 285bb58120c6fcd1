"""The base of PU methods that train a network on the engine."""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from pubench import nn
from pubench.core.errors import UsageError
from pubench.core.features import Scaling
from pubench.core.graph import Graph
from pubench.core.method import Method, Prediction, Round
from pubench.tasks.pu import PUProblem

if TYPE_CHECKING:
    from torch import Tensor

Rounds = Generator[np.ndarray, Round, Prediction]


class GCNMethod(Method):
    """A PU method that needs only a `loss`, and may replace the `model` or the `rounds`."""

    grid: ClassVar = {"hidden": (16, 64), "layers": (2, 3)}
    quick: ClassVar = {"epochs": 30, "lr": 0.02}
    keep_last: ClassVar[bool] = False
    """Run every epoch and keep the last, for a loss whose values cannot be compared."""

    hidden: PositiveInt = 16
    layers: PositiveInt = 2
    epochs: PositiveInt = 1000
    lr: PositiveFloat = 1e-3
    patience: NonNegativeInt = 5
    """Epochs without a lower training loss before a seed stops; 0 never stops early."""
    weight_decay: NonNegativeFloat = 0.0
    scaling: Scaling = "auto"

    def loss(self, logits: Tensor, batch: nn.Batch) -> Tensor:
        """One value a seed, from `[seeds, nodes]` logits."""
        raise NotImplementedError(f"{type(self).__name__} must define loss")

    def model(self, inputs: nn.GraphInputs, seeds: Sequence[int]) -> nn.Ensemble:
        """A freshly initialised network for each seed, giving `[seeds, nodes]` logits."""
        return nn.GCN(inputs, seeds, self.hidden, self.layers)

    def rounds(self, problem: PUProblem) -> Rounds:
        """The algorithm for one problem.

        Each `yield` of node labels, which the loss sees as `batch.targets`, trains a fresh network
        and answers with its probabilities and loss. The problems of a batch advance together.
        """
        trained = yield problem.labeled_mask
        return Prediction(trained.probabilities)

    def check(self, graph: Graph) -> None:
        if graph.num_edges == 0:
            raise UsageError("it needs a graph, and this dataset has no edges.")

    def warm_up(self) -> None:
        _load_kernels()

    def fit_many(self, problems: Sequence[PUProblem]) -> list[Prediction]:
        graph, device = problems[0].graph, problems[0].device
        inputs = nn.GraphInputs(graph, self.scaling, device)
        step_floats = self.hidden * (graph.num_nodes * (self.layers + 3) + 5 * graph.num_features)
        limit = nn.seeds_at_once(step_floats, device)
        algorithms = [self.rounds(problem) for problem in problems]
        answers: dict[int, Any] = dict.fromkeys(range(len(problems)))
        predictions: dict[int, Prediction] = {}
        number = 0
        while targets := _advance(algorithms, answers, predictions):
            answers = {}
            for group in np.array_split(list(targets), math.ceil(len(targets) / limit)):
                batch = nn.Batch([problems[i] for i in group], [targets[i] for i in group])
                answers.update(zip(group, self._train(inputs, batch, number), strict=True))
            number += 1
        return [predictions[i] for i in range(len(problems))]

    def _train(self, inputs: nn.GraphInputs, batch: nn.Batch, number: int) -> list[Round]:
        fit = nn.fit(
            self.model(inputs, [_round_seed(problem.seed, number) for problem in batch.problems]),
            lambda logits: self.loss(logits, batch),
            epochs=self.epochs,
            lr=self.lr,
            patience=self.patience,
            weight_decay=self.weight_decay,
            keep_last=self.keep_last,
        )
        # Float64, so that confident nodes keep their order instead of all rounding to 1.
        return [
            Round(logits.double().sigmoid().numpy(force=True), float(loss))
            for logits, loss in zip(fit.output, fit.loss, strict=True)
        ]


@cache
def _load_kernels() -> None:
    """Two epochs on two nodes reach every kernel."""
    model = nn.GCN(nn.GraphInputs(Graph(np.eye(2), [[0], [1]])), [0])
    nn.fit(model, lambda logits: nn.risk(logits, 1.0), epochs=2)


def _round_seed(seed: int, number: int) -> int:
    """The first network is the one that a script gets after `torch.manual_seed(seed)`."""
    return int(np.random.SeedSequence([seed, number]).generate_state(1)[0]) if number else seed


def _advance(
    algorithms: Sequence[Rounds], answers: dict[int, Any], predictions: dict[int, Prediction]
) -> dict[int, np.ndarray]:
    """Send each algorithm its answer. Collect the next targets, or its prediction if it ends."""
    targets = {}
    for index, answer in answers.items():
        try:
            targets[index] = algorithms[index].send(answer)
        except StopIteration as end:
            predictions[index] = end.value
    return targets
