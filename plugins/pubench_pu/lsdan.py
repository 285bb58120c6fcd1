"""Wu et al., "Long-Short Distance Aggregation Networks for PU Graph Learning", CIKM 2019."""

from dataclasses import replace
from importlib import import_module
from typing import ClassVar

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from pubench import Prediction, PUProblem, Scaling, nn
from pubench_pu.single import SingleSeedMethod, with_raw_words


class Lsdan(SingleSeedMethod):
    """Attends within and across neighbourhoods of 1 to 4 hops, with the non-negative risk."""

    title: ClassVar = "LSDAN"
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

    def warm_up(self) -> None:
        import_module("pubench_pu.attention")

    def fit(self, problem: PUProblem) -> Prediction:
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        from pubench_pu.attention import Network

        # In this order, successive nodes have similar neighbourhoods, which stay in the cache.
        order = reverse_cuthill_mckee(problem.graph.adjacency(), symmetric_mode=True)
        graph = problem.graph.subgraph(order)
        labels = {k: v[order] for k, v in vars(problem).items() if isinstance(v, np.ndarray)}
        problem = replace(problem, graph=graph, **labels)
        inputs = nn.GraphInputs(graph, with_raw_words(self.scaling, graph), problem.device)
        model = Network(inputs, problem.seed, self.hidden, self.layers, self.hops)
        return Prediction(self.train(model, problem)[order.argsort()])
