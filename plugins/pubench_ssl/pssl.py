"""PSSL: Vargas Vieyra et al., "Probabilistic End-to-End Graph-based Semi-Supervised Learning"."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from pubench import Cost, Graph, Prediction, SSLProblem, UsageError, nn
from pubench_ssl.network_method import NetworkMethod, P, ValidatedMethod, batches, cross_entropies
from pubench_ssl.points import NEIGHBOR_GRID, Points, graph_cost
from pubench_ssl.prior import Pattern, edge_prior

if TYPE_CHECKING:
    from torch import Tensor

    from pubench_ssl.network import Network

MEMORY_SHARE = 0.5  # of the machine's memory, since the estimate is rough
PRODUCTS_PER_SECOND = 2e9


class LearnedGraphMethod(NetworkMethod):
    """Maximises the evidence lower bound (Eq. 1). A subclass gives its reconstruction term."""

    pattern: Pattern = "extended"
    """The candidate edges: the kNN graph, that and `extra` further neighbours, or all pairs."""
    k: PositiveInt = 20
    extra: NonNegativeInt = 20
    alpha: Annotated[float, Field(ge=0.5, lt=1)] = 0.9
    """The prior probability of a kNN edge or a given edge. Other candidates have 1 − `alpha`."""
    kl_weight: NonNegativeFloat = 1.0
    """The weight of the KL term, which is averaged over the candidates."""
    samples: PositiveInt = 3
    temperature: PositiveFloat = 0.5
    encoder_width: PositiveInt = 16

    def estimate_cost(self, graph: Graph) -> Cost:
        candidates = self._candidates(graph)
        width = self.samples * self.hidden + 2 * self.encoder_width
        seconds = self.epochs * 6 * candidates * width / PRODUCTS_PER_SECOND
        return graph_cost(graph, candidates, seconds, self.step_floats(graph, candidates))

    def check(self, graph: Graph) -> None:
        import psutil

        needed, memory = self.estimate_cost(graph).memory, psutil.virtual_memory().total
        if needed > MEMORY_SHARE * memory:
            advice = "Use pattern=extended" if self.pattern == "all" else "Lower k or extra"
            raise UsageError(
                f"pattern={self.pattern} gives up to {self._candidates(graph):,} candidate edges "
                f"among {graph.num_nodes:,} points, which need about {needed / 1e9:,.0f} GB; the "
                f"limit is {MEMORY_SHARE:.0%} of this machine's {memory / 1e9:.0f} GB. {advice}."
            )

    def networks(
        self, problems: Sequence[P], classes: int
    ) -> Iterator[tuple[Sequence[P], Network]]:
        """Each batch of the problems, with a fresh network for its seeds."""
        from pubench_ssl.network import Latent, Network

        graph, device = problems[0].graph, problems[0].device
        self.check(graph)
        points = Points(graph, self.scaling)
        prior = edge_prior(points, self.pattern, self.k, self.extra, self.alpha)
        latent = Latent(self.encoder_width, self.samples, self.temperature)
        floats = self.step_floats(graph, len(prior.probabilities), classes, device)
        for batch in batches(problems, floats):
            seeds = [problem.seed for problem in batch]
            yield batch, Network(prior, latent, points, self.layers(classes), seeds, device)

    def train(
        self, network: Network, reconstruction: Callable[[Tensor], Tensor], **stopping: Any
    ) -> list[Prediction]:
        """Each seed's class probabilities, with the graph that it has learned."""
        from pubench_ssl.bernoulli import mean_kl, probability
        from pubench_ssl.classifier import probabilities

        def negative_elbo(output: tuple[Tensor, Tensor]) -> Tensor:
            logits, edge_logits = output
            kl = mean_kl(edge_logits, network.prior_logits)
            return reconstruction(logits) + self.kl_weight * kl

        schedule = self.model_dump(include={"epochs", "lr", "weight_decay"})
        fit = nn.fit(network, negative_elbo, **schedule, **stopping, capture=True)
        logits, edge_logits = fit.output
        candidates = {
            "edges": network.prior.pairs.astype(np.int32),
            "edge_prior": network.prior.probabilities.astype(np.float32),
        }
        learned = probability(edge_logits).numpy(force=True)
        return [
            Prediction(classes, artifacts=candidates | {"edge_probability": edges})
            for classes, edges in zip(probabilities(logits), learned, strict=True)
        ]

    def step_floats(
        self, graph: Graph, candidates: int, classes: int = 10, device: str = "cpu"
    ) -> int:
        """About how many float32 values one seed needs."""
        per_node = 6 * self.samples * (self.hidden + classes) + 20 * self.encoder_width
        per_feature = 6 * (self.hidden + self.encoder_width)
        per_pair = 20 + 5 * self.samples
        if device != "cpu":  # the CPU's kernels keep no vector for a pair, but torch's operators do
            per_pair += self.samples * (6 * self.hidden + 3 * classes) + 9 * self.encoder_width
        return graph.num_nodes * per_node + graph.num_features * per_feature + candidates * per_pair

    def _candidates(self, graph: Graph) -> int:
        """An upper bound on their number."""
        nodes, reach = graph.num_nodes, self.k + self.extra * (self.pattern == "extended")
        pairs = nodes * (nodes - 1) // 2
        return pairs if self.pattern == "all" else min(pairs, nodes * reach + graph.num_edges)


class PSSL(LearnedGraphMethod, ValidatedMethod):
    """Learns a distribution over graphs together with a GCN on its samples (Vargas Vieyra 2019)."""

    title: ClassVar = "PSSL"
    grid: ClassVar = {"k": NEIGHBOR_GRID, "kl_weight": (1, 0.3)}

    def fit_many(self, problems: Sequence[SSLProblem]) -> list[Prediction]:
        networks = self.networks(problems, problems[0].num_classes)
        return [found for pair in networks for found in self._fit_batch(*pair)]

    def _fit_batch(self, batch: Sequence[SSLProblem], network: Network) -> list[Prediction]:
        on_training, on_validation = cross_entropies(batch)
        return self.train(
            network, on_training, monitor=lambda out: on_validation(out[0]), patience=self.patience
        )
