"""How well a method finds known positives that it was not told about. It needs no negatives.

Positives that were found together are easy to find from each other, which says little about the
others. So the folds are whole clusters and, where edges have times, the latest are held out too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special
from scipy.sparse import csgraph

from pubench.core.graph import Graph
from pubench.core.method import Prediction
from pubench.ranking.labels import Labels
from pubench.ranking.structure import Structure

FOLDS = 5
SMALL_GRAPH = 1_000_000  # nodes and edges together; beyond it there is one fold
ENOUGH_HELD_OUT = 50
SIGNIFICANCE = 0.01
MIN_STRENGTH = 1.15  # 1 is chance. With many positives, a useless edge over it is significant too

Grouping = Literal["time", "cluster", "random", "method"]


@dataclass(frozen=True, eq=False)
class Folds:
    hidden: list[np.ndarray]
    """The known positives that each fit is not told about."""
    by: Grouping


@dataclass(frozen=True, eq=False)
class Recovery:
    """Where the held-out positives ranked among the listed nodes."""

    folds: Folds
    places: list[np.ndarray]
    """For each fold, from near 0 at the top of the list to near 1."""
    scores: Sequence[np.ndarray]
    """Of every node, from the fit that hid each fold."""
    recall: float | None = None
    """The share that the method called positive."""

    def among(self, nodes: np.ndarray) -> "Recovery":
        """The same fits, with the held-out positives placed among other nodes."""
        return replace(self, places=_places(self.folds, self.scores, nodes))

    @property
    def all_places(self) -> np.ndarray:
        return np.concatenate(self.places)

    @property
    def auroc(self) -> float:
        """The chance that a held-out positive outranks a listed node. Chance is 0.5."""
        return float(1 - self.all_places.mean())

    @property
    def p_value(self) -> float:
        # Fisher's test, since places are uniform by chance and those near the top matter most.
        # Across folds each positive helps to find the others, which up to doubles the variance.
        strength, inflation = -np.log(self.all_places), min(len(self.places), 2)
        return float(special.gammaincc(len(strength) / inflation, strength.sum() / inflation))

    @property
    def signal(self) -> bool:
        return bool(self.p_value < SIGNIFICANCE and -np.log(self.all_places).mean() >= MIN_STRENGTH)


def is_large(graph: Graph) -> bool:
    return graph.num_nodes + graph.num_edges > SMALL_GRAPH


def draw_folds(structure: Structure, labels: Labels, seed: int) -> Folds:
    # Reviewed positives were chosen for their scores, so they would flatter the method.
    known = np.random.default_rng(seed).permutation(np.flatnonzero(labels.first_positives))
    among_known = structure.links[known][:, known]
    if not among_known.nnz:
        return _cut(known, "random", structure.graph)
    # Cuthill and McKee's order keeps neighbours together where a cluster has to be cut.
    order = csgraph.reverse_cuthill_mckee(among_known, symmetric_mode=True)
    _, cluster = csgraph.connected_components(among_known, directed=False)
    order = order[np.argsort(cluster[order], kind="stable")]
    return _cut(known[order], "cluster", structure.graph)


def draw_random_folds(graph: Graph, labels: Labels, seed: int) -> Folds:
    known = np.flatnonzero(labels.first_positives)
    return _cut(np.random.default_rng(seed).permutation(known), "random", graph)


def draw_latest(structure: Structure, labels: Labels, seed: int) -> Folds | None:
    """The fifth of the known positives that appear last, where that is worth one more fit."""
    known = np.random.default_rng(seed).permutation(np.flatnonzero(labels.first_positives))
    if is_large(structure.graph) or structure.first_seen is None or len(known) < FOLDS**2:
        return None
    latest_first = known[np.argsort(-structure.first_seen[known], kind="stable")]
    return Folds([latest_first[: len(known) // FOLDS]], "time")


def _cut(known: np.ndarray, by: Grouping, graph: Graph) -> Folds:
    if not is_large(graph):
        return Folds(np.array_split(known, FOLDS), by)
    return Folds([known[: max(len(known) // FOLDS, min(ENOUGH_HELD_OUT, len(known) // 2))]], by)


def share_above(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each score's place among others, from near 0 at the top to near 1. Ties count half."""
    ordered = np.sort(others)
    below = np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")
    return 1 - (below + 1) / (2 * len(others) + 2)


def measure(
    folds: Folds,
    labels: Labels,
    scores: Sequence[np.ndarray],
    decisions: Sequence[np.ndarray] = (),
) -> Recovery:
    """`scores` and `decisions` are those of the fit that hid each fold."""
    called = [calls[hidden] for hidden, calls in zip(folds.hidden, decisions, strict=False)]
    recall = float(np.concatenate(called).mean()) if called else None
    return Recovery(folds, _places(folds, scores, labels.listed), scores, recall)


def _places(folds: Folds, scores: Sequence[np.ndarray], others: np.ndarray) -> list[np.ndarray]:
    fits = zip(folds.hidden, scores, strict=True)
    return [share_above(score[hidden], score[others]) for hidden, score in fits]


def measure_own_folds(prediction: Prediction, labels: Labels) -> Recovery | None:
    """The measure with no further fit, from a method that cross-fits and shares its folds."""
    if not {"held_out_scores", "folds"} <= prediction.artifacts.keys():
        return None
    scores, fold = prediction.artifacts["held_out_scores"], prediction.artifacts["folds"]
    known = np.flatnonzero(labels.first_positives)
    hidden = sorted((known[fold[known] == each] for each in np.unique(fold[known])), key=len)
    taken = 1 + np.searchsorted(np.cumsum([len(each) for each in hidden]), 10 * ENOUGH_HELD_OUT)
    folds = Folds(hidden[:taken], "method")
    called = np.asarray(prediction.decisions)[labels.listed].mean()
    decisions = scores > np.quantile(scores[labels.listed], 1 - called)
    return measure(folds, labels, [scores] * len(folds.hidden), [decisions] * len(folds.hidden))


def measure_baselines(folds: Folds, structure: Structure, labels: Labels) -> dict[str, Recovery]:
    """What needs no learning, on the same folds."""
    sources = [labels.positive.copy() for _ in folds.hidden]
    for mask, hidden in zip(sources, folds.hidden, strict=True):
        mask[hidden] = False
    return {
        "degree": measure(folds, labels, [structure.degree] * len(sources)),
        "pagerank": measure(folds, labels, [structure.pagerank(mask) for mask in sources]),
    }
