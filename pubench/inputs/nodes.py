"""The nodes: their ids, and the columns that may be their features."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.core.graph import Matrix
from pubench.inputs import header, ids
from pubench.inputs.ids import Text
from pubench.inputs.notes import Notes, counted, examples, shown
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Table, words

ID_NAMES = (["id"], ["node", "id"], ["nodeid"], ["node"])
TOTALS = {"total", "totals", "grand total", "sum"}


@dataclass(frozen=True, eq=False)
class Nodes:
    ids: Text
    """Distinct, as text."""
    originals: Any
    """The ids in the type that they came in: an Arrow array or a list."""
    table: Table | None = None
    id_column: int = 0
    feature_columns: list[int] = field(default_factory=list)
    matrix: Matrix | None = None
    """Features that came as a matrix, in place of a table."""
    ordered: bool = True
    """Whether the user chose the order, so that a mask has a meaning."""


def likely_id_column(table: Table, choice: str | None) -> int:
    """The chosen column, or one called `id`, or the first."""
    if choice is not None:
        return table.find(choice)
    names = [words(name) for name in table.likely_names()]
    return next((names.index(name) for name in ID_NAMES if name in names), 0)


def open_nodes(table: Table, choice: str | None, notes: Notes) -> Table:
    """The table from its first real row on."""

    def is_header(row: list[str]) -> bool:
        return any(_names_ids(cell, choice) for cell in row) and len(row) > row.count("") + 1

    # Below a row that is mostly filled in, a cell that reads `id` is data.
    if table.undecided and (first := table.row(0)).count("") < len(first) / 2:
        return table
    return header.below_preamble(table, is_header, notes)


def read_nodes(table: Table, ends: list[Text], options: ReadOptions, notes: Notes) -> Nodes:
    """`ends` are the ids in the edges, which help to find the header and the id column."""
    if table.undecided:
        table = header.apply(table, _verdict(table, ends, options), notes)
    if len(table) == 0:
        raise UsageError(f"{table.origin} has no rows of nodes.")
    references = ids.distinct(map(ids.sample, ends))
    references = references.filter(pc.not_equal(references, ""))
    key = _id_column(table, references, options)
    _check_match(table, key, references)
    if words(table.name(key)) not in ID_NAMES:
        notes.decisions.append(f"{table.origin}: the ids are in {table.describe(key)}")
    table = _without_total(table, key, ends, notes)
    text = ids.id_text(table, key)
    if (row := pc.index(text, "").as_py()) >= 0:
        raise UsageError(
            f"Row {row + 1} of the data in {table.origin} has no id in {table.describe(key)}. "
            "Mend or delete it, or choose the ids with --id-column NAME."
        )
    columns = _feature_columns(table, key, options, notes)
    table = _without_duplicates(table, key, columns, options.duplicates, notes)
    return Nodes(ids.id_text(table, key), table.columns[key], table, key, columns)


def _names_ids(cell: str, choice: str | None) -> bool:
    if choice is not None and not choice.lstrip("-").isdigit():
        return cell.casefold() == choice.casefold()
    return words(cell) in ID_NAMES


def _verdict(table: Table, ends: list[Text], options: ReadOptions) -> header.Verdict | None:
    told = None if options.header is None else (options.header, "as told")
    if told and not ends:
        return told
    if header.has_index_header(table):
        return True, "it leaves the row numbers unnamed"
    key = likely_id_column(table, options.id_column)
    cell = table.row(0)[key]
    occurs = bool(cell) and any(ids.contains(end, cell) for end in ends)
    return header.judge_nodes(table, key, occurs, _names_ids(cell, options.id_column)) or told


def _id_column(table: Table, references: Text, options: ReadOptions) -> int:
    key = likely_id_column(table, options.id_column)
    settled = options.id_column is not None or words(table.name(key)) in ID_NAMES
    if settled or not (table.is_unnamed(key) or ids.is_counter(table.columns[key])):
        return key
    if len(references) == 0:
        numbered = table.is_unnamed(key) and ids.is_counter(table.columns[key])
        return 1 if numbered and len(table.columns) > 1 and _are_names(table.columns[1]) else key
    # Row numbers match any small whole numbers in the edges, but may not be the ids.
    found = ids.share_found(references, ids.as_text(table.columns[key]))
    for at in range(1, len(table.columns)):
        if not _are_names(table.columns[at]):
            continue
        share = ids.share_found(references, ids.as_text(table.columns[at]))
        if share < ids.MOST:
            continue
        if table.is_unnamed(key) and (found < ids.MOST or (at == 1 and share >= found)):
            return at
        if found >= ids.MOST:
            raise UsageError(
                f"In {table.origin}, both {table.describe(key)} and {table.describe(at)} match "
                f"the edges. Give --id-column {table.name(key)} or --id-column {table.name(at)}."
            )
    return key


def _check_match(table: Table, key: int, references: Text) -> None:
    def share(at: int) -> float:
        return ids.share_found(references, ids.as_text(table.columns[at]))

    if len(references) and share(key) < ids.MOST:
        best = max(range(len(table.columns)), key=share)
        if share(best) > ids.MOST:
            raise UsageError(
                f"Most ids in the edges are not in {table.describe(key)} of {table.origin}, but "
                f"{share(best):.0%} are in {table.describe(best)}. "
                f"Give --id-column {table.name(best)}."
            )


def _are_names(column: Text) -> bool:
    """Whether a column could be the ids: distinct values that are not fractions."""
    fractions = pc.match_substring_regex(ids.as_text(column[:1000]), r"^-?\d*[.,]\d+$")
    return ids.is_distinct(column) and not pc.any(fractions).as_py()


def _without_total(table: Table, key: int, ends: list[Text], notes: Notes) -> Table:
    last = ids.as_text(table.columns[key][-1:])[0].as_py()
    if last.lower().rstrip(":") not in TOTALS or any(ids.contains(end, last) for end in ends):
        return table
    notes.warnings.append(f"{table.origin}: skipped the last row, {shown(last)}, as a total")
    return table.rows(slice(None, -1))


def _feature_columns(table: Table, key: int, options: ReadOptions, notes: Notes) -> list[int]:
    chosen, excluded = table.find_all(options.features), table.find_all(options.exclude)
    notes.skipped_columns |= {table.name(at): "excluded" for at in sorted(excluded - {key})}
    index = {0} if table.is_unnamed(0) else set()
    return sorted((chosen or set(range(len(table.columns))) - index) - excluded - {key})


def _without_duplicates(
    table: Table, key: int, columns: list[int], keep: str, notes: Notes
) -> Table:
    text = ids.id_text(table, key)
    rows = np.arange(len(table))
    kept = rows[-1] - ids.locate(text, text[::-1]) if keep == "last" else ids.locate(text, text)
    repeats = np.flatnonzero(kept != rows)
    if len(repeats) == 0:
        return table
    for at in columns if keep == "error" else ():
        ours, theirs = (
            table.columns[at].take(side).to_pylist() for side in (kept[repeats], repeats)
        )
        pairs = enumerate(zip(ours, theirs, strict=True))
        if conflicts := [pair for pair, (a, b) in pairs if repr(a) != repr(b)]:
            first = conflicts[0]
            clashing = text.take(repeats[conflicts]).unique().to_pylist()
            raise UsageError(
                f"{table.origin} has conflicting rows for {counted(len(clashing), 'id')} in "
                f"{table.describe(key)}: {examples(clashing)}. For {shown(clashing[0])}, "
                f"{table.describe(at)} is both {shown(ours[first])} and {shown(theirs[first])}. "
                "Keep one row with --duplicates first or --duplicates last, or choose other ids "
                "with --id-column NAME."
            )
    notes.counts["duplicate_nodes"] = len(repeats)
    notes.decisions.append(f"{table.origin}: dropped {counted(len(repeats), 'duplicate row')}")
    return table.rows(np.flatnonzero(kept == rows))
