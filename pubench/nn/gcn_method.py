"""The base of PU methods that train a network on the engine."""

from __future__ import annotations

import math
from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from pubench import nn
from pubench.core import registry
from pubench.core.errors import UsageError
from pubench.core.features import Scaling
from pubench.core.graph import Graph
from pubench.core.method import Cost, Method, Prediction, Round
from pubench.tasks.pu import PUProblem

if TYPE_CHECKING:
    from scipy import sparse
    from torch import Tensor

Select = Literal["loss", "validation"]
BUILT_IN_USE_WEIGHTS = {"gcn": True, "sage": True, "gat": False, "mlp": False}
PRODUCTS_PER_SECOND = 1e10  # multiply-adds on one core, with all that goes with them


@dataclass(frozen=True, eq=False)
class Training:
    """What `rounds` asks for, where node labels alone do not say it."""

    targets: np.ndarray
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Added to `batch.arrays` for this round."""
    edges: sparse.csr_array | None = None
    """Symmetric weights to train on, in place of the graph's own."""


Rounds = Generator[np.ndarray | Training, Round, Prediction]


class GCNMethod(Method):
    """A PU method that needs only a `loss`, and may replace the `model` or the `rounds`."""

    grid: ClassVar = {"hidden": (16, 64), "layers": (2, 3), "weight_decay": (0, 5e-4, 2e-3)}
    quick: ClassVar = {"epochs": 30, "lr": 0.02}
    keep_last: ClassVar[bool] = False
    """Run every epoch and keep the last, for a loss whose values cannot be compared."""
    uses_embeddings: ClassVar[bool] = False
    """Whether the loss reads the backbone's last layer, as `batch.outputs["embeddings"]`."""
    capturable: ClassVar[bool] = False
    """Whether the loss may be replayed as a CUDA graph (see `fit`). It is not inherited."""

    hidden: PositiveInt = 16
    layers: PositiveInt = 2
    epochs: PositiveInt = 1000
    lr: PositiveFloat = 1e-3
    patience: NonNegativeInt = 5
    """Epochs without a lower training loss before a seed stops; 0 never stops early."""
    weight_decay: NonNegativeFloat = 0.0
    scaling: Scaling = "auto"
    backbone: str = "gcn"
    """The network: `gcn`, `sage`, `gat`, `mlp`, or one from a plugin."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of each layer's outputs that training sets to zero."""
    weighted: bool = True
    """Whether the network uses the weights of the edges, where the graph has them."""
    select: Select = "loss"
    """The epoch to keep: by the training loss, or by F1 on the validation nodes."""
    validation_patience: NonNegativeInt = 0
    """`patience` under `select=validation`. It waits while F1 is 0, as it often is at first."""

    def loss(self, logits: Tensor, batch: nn.Batch) -> Tensor:
        """One value a seed, from `[seeds, nodes]` logits."""
        raise NotImplementedError(f"{type(self).__name__} must define loss")

    def prepare(self, problem: PUProblem) -> Mapping[str, np.ndarray]:
        """Arrays to compute once for a problem, which the loss sees stacked as `batch.arrays`."""
        return {}

    def model(self, inputs: nn.GraphInputs, seeds: Sequence[int]) -> nn.Ensemble:
        """A freshly initialised network for each seed.

        It gives `[seeds, nodes]` logits, or a dict of `logits` and other tensors.
        """
        from pubench.nn.backbones import PyGBackbone, is_ensemble

        backbone = registry.current().backbones[self.backbone].value
        build = backbone if is_ensemble(backbone) else partial(PyGBackbone, backbone)
        model = build(inputs, seeds, self.hidden, self.layers, self.dropout)
        model.gives_embeddings = self.uses_embeddings
        return model

    def rounds(self, problem: PUProblem) -> Rounds:
        """The algorithm for one problem.

        Each `yield` of node labels, which the loss sees as `batch.targets`, or of a `Training`,
        trains a fresh network and answers with its probabilities and loss. The problems of a batch
        advance together.
        """
        trained = yield problem.labeled_mask
        return Prediction(trained.probabilities)

    def check(self, graph: Graph) -> None:
        if graph.num_edges == 0:
            raise UsageError("it needs a graph, and this dataset has no edges.")
        if type(self).model is GCNMethod.model:
            _ = registry.current().backbones[self.backbone]  # refuses an unknown name

    def graph_attributes(self) -> Collection[str]:
        entry = registry.current().backbones.named(self.backbone)
        if entry is None or entry.name in BUILT_IN_USE_WEIGHTS:  # known without loading torch
            uses_weights = entry is None or BUILT_IN_USE_WEIGHTS[entry.name]
        else:
            uses_weights = getattr(entry.value, "supports_edge_weight", False)
        return ("weights",) if self.weighted and uses_weights else ()

    def estimate_cost(self, graph: Graph) -> Cost:
        x, nodes = graph.features, graph.num_nodes
        a_layer = 2 * (2 * graph.num_edges + nodes) + 3 * nodes * self.hidden
        products = self.hidden * (2 * x.size + self.layers * a_layer)
        memory = 4 * (3 * x.size + self._step_floats(graph)) + 100 * graph.num_edges
        return Cost(self.epochs * products / PRODUCTS_PER_SECOND, memory)

    def warm_up(self) -> None:
        _load_kernels()

    def fit_many(self, problems: Sequence[PUProblem]) -> list[Prediction]:
        graph, device = problems[0].graph, problems[0].device
        weighted = self.weighted and "weights" in graph.attributes
        edges = graph.adjacency(weighted=True) if weighted else None
        shared = nn.GraphInputs(graph, self.scaling, device, edges)
        prepared = [self.prepare(problem) for problem in problems]
        algorithms = [self.rounds(problem) for problem in problems]
        answers: dict[int, Any] = dict.fromkeys(range(len(problems)))
        predictions: dict[int, Prediction] = {}
        number = 0
        while asked := _advance(algorithms, answers, predictions):
            answers = {}
            for group in _groups(asked, self._seeds_at_once(graph, device)):
                batch = nn.Batch(
                    [problems[i] for i in group],
                    [asked[i].targets for i in group],
                    [{**prepared[i], **asked[i].arrays} for i in group],
                )
                own = asked[group[0]].edges
                inputs = shared if own is None else nn.GraphInputs(graph, self.scaling, device, own)
                answers.update(zip(group, self._train(inputs, batch, number), strict=True))
            number += 1
        return [predictions[i] for i in range(len(problems))]

    def _step_floats(self, graph: Graph) -> int:
        """About how many float32 values one seed's step holds."""
        copies = 1 if self.backbone == "gcn" and not self.dropout else 4
        return self.hidden * (graph.num_nodes * (copies * self.layers + 3) + 5 * graph.num_features)

    def _seeds_at_once(self, graph: Graph, device: str) -> int:
        from pubench.nn.backbones import is_ensemble

        entry = registry.current().backbones.named(self.backbone)
        many = entry is None or is_ensemble(entry.value)
        return nn.seeds_at_once(self._step_floats(graph), device) if many else 1

    def _train(self, inputs: nn.GraphInputs, batch: nn.Batch, number: int) -> list[Round]:
        seeds = [_round_seed(problem.seed, number) for problem in batch.problems]
        batch.model = model = self.model(inputs, seeds)

        def loss(output: Any) -> Tensor:
            batch.outputs = output if isinstance(output, Mapping) else {"logits": output}
            value = self.loss(_logits(output), batch)
            batch.outputs = {}  # so that the next epoch can reuse their memory
            return value

        def validation_error(output: Any) -> Tensor:
            return nn.validation_error(_logits(output), batch)

        validates = self.select == "validation"
        fit = nn.fit(
            model,
            loss,
            epochs=self.epochs,
            lr=self.lr,
            patience=self.validation_patience if validates else self.patience,
            patient_above=1 if validates else math.inf,  # the error at an F1 of 0
            weight_decay=self.weight_decay,
            monitor=validation_error if validates else None,
            keep_last=self.keep_last and not validates,
            capture=all(vars(type(part)).get("capturable") for part in (self, model)),
        )
        # Float64, so that confident nodes keep their order instead of all rounding to 1.
        return [
            Round(logits.double().sigmoid().numpy(), float(loss))
            for logits, loss in zip(_logits(fit.output).cpu(), fit.loss, strict=True)
        ]


def _logits(output: Any) -> Any:
    return output["logits"] if isinstance(output, Mapping) else output


def _groups(asked: Mapping[int, Training], limit: int) -> list[list[int]]:
    """Which problems train side by side. One with edges of its own trains alone."""
    together = [index for index, training in asked.items() if training.edges is None]
    groups = np.array_split(together, math.ceil(len(together) / limit)) if together else []
    return [group.tolist() for group in groups] + [[i] for i in asked if i not in together]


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
) -> dict[int, Training]:
    """Send each algorithm its answer. Collect its next training, or its prediction if it ends."""
    asked = {}
    for index, answer in answers.items():
        try:
            wanted = algorithms[index].send(answer)
            asked[index] = wanted if isinstance(wanted, Training) else Training(wanted)
        except StopIteration as end:
            predictions[index] = end.value
    return asked
