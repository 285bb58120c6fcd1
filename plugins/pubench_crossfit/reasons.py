"""Why a node scores well: what its score loses without each column, word or neighbour.

The fitted experts are asked again about the changed node, while all other nodes stay as they are.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pubench import Reason
from pubench_crossfit.algebra import unit_rows
from pubench_crossfit.description import DEGREES, Description
from pubench_crossfit.experts import Removals

MOST_REASONS = 8
NEIGHBORS_TRIED = 8
SAMPLE = 20_000  # nodes from which a column's typical value is taken


class _Change(NamedTuple):
    reason: Reason
    row: np.ndarray
    word: int = -1
    neighbor: int = -1


class Explainer:
    """Called with some nodes, it gives the reasons of each. Until then it does no work."""

    def __init__(
        self,
        description: Description,
        effects: Callable[[Removals], np.ndarray],
        chances: np.ndarray,
    ) -> None:
        """`chances` has every node of the graph."""
        self.description, self.effects, self.chances = description, effects, chances
        self._sample = description.nodes[:: 1 + len(description.nodes) // SAMPLE]
        self._typical: dict[int | str, float] = {}

    def __call__(self, nodes: np.ndarray) -> list[list[Reason]]:
        return [self._reasons(int(node)) for node in nodes]

    def _reasons(self, node: int) -> list[Reason]:
        description = self.description
        at = int(np.searchsorted(description.nodes, node))
        if node not in description.nodes[at : at + 1]:
            return []
        row = description.x[at]
        changes = [*self._columns(row), *self._words(at, row), *self._neighbors(node, row)]
        if not changes:
            return []
        reasons, rows, words, neighbors = zip(*changes, strict=True)
        removals = Removals(at, np.stack([row, *rows]), np.array(words), np.array(neighbors))
        effects = self.effects(removals)
        strongest = [i for i in np.argsort(-effects)[:MOST_REASONS] if effects[i] > 1e-6]
        return [
            self._with_values(replace(reasons[i], effect=float(effects[i])), node)
            for i in strongest
        ]

    def _columns(self, row: np.ndarray) -> Iterator[_Change]:
        """Each column of the node, and its mean over the neighbours, set to what is typical."""
        description, views, typical = self.description, self.description.views, self._typical_row

        def reset(column: int) -> np.ndarray:
            return np.where(np.arange(len(row)) == column, typical, row)

        for column, subject in enumerate(description.subjects):
            changed = reset(column)
            if description.axes is not None:
                changed[views["own"]] += (typical[column] - row[column]) * description.axes[column]
            yield _Change(
                Reason("edges" if isinstance(subject, str) else "column", subject, 0), changed
            )
            if "near" in views and description.axes is None:
                phrase = f"{description.name(column)} of its neighbours"
                yield _Change(Reason("edges", phrase, 0), reset(views["near"].start + column))
        for column, phrase in enumerate(DEGREES if "degrees" in views else ()):
            yield _Change(Reason("edges", phrase, 0), reset(views["degrees"].start + column))

    def _words(self, at: int, row: np.ndarray) -> Iterator[_Change]:
        description = self.description
        if description.words is None or "topics" not in description.views:
            return
        held = description.words[[at]]
        parts = held.data[:, None] * description.topic_axes[held.indices]
        rest = np.sqrt(np.maximum(1 - held.data[:, None] ** 2, 1e-6))  # rows have unit length
        without = unit_rows((parts.sum(axis=0) - parts) / rest - description.topic_mean)
        for word, topics in zip(held.indices, without, strict=True):
            changed, feature = row.copy(), int(description.word_features[word])
            changed[description.views["topics"]] = topics
            column = description.graph.column_at(feature)
            is_text = column is not None and column.kind == "words"
            yield _Change(Reason("word" if is_text else "column", feature, 0), changed, word=word)

    def _neighbors(self, node: int, row: np.ndarray) -> Iterator[_Change]:
        """The likeliest neighbours, each replaced by an average node."""
        description = self.description
        if description.walks is None:
            return
        neighbors, shares = description.walks.neighbors(node)
        smoothed = description.span("smooth topics", "smooth", "communities")
        for i in np.argsort(-self._suspicion[neighbors], kind="stable")[:NEIGHBORS_TRIED]:
            changed, neighbor = row.copy(), int(neighbors[i])
            at = np.searchsorted(description.nodes, neighbor)
            if neighbor in description.nodes[at : at + 1]:
                changed[smoothed] -= shares[i] * (description.x[at] - self._typical_row)[smoothed]
            yield _Change(Reason("neighbor", neighbor, 0), changed, neighbor=neighbor)

    def _with_values(self, reason: Reason, node: int) -> Reason:
        if reason.kind == "neighbor" or (own := self._values(reason.subject, [node])) is None:
            return reason
        if reason.subject not in self._typical:
            sample = self._values(reason.subject, self._sample)
            self._typical[reason.subject] = float(np.median(np.asarray(sample)))
        return replace(reason, value=float(own[0]), typical=self._typical[reason.subject])

    def _values(self, subject: int | str, nodes: np.ndarray | list[int]) -> np.ndarray | None:
        """In the user's own units."""
        description = self.description
        if isinstance(subject, int):
            values = description.graph.features[nodes, np.full(len(nodes), subject)]
            return values if isinstance(values, np.ndarray) else values.toarray()
        if subject == DEGREES[0] and description.walks:
            return description.walks.degree[nodes, 0]
        summary = description.summaries.get(subject)
        return None if summary is None else summary[nodes]

    @cached_property
    def _typical_row(self) -> np.ndarray:
        x = self.description.x
        return np.median(x[:: 1 + len(x) // SAMPLE], axis=0)

    @cached_property
    def _suspicion(self) -> np.ndarray:
        """A node's chance and its neighbours', so that a shared item counts as well as a user."""
        walks, own = self.description.walks, self.chances.astype(np.float32)[:, None]
        return (own + walks.mean(own) if walks else own)[:, 0]
