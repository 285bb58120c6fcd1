"""A plugin as the documentation of 0.1.0 has one written."""

import numpy as np

from pubench import Method, Prediction, hookimpl, memoize


def unit_rows(graph):
    return graph.x / np.linalg.norm(graph.x, axis=1, keepdims=True)


class Nearness(Method):
    """Scores a node by its cosine with the nearest known positive."""

    uses_prior = True
    cost: float = 0.95

    def fit(self, problem):
        points = memoize(unit_rows, problem.graph)
        nearness = (points @ points[problem.labeled_mask].T).max(axis=1).clip(0, 1)
        return Prediction(nearness, nearness > self.cost, artifacts={"top": nearness[:3]})


@hookimpl
def pubench_methods():
    return {"pu": {"nearness": Nearness}}
