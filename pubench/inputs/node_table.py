"""The node table: its header, its column of ids, and the columns that may be features."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.inputs import headers, ids
from pubench.inputs.edge_table import EdgeTable
from pubench.inputs.notes import Notes, counted, shown
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Table, Text, words

ID_NAMES = (["id"], ["node", "id"], ["nodeid"], ["node"])
TOTALS = {"total", "totals", "grand total", "sum"}


@dataclass(frozen=True, eq=False)
class NodeTable:
    table: Table
    """One row for each id."""
    key: int
    features: list[int]


def below_titles(table: Table, options: ReadOptions, notes: Notes) -> Table:
    """The table from its first real row on."""

    def is_header(row: list[str]) -> bool:
        return any(_names_ids(cell, options) for cell in row) and len(row) > row.count("") + 1

    # Below a row that is mostly filled in, a cell that reads `id` is data.
    if table.undecided and (first := table.row(0)).count("") < len(first) / 2:
        return table
    return headers.below_preamble(table, is_header, notes)


def likely_ids(table: Table, options: ReadOptions) -> Table:
    """The one column that probably holds the ids, before the edges can tell."""
    return replace(table, columns=[table.columns[_likely_id_column(table, options)]])


def find_columns(
    table: Table, edges: EdgeTable | None, options: ReadOptions, notes: Notes
) -> NodeTable:
    """The ids in the edges help to find the header and the id column."""
    ends = [edges.table.columns[at] for at in edges.ends] if edges else []
    if table.undecided:
        table = headers.apply(table, _header(table, ends, options), notes)
    if len(table) == 0:
        raise UsageError(f"{table.origin} has no rows of nodes.")
    key = 0
    if not table.fixed_ids:
        samples = [edges.table.sample(at) for at in edges.ends] if edges else []
        key = _id_column(table, samples, options)
        if words(table.name(key)) not in ID_NAMES:
            notes.decisions.append(f"{table.origin}: the ids are in {table.describe(key)}")
        last = table.rows(slice(-1, None)).text(key)[0].as_py()
        if last.lower().rstrip(":") in TOTALS and not any(ids.contains(e, last) for e in ends):
            notes.warnings.append(f"{table.origin}: skipped the last row, {shown(last)}, a total")
            table = table.rows(slice(None, -1))
    text = ids.id_text(table, key)
    if (row := pc.index(text, "").as_py()) >= 0:
        raise UsageError(
            f"Row {row + 1} of the data in {table.origin} has no id in {table.describe(key)}. "
            "Mend or delete it, or choose the ids with --id-column NAME."
        )
    ids.refuse_rounded(text, table.origin)
    features = _feature_columns(table, key, options, notes)
    table = _without_duplicates(table, key, features, options.duplicates, notes)
    return NodeTable(table, key, features)


def _names_ids(cell: str, options: ReadOptions) -> bool:
    if options.id_column is not None and not options.id_column.lstrip("-").isdigit():
        return cell.casefold() == options.id_column.casefold()
    return words(cell) in ID_NAMES


def _likely_id_column(table: Table, options: ReadOptions) -> int:
    """The chosen column, or one called `id`, or the first."""
    if table.fixed_ids:
        return 0
    if options.id_column is not None:
        return table.find(options.id_column)
    names = [words(name) for name in table.likely_names()]
    return next((names.index(name) for name in ID_NAMES if name in names), 0)


def _header(table: Table, ends: list[Text], options: ReadOptions) -> headers.Verdict | None:
    told = None if options.header is None else (options.header, "as told")
    if told and (not ends or headers.has_numbered_header(table)):
        return told
    if headers.has_index_header(table):
        return True, "it leaves the row numbers unnamed"
    if headers.has_numbered_header(table) and len(table.columns) > 2:
        return True, "it numbers the columns"
    key = _likely_id_column(table, options)
    cell = table.row(0)[key]
    occurs = bool(cell) and any(ids.contains(end, cell) for end in ends)
    return headers.judge_nodes(table, key, occurs, _names_ids(cell, options)) or told


def _id_column(table: Table, samples: list[Text], options: ReadOptions) -> int:
    """`samples` are ids at the two ends. The table may describe the nodes at one end alone."""

    def share(at: int) -> float:
        return max((ids.share_found(sample, table.text(at)) for sample in samples), default=0)

    key = _likely_id_column(table, options)
    found = share(key)
    settled = options.id_column is not None or words(table.name(key)) in ID_NAMES
    index, counter = table.is_unnamed(key), ids.is_counter(table.columns[key])
    if not settled and (index or counter):  # row numbers match any small numbers in the edges
        rivals = (at for at in range(1, len(table.columns)) if ids.is_distinct(table.columns[at]))
        if not samples:
            return 1 if index and counter and next(rivals, None) == 1 else key
        for at in (at for at in rivals if share(at) >= ids.MOST):
            if index and (found < ids.MOST or (at == 1 and share(at) >= found)):
                return at
            if found >= ids.MOST:
                raise UsageError(
                    f"In {table.origin}, both {table.describe(key)} and {table.describe(at)} "
                    f"match the edges. Give --id-column {table.name(key)} or "
                    f"--id-column {table.name(at)}."
                )
    if samples and found < ids.MOST:
        best = max(range(len(table.columns)), key=share)
        if share(best) > ids.MOST:
            raise UsageError(
                f"Most ids in the edges are not in {table.describe(key)} of {table.origin}, but "
                f"{share(best):.0%} are in {table.describe(best)}. "
                f"Give --id-column {table.name(best)}."
            )
    return key


def exclusions(table: Table | None, options: ReadOptions, notes: Notes) -> list[str]:
    """The choices in `exclude`, less those that name a column of the edges alone."""
    of_edges = {name.casefold() for name in notes.skipped_edge_columns}
    choices: list[str] = []
    for choice in options.exclude:
        whole = choice.casefold() in of_edges or (table is not None and table.named(choice))
        choices += [choice] if whole else map(str.strip, choice.replace("+", ",").split(","))
    return [c for c in choices if c.casefold() not in of_edges or (table and table.named(c))]


def _feature_columns(table: Table, key: int, options: ReadOptions, notes: Notes) -> list[int]:
    chosen = table.find_all(options.features)
    skipped = dict.fromkeys(table.find_all(exclusions(table, options, notes)), "excluded")
    if table.is_unnamed(0) and 0 not in chosen:
        skipped[0] = "row numbers"
    named = (at for at in sorted(skipped) if at != key and at >= table.hidden)
    notes.skipped_columns |= {table.name(at): skipped[at] for at in named}
    return sorted((chosen or set(range(len(table.columns)))) - skipped.keys() - {key})


def _without_duplicates(
    table: Table, key: int, columns: list[int], keep: str, notes: Notes
) -> Table:
    text, rows = table.text(key), np.arange(len(table))
    if len(text.unique()) == len(text):
        return table
    kept = (
        rows[-1] - ids.positions(text, text[::-1]) if keep == "last" else ids.positions(text, text)
    )
    repeats = np.flatnonzero(kept != rows)
    for at in columns if keep == "error" else ():
        cells = (table.columns[at].take(side).to_pylist() for side in (kept[repeats], repeats))
        for row, first, second in zip(repeats, *cells, strict=True):
            if repr(first) != repr(second):
                raise UsageError(
                    f"{table.origin} has conflicting rows for the id {shown(text[row])} in "
                    f"{table.describe(key)}: {table.describe(at)} is both {shown(first)} and "
                    f"{shown(second)}. Keep one row with --duplicates first or --duplicates last, "
                    "or choose other ids with --id-column NAME."
                )
    notes.counts["duplicate_nodes"] = len(repeats)
    notes.decisions.append(f"{table.origin}: dropped {counted(len(repeats), 'duplicate row')}")
    return table.rows(kept == rows)
