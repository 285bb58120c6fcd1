"""Grover and Leskovec, "node2vec: Scalable Feature Learning for Networks", KDD 2016."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from pubench import Cost, Graph, PUProblem, memoize
from pubench_pu.embedding import EmbeddingMethod

SECONDS_PER_PRODUCT = 2e-9  # of a node and its context, in one dimension


class Node2Vec(EmbeddingMethod):
    """Embeds the nodes from biased random walks, then classifies with the non-negative risk."""

    title: ClassVar = "Node2Vec"
    uses_gpu: ClassVar = False  # nearly all of its time goes to the walks and skip-gram
    quick: ClassVar = {"hidden": 16, "walks": 4, "length": 20, "epochs": 30, "lr": 0.05}

    hidden: PositiveInt = 128
    walks: PositiveInt = 10
    """Walks from each node."""
    length: Annotated[int, Field(ge=2)] = 80
    window: PositiveInt = 10
    p: PositiveFloat = 1.0
    """A step back has the weight 1/p."""
    q: PositiveFloat = 1.0
    """A step away from the previous node's neighbours has the weight 1/q."""

    def estimate_cost(self, graph: Graph) -> Cost:
        pairs = graph.num_nodes * self.walks * self.length * self.window
        memory = graph.num_nodes * (20 * self.hidden + 12 * self.length + 128)
        return Cost(pairs * self.hidden * SECONDS_PER_PRODUCT, memory)

    def embed(self, problem: PUProblem) -> np.ndarray:
        from pubench_pu.skipgram import embed_walks

        settings = self.model_dump(include={"hidden", "walks", "length", "window", "p", "q"})
        return memoize(embed_walks, problem.graph, seed=problem.seed, **settings)
