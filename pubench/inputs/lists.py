"""Lists of nodes, such as the known positives."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.core.graph import as_array
from pubench.inputs import delimited, ids, sources
from pubench.inputs.columns import TRUTH_VALUES
from pubench.inputs.keys import keyed, match_rows
from pubench.inputs.nodes import Nodes
from pubench.inputs.notes import Notes, examples
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Table, words

LABEL_WORDS = {"label", "y", "class", "target", "positive", "fraud", "confirmed"}


def read_list(
    source: Any, role: str, nodes: Nodes, options: ReadOptions, notes: Notes
) -> np.ndarray:
    """A mask of the nodes in a file, a data frame, a collection of ids or a boolean mask."""
    if not sources.is_path(source) and not sources.is_frame(source):
        values = as_array(source) if hasattr(source, "shape") else _collected(source, role)
        if len(values) and all(isinstance(value, bool | np.bool_) for value in values):
            return _checked_mask(np.array(values, bool), role, nodes)
        if isinstance(values, np.ndarray):
            values = values.ravel()
        table = sources.from_columns({"id": values}, f"the list of {role}")
    else:
        table = _open(source, role, nodes, options.separator, notes)
    table, key = keyed(table, nodes, options.positives_column, notes)
    _check_not_labels(table, key, role)
    mask = np.zeros(len(nodes.ids), bool)
    rows = match_rows(table, key, nodes, role, notes)
    mask[rows[rows >= 0]] = True
    return mask


def _collected(source: Any, role: str) -> list[Any]:
    if isinstance(source, dict) or not hasattr(source, "__iter__"):
        raise UsageError(
            f"The {role} must be a path, a list of ids or a mask, not {type(source).__name__}."
        )
    return [str(value) if isinstance(value, tuple) else value for value in source]


def _checked_mask(mask: np.ndarray, role: str, nodes: Nodes) -> np.ndarray:
    if not nodes.ordered:
        raise UsageError(f"A mask of the {role} needs nodes that have an order. List their ids.")
    if len(mask) != len(nodes.ids):
        raise UsageError(
            f"The mask of the {role} has {len(mask):,} values for {len(nodes.ids):,} nodes."
        )
    return mask


def _open(source: Any, role: str, nodes: Nodes, separator: str | None, notes: Notes) -> Table:
    if sources.is_frame(source) or Path(source).suffix.lower() in sources.PARQUET:
        return sources.read_table(source, role, separator, notes)
    data = sources.read_text(Path(source).expanduser())
    # Whole lines first, since an id such as `Smith, Ann` or `# 7` needs no quotes in a list.
    lines = [line.strip() for line in data.decode("utf-8-sig").splitlines() if line.strip()]
    column = pa.chunked_array([lines], pa.string())
    if ids.share_found(column, nodes.ids) >= ids.MOST and not any('"' in line for line in lines):
        return Table(str(source), [column], undecided=True)
    return delimited.parse(data, str(source), separator, notes)


def _check_not_labels(table: Table, key: int, role: str) -> None:
    """A table of labels, taken for a list, would make its negatives positives."""
    others = [at for at in range(len(table.columns)) if at != key and not table.is_unnamed(at)]
    for at in others:
        if len(others) == 1 or LABEL_WORDS.intersection(words(table.name(at))):
            values = set(pc.utf8_lower(ids.as_text(table.columns[at])).unique().to_pylist()) - {""}
            truths = {**TRUTH_VALUES, "0": 0, "1": 1, "0.0": 0, "1.0": 1, "-1": 0}
            if {truths.get(value) for value in values} == {0, 1}:
                raise UsageError(
                    f"{table.origin} looks like a table of labels: {table.describe(at)} holds "
                    f"{examples(sorted(values))}. Every listed node counts among the {role}, so "
                    "keep only their rows, or only the column of ids."
                )
