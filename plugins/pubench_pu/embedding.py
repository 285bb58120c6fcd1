"""The base of methods that embed the nodes without labels, and classify the embedding."""

from importlib import import_module
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from pubench import Prediction, PUProblem, nn, scale_features
from pubench_pu.single import SingleSeedMethod


class EmbeddingMethod(SingleSeedMethod):
    """Trains a classifier with the non-negative risk on whatever `embed` returns."""

    grid: ClassVar = {"hidden": (32, 128), "layers": (1, 2), "weight_decay": (0, 1e-2)}

    hidden: PositiveInt
    """The size of the embedding."""
    layers: PositiveInt = 1
    """The depth of the classifier: 1 is linear."""
    width: PositiveInt = 16
    """The width of a deeper classifier's inner layers."""

    def embed(self, problem: PUProblem) -> np.ndarray:
        """`[nodes, hidden]`, from the graph and the seed alone."""
        raise NotImplementedError(f"{type(self).__name__} must define embed")

    def warm_up(self) -> None:
        import_module("pubench_pu.perceptron")

    def fit(self, problem: PUProblem) -> Prediction:
        import torch

        from pubench_pu.perceptron import Perceptron

        x = torch.tensor(scale_features(self.embed(problem), "standard"), device=problem.device)
        widths = [self.hidden] + [self.width] * (self.layers - 1)
        model = nn.Single(Perceptron(widths, nn.Ensemble([problem.seed], problem.device)), x)
        return Prediction(self.train(model, problem))
