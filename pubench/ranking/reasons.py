"""Why nodes rank high, in the user's own column names and ids."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np

from pubench.core.arrays import dense
from pubench.core.graph import Graph
from pubench.core.method import Reason
from pubench.inputs.reading import Inputs
from pubench.ranking.labels import Labels
from pubench.ranking.structure import Structure

MOST_REASONS, MOST_DRIVERS = 3, 8
SAMPLE = 2000
STANDS_OUT = 0.5  # standard deviations
NEIGHBORS = "nearby nodes"


@dataclass(frozen=True)
class Driver:
    name: str
    share: float
    """Of all that raises the scores at the top of the list."""


def find_drivers(graph: Graph, reasons: Sequence[Sequence[Reason]]) -> list[Driver]:
    """Some nodes' reasons, added up by column. The greatest comes first."""
    effects: Counter[str] = Counter()
    for reason in (each for of_node in reasons for each in of_node if each.effect > 0):
        effects[_source(graph, reason)] += reason.effect  # type: ignore[assignment]
    total = effects.total()
    return [Driver(name, float(each / total)) for name, each in effects.most_common(MOST_DRIVERS)]


def _source(graph: Graph, reason: Reason) -> str:
    if reason.kind == "neighbor":
        return NEIGHBORS
    if reason.kind == "edges":
        return without_index(str(reason.subject))
    column = graph.column_at(int(reason.subject))
    return without_index(column.name) if column else graph.feature_name(int(reason.subject))


def without_index(name: str) -> str:
    """The entries of a vector, such as `embedding[3]`, mean nothing alone."""
    return re.sub(r"\[\d+\](?= |$)", "", name)


def shared_traits(
    structure: Structure, labels: Labels, nodes: np.ndarray, seed: int
) -> list[list[Reason]]:
    """What nodes have in common with the known positives, for a method that gives no reasons."""
    graph, rng = structure.graph, np.random.default_rng(seed)
    everyone, known = (
        graph.features[rng.permutation(np.flatnonzero(mask))[:SAMPLE]].astype(float)
        for mask in (labels.eligible, labels.positive)
    )
    mean = everyone.mean(axis=0)
    spread = np.sqrt(np.maximum((everyone * everyone).mean(axis=0) - mean**2, 0))
    spread[spread < 1e-9] = np.inf
    shift = (known.mean(axis=0) - mean) / spread
    shift[np.abs(shift) < STANDS_OUT] = 0
    reasons = []
    for node in nodes:
        values = dense(graph.features[[node]])[0]
        effects = shift * (values - mean) / spread
        strongest = np.argsort(-effects, kind="stable")[:MOST_REASONS]
        found = [
            Reason("column", int(at), effects[at], values[at], mean[at])
            for at in strongest[effects[strongest] > STANDS_OUT]
        ]
        neighbors = structure.neighbors(node)
        known_neighbors = neighbors[labels.positive[neighbors]][:MOST_REASONS]
        found += [Reason("neighbor", int(other), 1.0) for other in known_neighbors]
        reasons.append(sorted(found, key=lambda reason: -reason.effect))
    return reasons


@dataclass(frozen=True, eq=False)
class Phrasebook:
    structure: Structure
    labels: Labels
    inputs: Inputs
    predicted: np.ndarray

    def sentence(self, node: int, reasons: Sequence[Reason]) -> str:
        """A node's strongest reasons. Neighbours of one sort are named together."""
        parts: dict[str, list[str]] = {}
        for reason in [each for each in reasons if each.effect > 0][:MOST_REASONS]:
            if reason.kind == "neighbor":
                other = int(reason.subject)
                relation = self._relation(node, other)
                parts.setdefault(relation, []).append(self.inputs.ids[other].as_py())
            else:
                parts[self._trait(reason)] = []
        return "; ".join(starmap(_with_ids, parts.items())) or "nothing stands out"

    def _relation(self, node: int, other: int) -> str:
        relation = "linked to" if other in self.structure.neighbors(node) else "near"
        if self.labels.positive[other]:
            return f"{relation} known positive"
        if self.labels.listed[other] and self.predicted[other]:
            return f"{relation} predicted positive"
        return relation

    def _trait(self, reason: Reason) -> str:
        graph, name = self.structure.graph, str(reason.subject)
        if reason.kind != "edges":
            name = graph.feature_name(int(reason.subject))
            column = graph.column_at(int(reason.subject))
            if reason.kind == "word" or (column and column.kind != "number"):
                return f"not {name}" if reason.value == 0 else name
        if reason.value is None or without_index(name) != name:
            return without_index(name)
        show = date if self.inputs.notes.node_columns.get(name) == "date" else number
        typical = "" if reason.typical is None else f" (typically {show(reason.typical)})"
        return f"{name} is {show(reason.value)}{typical}"


def _with_ids(phrase: str, ids: list[str]) -> str:
    plural = "s" if len(ids) > 1 and phrase.endswith("positive") else ""
    return f"{phrase}{plural} {', '.join(ids)}".strip()


def number(value: float) -> str:
    """Three significant digits, but a whole number in full."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def date(days: float) -> str:
    return str(np.datetime64(int(np.floor(days)), "D"))
