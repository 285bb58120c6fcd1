"""Lists and tables that refer to the nodes, such as the known positives."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.arrays import as_array
from pubench.core.errors import UsageError
from pubench.inputs import headers, ids, sources
from pubench.inputs.columns import ID_NAMES, stem
from pubench.inputs.network import Network
from pubench.inputs.notes import Notes, counted, examples, shown
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Table, Text, positions, words
from pubench.inputs.values import TRUTH_VALUES

LABEL_NAMES = (["label"], ["y"], ["class"], ["target"])
LABEL_WORDS = {
    *("label", "y", "class", "target", "positive", "confirmed", "verdict", "is"),
    *("fraud", "spam", "bot", "bad", "banned", "illicit", "malicious", "anomaly", "churn"),
}
NEGATIVE_WORDS = {
    *("negative", "legit", "legitimate", "licit", "benign", "clean", "genuine"),
    *("good", "normal", "human", "ham"),
}


def read_list(
    source: Any,
    role: str,
    network: Network,
    options: ReadOptions,
    notes: Notes,
    among: np.ndarray | None = None,
) -> np.ndarray:
    """A mask of the nodes in a file, a data frame, a collection of ids or a boolean mask."""
    if sources.is_table(source):
        table = _open(source, role, network, options, notes)
    else:
        listed = as_array(source).ravel() if hasattr(source, "shape") else _collected(source, role)
        if len(listed) and all(isinstance(value, bool | np.bool_) for value in listed):
            return _from_mask(np.array(listed, bool), role, network)
        table = sources.from_columns({"id": listed}, f"the list of {role}")
    table, key = with_id_column(table, network, options, notes)
    _refuse_labels(table, key, network, role)
    return np.isin(np.arange(len(network.ids)), match_rows(table, key, network, role, notes, among))


def aligned(source: Any, nodes: Any) -> Any:
    """A boolean pandas series aligns with the node table's index, or else is indexed by id."""
    if not isinstance(source, pd.Series) or source.dtype.kind != "b":
        return source
    source = source.fillna(False).astype(bool)
    if not isinstance(nodes, pd.DataFrame):
        numbered = np.array_equal(source.index, np.arange(len(source)))
        return source if numbered else source.index[source]
    if source.index.equals(nodes.index):
        return source
    same_kind = source.index.names == nodes.index.names and source.index.is_unique
    if same_kind and nodes.index.isin(source.index).all():  # say, since sorted or filtered
        return source.reindex(nodes.index)
    return source.index[source]


def _collected(source: Any, role: str) -> list[Any]:
    if isinstance(source, dict) or not hasattr(source, "__iter__"):
        raise UsageError(
            f"The {role} must be a path, a list of ids or a mask, not {type(source).__name__}."
        )
    return [str(value) if isinstance(value, tuple) else value for value in source]


def _from_mask(given: np.ndarray, role: str, network: Network) -> np.ndarray:
    order = network.given_order
    if order is None:
        raise UsageError(f"A mask of the {role} needs nodes that have an order. List their ids.")
    if len(given) != len(order) and network.kinds and network.main_kind is not None:
        fitting = np.flatnonzero(np.bincount(network.kinds.codes[order]) == len(given))
        kind = fitting[0] if len(fitting) == 1 else network.main_kind
        order = order[network.kinds.codes[order] == kind]
    if len(given) != len(order):
        raise UsageError(
            f"The mask of the {role} has {len(given):,} values for {len(order):,} nodes."
        )
    return np.isin(np.arange(len(network.ids)), order[given])


def _open(source: Any, role: str, network: Network, options: ReadOptions, notes: Notes) -> Table:
    """A text file is whole lines, since `Smith, Ann` needs no quotes; or a table; or has notes."""
    file = sources.open_source(source, role, notes)
    if isinstance(file, Table):
        return file
    lines = [line.strip() for line in file.data.decode("utf-8-sig").splitlines() if line.strip()]
    if lines[:1] == ["0"] and file.suffix == ".csv" and options.header is not False:
        _check_leading_zero(lines, file.origin, network)

    def fits(table: Table) -> bool:
        samples = map(table.sample, range(min(len(table.columns), 20)))
        return any(ids.share_found(sample, network.ids) >= ids.MOST for sample in samples)

    def listing(cells: list[str]) -> Table:
        return Table(file.origin, [pa.chunked_array([cells], pa.string())], undecided=True)

    exact = positions(pa.array(lines, pa.string()), network.ids) >= 0  # `7,0` is id and label
    if b'"' not in file.data and exact.sum() >= ids.MOST * len(lines) > 0:
        return listing(lines)
    with suppress(UsageError):
        if fits(sources.as_table(file, options.separator, Notes())):
            return sources.as_table(file, options.separator, notes)
    first_words = listing([re.split(r"\s\s|\t| #", line)[0] for line in lines if line[0] != "#"])
    if fits(first_words):
        notes.decisions.append(f"{file.origin}: took what follows each id for a note")
        return first_words
    return sources.as_table(file, options.separator, notes)


def _check_leading_zero(lines: list[str], origin: str, network: Network) -> None:
    """Node 0 leads a sorted list. Above another, or beside edges headed `0,1`, it is in doubt."""
    by_pandas = network.edges is not None and "0" in network.edges.table.likely_names()
    in_order = lines in (sorted(lines), sorted(sorted(lines), key=len))
    if (by_pandas or not in_order) and lines.count("0") == 1 and ids.contains(network.ids, "0"):
        raise UsageError(
            f"{origin} starts with 0, which may be a node or the header that pandas writes. "
            "If it is a node, put the line id above it; otherwise change it to id."
        )


def with_id_column(
    table: Table, network: Network, options: ReadOptions, notes: Notes
) -> tuple[Table, int]:
    """The table below its header, and its column of ids."""
    choice = options.positives_column
    key = _likely_key(table, network) if choice is None else table.find(choice)
    if table.undecided:
        table = headers.with_list_header(table, key, network.ids, notes)
    if len(table.columns) - table.hidden > 1:
        notes.decisions.append(f"{table.origin}: the ids are in {table.describe(key)}")
    if choice is None:
        _check_rivals(table, key, network, notes)
    return table, key


def _likely_key(table: Table, network: Network) -> int:
    """The column named as the nodes' ids are, or `id`, or the first that is not row numbers."""
    names, nodes = [words(name) for name in table.likely_names()], network.nodes
    theirs = [words(name) for name in nodes.table.likely_names()] if nodes else []
    id_name = theirs[nodes.key] if nodes and theirs else None
    for name in (id_name, *ID_NAMES):
        if name and name in names and not "".join(name).isdigit():
            return names.index(name)
    if len(names) < 2 or not table.is_unnamed(0):
        return 0
    part_of_nodes = id_name == [] and all(name in theirs for name in names)
    numbered = pc.all(pc.utf8_is_digit(table.text(0)[int(table.undecided) :])).as_py()
    return 1 if numbered and not part_of_nodes else 0


def _check_rivals(table: Table, key: int, network: Network, notes: Notes) -> None:
    """Another column may list nodes too, and where ids are small numbers, so do row numbers."""
    features = network.nodes.table.likely_names() if network.nodes else []
    for at, column in enumerate(table.columns[:20]):
        if at == key or table.is_unnamed(at) or table.name(at) in features:
            continue
        if ids.is_distinct(column) and ids.share_found(table.sample(at), network.ids) > 0.9:
            doubt = f"{table.place(at)} matches the nodes as well as {table.describe(key)} does."
            if ids.is_counter(table.columns[key]) or table.names is None:
                raise UsageError(f"{doubt} List one id a line, or give --positives-column NAME.")
            notes.warnings.append(f"{doubt} Only the latter was used.")


def match_rows(
    table: Table,
    key: int,
    network: Network,
    role: str,
    notes: Notes,
    among: np.ndarray | None = None,
) -> np.ndarray:
    """The node of each row, or -1. It is an error if most rows match none."""
    text = ids.checked_text(table, key)
    if among is None and network.kinds and network.main_kind is not None:
        codes, names = network.kinds
        found = [(network.locate(text, codes == kind) >= 0).sum() for kind in range(len(names))]
        name = stem(table.name(key))
        kind = max(
            range(len(names)),
            key=lambda at: (names[at] == name, found[at], at == network.main_kind),
        )
        notes.decisions.append(
            f"{table.origin}: the ids are of the kind {shown(names[kind])}. A header with the "
            "name of another kind chooses that one"
        )
        among = codes == kind
    rows = network.locate(text, among)
    unmatched = text.filter(np.asarray(pc.not_equal(text, "")) & (rows < 0)).unique()
    matched = len(np.unique(rows[rows >= 0]))
    if len(unmatched):
        what = (
            f"{len(unmatched):,} of {len(unmatched) + matched:,} {role} that match no node: "
            f"{examples(unmatched.to_pylist())}.{ids.near_miss(unmatched, network.ids)}"
        )
        if len(unmatched) > matched:
            raise UsageError(
                f"{table.origin} has {what}{_better_column(table, unmatched, network)}"
            )
        notes.counts[f"unmatched_{role}"] = len(unmatched)
        notes.warnings.append(f"{table.origin}: left out {what}")
    if (repeats := int((rows >= 0).sum()) - matched) > 0:
        notes.decisions.append(f"{table.origin}: {counted(repeats, 'row')} repeat an id")
    return rows


def _better_column(table: Table, unmatched: Text, network: Network) -> str:
    for at in range(len(table.columns)):
        if ids.share_found(table.sample(at), network.ids) > ids.MOST:
            choice = table.name(at)
            return f" Its {table.describe(at)} would match: give --positives-column {choice}."
    if network.nodes is None or (nodes := network.nodes.table).matrix is not None:
        return ""
    for at in range(len(nodes.columns)):
        if ids.share_found(unmatched[:1000], nodes.text(at)) > ids.MOST:
            return (
                f" They are in {nodes.describe(at)} of {nodes.origin}: list the nodes' ids, or "
                f"give --id-column {nodes.name(at)}."
            )
    return ""


def _refuse_labels(table: Table, key: int, network: Network, role: str) -> None:
    """A table of labels, taken for a list, would make its negatives positives."""
    others = [at for at in range(len(table.columns)) if at != key and not table.is_unnamed(at)]
    truths = {**TRUTH_VALUES, "0": 0, "1": 1, "0.0": 0, "1.0": 1, "-1": 0, "": 0, "x": 1, "ok": 0}
    # Rows of the node table may serve as a list, and then bring its flags with them.
    features = network.nodes.table.likely_names() if network.nodes and len(others) > 1 else []
    for at in others:
        name = words(table.name(at))
        cells = set(pc.utf8_lower(table.text(at)).unique().to_pylist())
        feature = table.names and table.names[at] in features and LABEL_WORDS.isdisjoint(name)
        flag = {truths.get(cell) for cell in cells} == {0, 1} and not feature
        classes = name in (*LABEL_NAMES, ["verdict"]) and len(cells) <= len(table) / 2
        negated = any(cell in NEGATIVE_WORDS or re.match("no[nt][ _-]", cell) for cell in cells)
        if len(cells) > 1 and (flag or classes or (negated and len(cells) <= 10)):
            raise UsageError(
                f"{table.origin} looks like a table of labels: {table.describe(at)} holds "
                f"{examples(sorted(cells))}. Every listed node counts among the {role}, so "
                "keep only their rows, or only the column of ids."
            )
