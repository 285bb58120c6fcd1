"""A multilayer perceptron on the engine's operators."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor
from torch.nn import Module, ParameterList

from pubench import nn


class Perceptron(Module):
    """Layers with ReLU, then one logit a row, all drawn as `torch.nn.Linear` draws them.

    `widths` starts with that of the input, so a single width makes a linear model. The weights
    come from the generator of `source`, an ensemble of one seed.
    """

    def __init__(self, widths: Sequence[int], source: nn.Ensemble) -> None:
        super().__init__()
        shapes = [*pairwise(widths), (widths[-1],)]
        self.weights = ParameterList(source.uniform(s[0] ** -0.5, *s) for s in shapes)
        self.biases = ParameterList(source.uniform(s[0] ** -0.5, *s[1:]) for s in shapes)
        self._layers = list(zip(self.weights, self.biases, strict=True))

    def forward(self, x: Tensor, frozen: bool = False) -> Tensor:
        """`[rows, features]` → `[rows]`. No gradient reaches `frozen` weights."""
        *inner, last = [(w.detach(), b.detach()) if frozen else (w, b) for w, b in self._layers]
        return nn.readout(x[None], *last, [nn.Layer(*pair, relu=True) for pair in inner])[0]
