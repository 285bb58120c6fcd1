"""Wu et al., "Long-Short Distance Aggregation Networks for PU Graph Learning", CIKM 2019."""

from dataclasses import replace
from importlib import import_module
from typing import ClassVar

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from pubench import Cost, Graph, Prediction, PUProblem, Scaling, nn
from pubench_pu.scaling import with_raw_words
from pubench_pu.single import SingleSeedMethod

SECONDS_PER_PRODUCT = 1e-10  # of a pair of nodes and one feature, in an epoch
CPU_BYTES_PER_PAIR, GPU_BYTES_PER_PAIR = 4, 80  # a CPU keeps one index, and a GPU weights too


class Lsdan(SingleSeedMethod):
    """Attends within and across neighbourhoods of 1 to 4 hops, with the non-negative risk."""

    title: ClassVar = "LSDAN"
    grid: ClassVar = {"hops": (1, 2, 4), "lr": (1e-4, 1e-3)}
    quick: ClassVar = {"hidden": 15, "hops": 2, "epochs": 20, "lr": 0.01}

    hidden: PositiveInt = 64
    layers: PositiveInt = 2
    hops: PositiveInt = 4
    """K: the widest neighbourhood."""
    epochs: PositiveInt = 500
    lr: PositiveFloat = 1e-4
    patience: NonNegativeInt = 0
    scaling: Scaling = "auto"
    """Here `auto` leaves a bag of words as it is."""

    def estimate_cost(self, graph: Graph) -> Cost:
        pairs = nn.estimate_pairs(graph.adjacency(), self.hops)
        widths = self.hidden * (self.layers - 1) + 16
        products = (pairs + 50 * self.hops * graph.num_nodes + 3 * graph.features.size) * widths
        memory = CPU_BYTES_PER_PAIR * pairs + 20 * self.hops * graph.num_nodes * widths
        return Cost(self.epochs * products * SECONDS_PER_PRODUCT, memory)

    def warm_up(self) -> None:
        import_module("pubench_pu.lsdan_network")

    def fit(self, problem: PUProblem) -> Prediction:
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        from pubench_pu.lsdan_network import Network

        self._refuse_if_too_large(problem.graph, problem.device)
        # In this order, successive nodes have similar neighbourhoods, which stay in the cache.
        order = reverse_cuthill_mckee(problem.graph.adjacency(), symmetric_mode=True)
        graph = problem.graph.subgraph(order)
        labels = {k: v[order] for k, v in vars(problem).items() if isinstance(v, np.ndarray)}
        problem = replace(problem, graph=graph, **labels)
        inputs = nn.GraphInputs(graph, with_raw_words(self.scaling, graph), problem.device)
        model = Network(inputs, problem.seed, self.hidden, self.layers, self.hops)
        return Prediction(self.train(model, problem)[order.argsort()])

    def _refuse_if_too_large(self, graph: Graph, device: str) -> None:
        pairs, free = nn.estimate_pairs(graph.adjacency(), self.hops), nn.free_memory(device)
        needed = pairs * (CPU_BYTES_PER_PAIR if device == "cpu" else GPU_BYTES_PER_PAIR)
        if needed > free:
            raise MemoryError(
                f"about {pairs:,} pairs of nodes lie within {self.hops} hops, which needs "
                f"{needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free. Use fewer hops."
            )
