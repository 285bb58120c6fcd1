"""Lists of nodes, such as the known positives."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.data.graph import as_array
from pubench.data.own import delimited, ids, sources
from pubench.data.own.columns import TRUTH_VALUES
from pubench.data.own.ids import Text
from pubench.data.own.nodes import ID_NAMES, Nodes
from pubench.data.own.notes import Notes, counted, examples, shown
from pubench.data.own.options import ReadOptions
from pubench.data.own.table import Table, words
from pubench.errors import UsageError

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


def keyed(table: Table, nodes: Nodes, choice: str | None, notes: Notes) -> tuple[Table, int]:
    """The table below its header, and its column of ids. A first row that names a node is data."""
    key = _likely_key(table, nodes, choice)
    if table.undecided:
        first = table.row(0)[key]
        indexed = key > 0 and not table.row(0)[0]
        # A cell with digits that matches no node is counted as a stray id. pandas writes `0`.
        like_name = first == "0" or not any(map(str.isdigit, first))
        header = indexed or (like_name and not ids.contains(nodes.ids, first))
        if header:
            notes.decisions.append(f"{table.origin}: the first row is a header ({shown(first)})")
        table = table.with_header(header)
    return table, key


def _likely_key(table: Table, nodes: Nodes, choice: str | None) -> int:
    if choice is not None:
        return table.find(choice)
    names = [words(name) for name in table.likely_names()]
    theirs = [words(nodes.table.name(nodes.id_column))] if nodes.table and nodes.table.names else []
    for name in [*theirs, *ID_NAMES]:
        if name in names and not "".join(name).isdigit():
            return names.index(name)
    if names[:1] == [[]] and len(names) > 1:  # a data frame's index holds the ids, or row numbers
        second = ids.as_text(table.columns[1][1:] if table.undecided else table.columns[1])
        distinct = len(second.unique()) > len(second) / 2
        if ids.share_found(second, nodes.ids) > ids.MOST and (distinct or len(names) == 2):
            return 1
    return 0


def match_rows(table: Table, key: int, nodes: Nodes, role: str, notes: Notes) -> np.ndarray:
    """The node of each row, or -1. It is an error if most rows match none."""
    text = ids.id_text(table, key)
    rows = ids.locate(text, nodes.ids)
    given = np.asarray(pc.not_equal(text, ""))
    strangers: Text = text.filter(given & (rows < 0)).unique()
    matched = len(np.unique(rows[rows >= 0]))
    if len(strangers):
        what = (
            f"{len(strangers):,} of {len(strangers) + matched:,} {role} that match no node: "
            f"{examples(strangers.to_pylist())}.{ids.near_miss(strangers, nodes.ids)}"
        )
        if len(strangers) > matched:
            raise UsageError(f"{table.origin} has {what}{_better_column(table, text, nodes)}")
        notes.counts[f"unmatched_{role}"] = len(strangers)
        notes.warnings.append(f"{table.origin}: left out {what}")
    if (repeats := int((rows >= 0).sum()) - matched) > 0:
        notes.decisions.append(f"{table.origin}: {counted(repeats, 'row')} repeat an id")
    return rows


def _better_column(table: Table, text: Text, nodes: Nodes) -> str:
    for at, column in enumerate(table.columns):
        if ids.share_found(ids.sample(column).unique(), nodes.ids) > ids.MOST:
            return (
                f" Its {table.describe(at)} would match: give --positives-column {table.name(at)}."
            )
    for at, column in enumerate(nodes.table.columns if nodes.table else []):
        if nodes.table and ids.share_found(ids.sample(text), ids.as_text(column)) > ids.MOST:
            return (
                f" They are in {nodes.table.describe(at)} of {nodes.table.origin}: list the nodes' "
                f"ids, or give --id-column {nodes.table.name(at)}."
            )
    return ""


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
