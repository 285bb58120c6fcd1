"""The ways in: a graph to rank, and a plain table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pubench.core.graph import Graph
from pubench.inputs import ids, sources
from pubench.inputs.assembly import read_own
from pubench.inputs.notes import Notes
from pubench.inputs.options import ReadOptions


@dataclass(frozen=True, eq=False)
class Inputs:
    graph: Graph
    ids: ids.Text
    originals: Any
    positive_mask: np.ndarray
    negative_mask: np.ndarray
    rankable: np.ndarray
    notes: Notes

    def locate(self, values: Any) -> np.ndarray:
        return ids.locate(ids.as_text(pa.chunked_array([values])), self.ids)


def read_inputs(
    edges: Any,
    nodes: Any,
    positives: Any,
    negatives: Any,
    options: ReadOptions,
    reviewed: Sequence[str] = (),
) -> Inputs:
    own = read_own(edges, nodes, positives, negatives, options)
    own.notes.node_columns |= dict.fromkeys(own.numeric, "number")
    own.notes.node_columns |= dict.fromkeys(own.categorical, "category")
    masks = own.positive_mask, own.negative_mask, np.ones_like(own.positive_mask)
    return Inputs(own.graph, own.ids, own.originals, *masks, own.notes)


def read_table(source: Any, role: str, options: ReadOptions) -> dict[str, list[str]]:
    table = sources.read_table(source, role, options.separator, Notes())
    table = table.with_header(table.undecided)
    return {table.name(at): ids.as_text(each).to_pylist() for at, each in enumerate(table.columns)}
