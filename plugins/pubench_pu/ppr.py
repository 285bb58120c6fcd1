"""Personalised PageRank from the known positives. It reads no features."""

import math
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse

from pubench import Graph, Method, Prediction, PUProblem, UsageError
from pubench_pu.cuts import cut_at_prior

TOLERANCE = 1e-6  # the share of the walks that may be cut short


class PersonalizedPageRank(Method):
    """Ranks nodes by how often random walks from the known positives visit them."""

    title: ClassVar = "PPR"
    uses_prior: ClassVar = True
    uses_gpu: ClassVar = False
    grid: ClassVar = {"damping": (0.5, 0.9, 0.98), "by_degree": (True, False)}

    damping: Annotated[float, Field(gt=0, le=0.99)] = 0.9
    """The chance that a walk goes on, and does not return to a known positive."""
    by_degree: bool = True
    """Whether to divide by the degree, so that hubs do not lead for their size alone."""

    def check(self, graph: Graph) -> None:
        if graph.num_edges == 0:
            raise UsageError("it needs a graph, and this dataset has no edges.")

    def graph_attributes(self) -> tuple[str, ...]:
        return "weights", "repeats"

    def fit(self, problem: PUProblem) -> Prediction:
        links = problem.graph.adjacency(weighted=True).astype(np.float64)
        degree = links.sum(axis=1)
        degree[degree == 0] = 1
        step = links @ sparse.diags_array(self.damping / degree)
        visits = start = problem.labeled_mask.astype(np.float64)
        for _ in range(math.ceil(math.log(TOLERANCE, self.damping))):
            visits = start + step @ visits
        scores = visits / degree if self.by_degree else visits
        scores = (scores / scores.max()).astype(np.float32)  # so that rounding breaks no ties
        return Prediction(scores, cut_at_prior(scores, problem))
