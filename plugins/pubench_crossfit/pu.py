"""The method and its parameters."""

from collections.abc import Collection
from importlib import import_module
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from pubench import Cost, Graph, Method, Prediction, PUProblem, UsageError


class Crossfit(Method):
    """Stacks cross-fitted experts and infers how positives became known: no prior, no tuning.

    It falls back on blunter experts as the evidence grows that the known positives are not a
    random sample. It reads the edges' attributes, learns from verdicts, gives reasons, and counts
    the hidden positives as far as the evidence allows.
    """

    uses_gpu: ClassVar = False
    quick: ClassVar = {"folds": 3, "rounds": 2, "landmarks": 50, "trees": 10}

    folds: Annotated[int, Field(ge=2, le=50)] = 10
    rounds: Annotated[int, Field(ge=1)] = 3
    dimensions: Annotated[int, Field(ge=1)] = 64
    landmarks: Annotated[int, Field(ge=1, le=5000)] = 400
    trees: Annotated[int, Field(ge=0)] = 50
    labeling: Literal["auto", "random", "cluster"] = "auto"

    def graph_attributes(self) -> Collection[str]:
        of_edges = "direction", "weights", "repeats", "times", "edge types", "edge columns"
        return (*of_edges, "node kinds")

    def estimate_cost(self, graph: Graph) -> Cost:
        nodes, edges = graph.num_nodes, graph.num_edges
        width = min(graph.num_features, 2 * self.dimensions)
        kernels = 1e-4 * min(nodes, 50_000)
        return Cost(
            kernels + 1.5e-7 * width * nodes + 4e-7 * edges, nodes * (400 + 16 * width) + 16 * edges
        )

    def warm_up(self) -> None:
        import_module("pubench_crossfit.model")

    def fit(self, problem: PUProblem) -> Prediction:
        # Late imports: listing the methods should not load SciPy's solvers.
        from threadpoolctl import threadpool_limits

        from pubench_crossfit import model

        labeled = problem.labeled_mask
        if not labeled.any():
            raise UsageError("crossfit needs at least one known positive, and there is none.")
        if labeled[model.candidates(problem.graph, labeled)].all():
            raise UsageError(
                "crossfit needs unlabeled nodes, and every node of their kind is a known positive."
            )
        with threadpool_limits(1):  # BLAS's threads would round sums differently; crossfit's do not
            return model.predict(problem, model.Settings(**self.model_dump()))
