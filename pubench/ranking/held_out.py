"""How well a method finds known positives that it was not told about. It needs no negatives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from pubench.core.graph import Graph
from pubench.tasks.pu import HELD_OUT_SHARE

SMALL_GRAPH = 1_000_000  # nodes and edges together; beyond it there is one fold
ENOUGH_HELD_OUT = 50
SIGNIFICANCE = 0.01
MIN_STRENGTH = 1.15  # 1 is chance. With many positives, a useless edge over it is significant too


@dataclass(frozen=True)
class Recovery:
    """Where the held-out positives ranked among the unlabeled nodes."""

    positives: int
    folds: int
    auroc: float
    """The chance that a held-out positive outranks an unlabeled node. Chance is 0.5."""
    auroc_standard_error: float
    in_top_1_percent: float
    in_top_10_percent: float
    recall: float
    """The share that the method called positive."""
    p_value: float
    signal: bool


def draw_folds(graph: Graph, positive_mask: np.ndarray, seed: int) -> list[np.ndarray]:
    """The known positives to hide, once for each extra fit."""
    positives = np.random.default_rng(seed).permutation(np.flatnonzero(positive_mask))
    if graph.num_nodes + graph.num_edges <= SMALL_GRAPH:
        return np.array_split(positives, round(1 / HELD_OUT_SHARE))
    count = max(int(HELD_OUT_SHARE * len(positives)), min(ENOUGH_HELD_OUT, len(positives) // 2))
    return [positives[:count]]


def share_above(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each score's place among others, from near 0 at the top to near 1. Ties count half."""
    ordered = np.sort(others)
    below = np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")
    return 1 - (below + 1) / (2 * len(others) + 2)


def measure(
    folds: Sequence[np.ndarray],
    outputs: Sequence[tuple[np.ndarray, np.ndarray]],
    positive_mask: np.ndarray,
) -> Recovery:
    """`outputs` are the probabilities and decisions of the fit that hid each fold."""
    fits = list(zip(folds, outputs, strict=True))
    places = np.concatenate([share_above(p[fold], p[~positive_mask]) for fold, (p, _) in fits])
    called = np.concatenate([decisions[fold] for fold, (_, decisions) in fits])
    # Fisher's test, since places are uniform by chance and those near the top matter most. Across
    # folds each positive helps to find the others, which up to doubles the variance.
    strength, inflation = -np.log(places), min(len(folds), 2)
    p_value = float(special.gammaincc(len(places) / inflation, strength.sum() / inflation))
    return Recovery(
        positives=len(places),
        folds=len(folds),
        auroc=float(1 - places.mean()),
        auroc_standard_error=float(places.std(ddof=1) / np.sqrt(len(places))),
        in_top_1_percent=float((places <= 0.01).mean()),
        in_top_10_percent=float((places <= 0.1).mean()),
        recall=float(called.mean()),
        p_value=p_value,
        signal=bool(p_value < SIGNIFICANCE and strength.mean() >= MIN_STRENGTH),
    )
