"""Pan et al., "Adversarially Regularized Graph Autoencoder for Graph Embedding", IJCAI 2018."""

from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from pubench import Cost, Graph, PUProblem, Scaling, memoize
from pubench_pu.embedding import EmbeddingMethod
from pubench_pu.scaling import with_raw_words

SECONDS_PER_FLOAT = 3e-9  # that an epoch holds


class Argva(EmbeddingMethod):
    """Embeds the nodes with an adversarial graph VAE; classifies with the non-negative risk."""

    title: ClassVar = "ARGVA"
    quick: ClassVar = {"hidden": 16, "encoder_epochs": 10, "epochs": 30, "lr": 0.05}

    hidden: PositiveInt = 32
    encoder_epochs: PositiveInt = 200
    encoder_lr: PositiveFloat = 5e-3
    scaling: Scaling = "auto"
    """Here `auto` leaves a bag of words as it is."""

    def estimate_cost(self, graph: Graph) -> Cost:
        floats = graph.num_nodes * (20 * self.hidden + 500) + 20 * graph.num_edges
        floats += 3 * graph.features.size
        return Cost(self.encoder_epochs * floats * SECONDS_PER_FLOAT, 4 * floats)

    def embed(self, problem: PUProblem) -> np.ndarray:
        from pubench_pu.autoencoder import embed_graph

        return memoize(
            embed_graph,
            problem.graph,
            seed=problem.seed,
            device=problem.device,
            hidden=self.hidden,
            epochs=self.encoder_epochs,
            lr=self.encoder_lr,
            scaling=with_raw_words(self.scaling, problem.graph),
        )
