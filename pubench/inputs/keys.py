"""Tables that refer to nodes, such as lists and labels: their header, id column and matches."""

import numpy as np
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.inputs import ids
from pubench.inputs.ids import Text
from pubench.inputs.nodes import ID_NAMES, Nodes
from pubench.inputs.notes import Notes, counted, examples, shown
from pubench.inputs.table import Table, words


def keyed(table: Table, nodes: Nodes, choice: str | None, notes: Notes) -> tuple[Table, int]:
    """The table below its header, and its column of ids. A first row that names a node is data."""
    key = _likely_key(table, nodes) if choice is None else table.find(choice)
    if table.undecided:
        first = table.row(0)[key]
        # A cell with digits that matches no node is counted as a stray id. pandas writes `0`.
        like_name = first == "0" or not any(map(str.isdigit, first))
        indexed = key > 0 and not table.row(0)[0]
        header = indexed or (like_name and not ids.contains(nodes.ids, first))
        kind = "a header" if header else "data"
        notes.decisions.append(f"{table.origin}: the first row is {kind} ({shown(first)})")
        if first == "0" and not header:
            notes.warnings.append(
                f"{table.origin}: took the first row, 0, for a node. If pandas wrote it as a "
                "header, delete it."
            )
        table = table.with_header(header)
    if len(table.columns) - table.hidden > 1:
        notes.decisions.append(f"{table.origin}: the ids are in {table.describe(key)}")
    if choice is None:
        _check_rivals(table, key, nodes, notes)
    return table, key


def _likely_key(table: Table, nodes: Nodes) -> int:
    """The column named as the nodes' ids are, or `id`, or the first that is not row numbers."""
    names = [words(name) for name in table.likely_names()]
    theirs = [words(name) for name in nodes.table.likely_names()] if nodes.table else []
    id_name = theirs[nodes.id_column] if theirs else None
    for name in (id_name, *ID_NAMES):
        if name and name in names and not "".join(name).isdigit():
            return names.index(name)
    if names[:1] != [[]] or len(names) == 1:
        return 0
    index = ids.as_text(table.columns[0][1:] if table.undecided else table.columns[0])
    part_of_nodes = id_name == [] and all(name in theirs for name in names)
    return 0 if part_of_nodes or not pc.all(pc.utf8_is_digit(index)).as_py() else 1


def _check_rivals(table: Table, key: int, nodes: Nodes, notes: Notes) -> None:
    """Another column may list nodes too, and where ids are small numbers, so do row numbers."""
    features = nodes.table.likely_names() if nodes.table else []
    for at, column in enumerate(table.columns[:20]):
        if at == key or table.is_unnamed(at) or table.name(at) in features:
            continue
        if ids.is_distinct(column) and ids.share_found(ids.sample(column), nodes.ids) > 0.9:
            doubt = (
                f"In {table.origin}, {table.describe(at)} matches the nodes as well as "
                f"{table.describe(key)} does."
            )
            if ids.is_counter(table.columns[key]) or table.names is None:
                raise UsageError(f"{doubt} List one id a line, or give --positives-column NAME.")
            notes.warnings.append(f"{doubt} Only the latter was used.")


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
