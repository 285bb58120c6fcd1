"""What the methods share that train one seed at a time, on a network of their own."""

from __future__ import annotations

from pubench import Graph, Prediction, PUProblem, Scaling, is_bag_of_words, nn


def fit_nonnegative(
    model: nn.Ensemble, problem: PUProblem, epochs: int, lr: float, patience: int
) -> Prediction:
    """Train with the non-negative risk, and predict from the epoch where it was lowest."""
    batch = nn.Batch([problem])
    fit = nn.fit(
        model, lambda z: nn.nonnegative_risk(z, batch), epochs=epochs, lr=lr, patience=patience
    )
    return Prediction(fit.output[0].double().sigmoid().numpy(force=True))


def with_raw_words(scaling: Scaling, graph: Graph) -> Scaling:
    """Resolve `auto` for a method whose published settings assume unscaled bags of words."""
    return "none" if scaling == "auto" and is_bag_of_words(graph.features) else scaling
