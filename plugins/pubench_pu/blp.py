"""Bootstrap Latent Prototypes for graph PU learning, with the soft labels of its successor BLD."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from pubench import Cost, Graph, Method, Prediction, PUProblem, Scaling, UsageError, nn
from pubench_pu.scaling import with_raw_words

if TYPE_CHECKING:
    from torch import Tensor

SECONDS_PER_VALUE = 2e-9  # for one epoch, and one hidden unit


class BLP(Method):
    """Embeds two noisy views alike, and draws the known positives together; needs no prior."""

    title: ClassVar = "BLP"
    grid: ClassVar = {"epochs": (40, 60, 120), "prototype": (1.0, 2.0), "outliers": (0.03, 0.1)}
    quick: ClassVar = {"epochs": 15, "lr": 0.03}

    hidden: Annotated[int, Field(ge=2)] = 32
    """The width of the first layer; the embedding is half as wide."""
    epochs: PositiveInt = 60
    """Few: with more, the network learns the known positives by heart and calls ever fewer."""
    lr: PositiveFloat = 5e-3
    prototype: NonNegativeFloat = 2.0
    """The weight of the pull of the known positives towards their centroid."""
    outliers: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """The share of the known positives that may lie outside the positive region."""
    label_step: NonNegativeFloat = 0.1
    """How far one vote moves a soft label."""
    scaling: Scaling = "auto"
    """Here `auto` leaves a bag of words as it is, like the authors."""

    def check(self, graph: Graph) -> None:
        if graph.num_edges == 0:
            raise UsageError("it needs a graph, and this dataset has no edges.")

    def estimate_cost(self, graph: Graph) -> Cost:
        values = graph.features.size / 5 + 2 * graph.num_edges + 40 * graph.num_nodes
        memory = 100 * self.hidden * graph.num_nodes + 100 * graph.num_edges
        return Cost(SECONDS_PER_VALUE * self.epochs * self.hidden * values, memory)

    def warm_up(self) -> None:
        import_module("pubench_pu.bootstrap")

    def fit(self, problem: PUProblem) -> Prediction:
        from pubench_pu.bootstrap import Bootstrap

        scaling = with_raw_words(self.scaling, problem.graph)
        model = Bootstrap(problem, scaling, self.hidden, self.outliers, self.label_step)

        def loss(views: tuple[Tensor, Tensor]) -> Tensor:
            # An untrained classifier's vote would only confirm its first guess.
            classifier_votes = model.epoch > self.epochs / 2
            one, other = (model.losses(*pair, classifier_votes) for pair in (views, views[::-1]))
            bootstrap, prototype, labels = one + other
            return (bootstrap + self.prototype * prototype + labels)[None] / 2

        fit = nn.fit(model, loss, epochs=self.epochs, lr=self.lr, keep_last=True, capture=True)
        (embedding,) = fit.output
        return Prediction(model.classifier(embedding[0]).double().sigmoid().numpy(force=True))
