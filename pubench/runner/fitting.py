"""The one way in which a method is fitted, by `run`, `rank` and `check` alike."""

import importlib
import logging
import random
import sys
from collections.abc import Callable, Sequence

import numpy as np

from pubench.core.graph import Graph
from pubench.core.method import InvalidPrediction, Method, Prediction, Problem
from pubench.plan.source_files import own_imports

log = logging.getLogger("pubench")
LONG = 3600  # seconds of one core, past which a wait is announced


def prepare(method: Method) -> None:
    """Do a method's slow imports. torch must be among them, to be seeded before it is used."""
    if own_imports(type(method)) & {"torch", "torch_geometric"}:
        importlib.import_module("torch")
    method.warm_up()


def checked_fit(
    method: Method,
    problems: Sequence[Problem],
    fit: Callable[[Sequence[Problem]], Sequence[Prediction]] | None = None,
) -> list[Prediction]:
    """Seed the global generators, fit, and check the predictions. `fit` replaces `fit_many`."""
    first = problems[0]
    if first.device == "cpu" and (shortage := _memory_shortage(method, first.graph)):
        raise MemoryError(f"it {shortage}")
    while True:
        torch = sys.modules.get("torch")
        random.seed(first.seed)
        np.random.seed(first.seed)
        if torch:
            torch.manual_seed(first.seed)
        predictions = list((fit or method.fit_many)(problems))
        if torch or "torch" not in sys.modules:  # else the fit was the first to import it, unseeded
            break
    if len(predictions) != len(problems):
        raise InvalidPrediction(f"{len(predictions)} predictions came for {len(problems)} problems")
    for prediction in predictions:
        if not isinstance(prediction, Prediction):
            kind = type(prediction).__name__
            raise InvalidPrediction(f"fit must return a pubench.Prediction, not {kind}")
    return [problem.checked(each) for problem, each in zip(problems, predictions, strict=True)]


def announce(subject: str, method: Method, graph: Graph, fits: int) -> None:
    """Say beforehand if these fits would take hours, or more memory than there is."""
    if shortage := _memory_shortage(method, graph):
        log.warning(f"Warning: {subject} {shortage}.")
    elif (seconds := fits * method.estimate_cost(graph).seconds) > LONG:
        log.warning(f"Warning: {subject} will take about {seconds / 3600:.2g} hours of one core.")


def _memory_shortage(method: Method, graph: Graph) -> str:
    if not (needed := method.estimate_cost(graph).memory):
        return ""
    import psutil

    if needed <= (total := psutil.virtual_memory().total):
        return ""
    return f"needs about {needed / 1e9:,.0f} GB of memory, and this machine has {total / 1e9:.0f}"
