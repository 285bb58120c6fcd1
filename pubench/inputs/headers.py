"""Whether a table's first row is a header. Its ids decide: a real one occurs elsewhere."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.inputs import columns, ids
from pubench.inputs.notes import Notes, examples, shown
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Table, Text, words
from pubench.inputs.values import MISSING, looks_numeric

HEAD = 200
PREAMBLE_ROWS = 12
ID_WORDS = {"id", "node", "source", "target", "src", "dst", "from", "to"}
TOLD = "as told"

Verdict = tuple[bool, str]
"""Whether the first row is a header, and why."""


def with_headers(
    edges: Table | None, nodes: Table | None, options: ReadOptions, notes: Notes
) -> tuple[Table | None, Table | None]:
    """Both tables below their titles and headers. The ids in each help to judge the other."""

    def heads_nodes(row: list[str]) -> bool:
        return any(_names_ids(cell, options) for cell in row) and len(row) > row.count("") + 1

    def heads_edges(row: list[str]) -> bool:
        assert edges is not None
        return _names_ends(row, options) and not _occurs_elsewhere(edges, row, (0, 1))

    # Below a row that is mostly filled in, a cell that reads `id` is data.
    if nodes and nodes.undecided and nodes.row(0).count("") >= len(nodes.columns) / 2:
        nodes = _below_preamble(nodes, heads_nodes, notes)
    if edges and edges.undecided:
        if options.header is None:
            edges = _below_counts(edges, options, notes)
        if options.header is not False and not _names_ends(edges.row(0), options):
            edges = _below_preamble(edges, heads_edges, notes)
        edges = _apply(edges, _judge_edges(edges, nodes, options), notes)
    if nodes and nodes.undecided:
        nodes = _apply(nodes, _judge_nodes(nodes, edges, options), notes)
    return edges, nodes


def with_list_header(table: Table, key: int, node_ids: Text, notes: Notes) -> Table:
    """A first row that names a node is data, and so is a stray id: a cell with digits."""
    first = table.row(0)[key]
    like_name = first == "0" or not any(map(str.isdigit, first))  # pandas writes `0`
    indexed = key > 0 and table.is_unnamed(0)
    header = indexed or (like_name and not ids.contains(node_ids, first))
    return _apply(replace(table, title=None), (header, shown(first)), notes)


def with_plain_header(table: Table, notes: Notes) -> Table:
    """With no ids to tell, the first row is a header unless it has values or its cells recur."""
    table = replace(_below_preamble(table, lambda row: False, notes), title=None)
    cells = {at: cell for at, cell in enumerate(table.row(0)) if cell}
    recurs = [cell in table.columns[at][1:HEAD].to_pylist() for at, cell in cells.items()]
    valued = any(looks_numeric(cell) or cell.lower() in ("yes", "no") for cell in cells.values())
    return _apply(table, (not valued and (all(recurs) or not any(recurs)), "by its cells"), notes)


def _below_preamble(table: Table, is_header: Callable[[list[str]], bool], notes: Notes) -> Table:
    """Skip titles and export details that a spreadsheet has padded to the table's width."""
    rows = [table.row(at) for at in range(min(len(table) - 1, PREAMBLE_ROWS))]
    start = next((at for at, row in enumerate(rows) if is_header(row)), None)
    if start is None:
        start = next((at for at, row in enumerate(rows) if len(row) == 1 or any(row[1:])), 0)
    if start == 0:
        return table
    title = next(filter(None, rows[0]))
    notes.decisions.append(f"{table.origin}: skipped the rows above the header: {shown(title)}")
    return replace(table.rows(slice(start, None)), title=title)


def _below_counts(table: Table, options: ReadOptions, notes: Notes) -> Table:
    """Skip a first line that counts the nodes and the edges: `34 78`, or a matrix's `34 34 78`."""
    line, below = " ".join(table.row(0)).strip(), table.rows(slice(1, None))
    counts = re.fullmatch(r"([0-9]{1,10})(?: \1)? ([1-9][0-9]{0,11})", line)
    if not counts or len(below) not in (int(counts[2]), 2 * int(counts[2])):  # or both ways
        return table
    names, _ = ids.factorize(below, columns.likely_ends(table, options))
    if int(counts[1]) < len(names):
        return table
    if int(counts[1]) > len(names) or ids.contains(names, counts[2]):
        raise UsageError(
            f"{table.origin} starts with {shown(line)}, which may count its nodes and edges or may "
            "be an edge. Give --header to skip it, or --no-header to keep it."
        )
    notes.decisions.append(f"{table.origin}: skipped the counts of nodes and edges: {shown(line)}")
    return below


def _names_ends(row: list[str], options: ReadOptions) -> bool:
    choices = (options.source_column, options.target_column, *options.edge_roles)
    chosen = {name.casefold() for name in choices if name and any(map(str.isalpha, name))}
    by_choice = any(cell.casefold() in chosen for cell in row)
    return by_choice or columns.named_ends(row) is not None or columns.names_two_kinds(row[:2])


def _names_ids(cell: str, options: ReadOptions) -> bool:
    if options.id_column is not None and not options.id_column.lstrip("-").isdigit():
        return cell.casefold() == options.id_column.casefold()
    return words(cell) in columns.ID_NAMES


def _occurs_elsewhere(table: Table, row: list[str], ends: tuple[int, int]) -> bool:
    """Whether an end of the row is in another edge. Copies of the row itself do not count."""
    (a, b), (source, target) = ([side[at] for at in ends] for side in (row, table.columns))
    if pc.any(pc.xor(pc.equal(source, a), pc.equal(target, b))).as_py():
        return True
    return a != b and bool(pc.any(pc.or_(pc.equal(source, b), pc.equal(target, a))).as_py())


def _judge_edges(table: Table, nodes: Table | None, options: ReadOptions) -> Verdict | None:
    if options.header is not None:
        return options.header, TOLD
    first, ends = table.row(0), columns.likely_ends(table, options)
    named, occurs = _names_ends(first, options), _occurs_elsewhere(table, first, ends)
    if not nodes:
        return _judge(table, ends, occurs, named)
    node_ids = nodes.columns[columns.likely_id_column(nodes, options)][int(nodes.undecided) :]
    if not any(ids.contains(node_ids, first[at]) for at in ends) and (named or not occurs):
        # Between no nodes, the row is left out whichever it is.
        return _judge(table, ends, False, named) or (True, "its ids occur nowhere else")
    if _is_numbered(table) and nodes.undecided and not nodes.row(0)[0].isdigit():
        return None  # files that one program wrote have a header each, or none has
    return _judge(table, ends, True, named)


def _judge_nodes(table: Table, edges: Table | None, options: ReadOptions) -> Verdict | None:
    told = None if options.header is None else (options.header, TOLD)
    if told and (not edges or _is_numbered(table)):
        return told
    if _is_numbered(table) and len(table.columns) > 2:
        return True, "it numbers the columns"
    key = columns.likely_id_column(table, options)
    cell = table.row(0)[key]
    ends = [edges.columns[at] for at in columns.likely_ends(edges, options)] if edges else []
    occurs = bool(cell) and any(ids.contains(end, cell) for end in ends)
    return _judge(table, [key], occurs, _names_ids(cell, options)) or told


def _judge(table: Table, keys: Sequence[int], occurs: bool, named: bool) -> Verdict | None:
    """`occurs`: an id in the first row is a node elsewhere. `named`: it reads as a header."""
    first, *rows = zip(*(column[:HEAD].to_pylist() for column in table.columns), strict=True)
    rows = [row for row in rows if row != first]
    below = [{row[at] for row in rows} for at in range(len(first))]
    others = [at for at in range(len(first)) if at not in keys]

    def stands_out(at: int, test: Callable[[str], bool]) -> bool:
        return test(first[at]) and not any(test(cell) for cell in below[at] if cell)

    textual = (at for at in range(len(first)) if stands_out(at, _is_text))
    over_numbers = {at for at in textual if any(map(looks_numeric, below[at]))}
    if not first[0] and ids.is_counter(table.columns[0][1:]):
        return True, "it leaves the row numbers unnamed"
    if len(over_numbers - set(keys)) > 1 or (over_numbers and not occurs):
        return True, "it has text above numbers"
    if occurs:
        return None if named or over_numbers - set(keys) else (False, "its ids occur elsewhere")
    if named or all(not first[at] or stands_out(at, _has_id_word) for at in keys):
        return True, "its ids occur nowhere else"
    if _is_numbered(table):
        return None
    if all(_template(first[at]) in map(_template, below[at]) for at in keys):
        return False, "its ids look like the others"
    if _are_consecutive([first[at] for at in others]):  # years, or numbered columns
        return None
    repeating = [at for at in others if len(below[at]) <= len(rows) / 2]
    recurs = any(first[at] in below[at] for at in repeating)
    if recurs or any(looks_numeric(first[at]) for at in others):
        return False, "it looks like the other rows"
    if repeating or (len(rows) >= 5 and all(stands_out(at, _lacks_digits) for at in keys)):
        return True, "it is unlike the other rows"
    return None


def _apply(table: Table, verdict: Verdict | None, notes: Notes) -> Table:
    """Take the first row as a header or as data, and say so."""
    first = table.row(0)
    if verdict is None:
        raise UsageError(
            f"Cannot tell whether the first row of {table.origin} ({examples(first)}) is a "
            "header or data. Give --header or --no-header."
        )
    header, reason = verdict
    if table.title and not header:
        raise UsageError(
            f"{table.origin} starts with {shown(table.title)}, which does not have the "
            f"{len(first)} fields of its rows. Mend that line or, if it is a title, delete it."
        )
    if not header and reason != TOLD and _is_numbered(table):
        notes.warnings.append(
            f"{table.origin}: took the first row, {','.join(first)}, for data. If pandas wrote it "
            "as a header, delete it."
        )
    kind = "a header" if header else "data"
    notes.decisions.append(f"{table.origin}: the first row is {kind} ({reason})")
    table = table.with_header(header)
    return _without_repeats(table, first) if header and not first[0].isdecimal() else table


def _without_repeats(table: Table, header: list[str]) -> Table:
    """Files that were joined end to end repeat their header. A row of numbers may be data."""
    repeats = np.ones(len(table), bool)
    for column, name in zip(table.columns, header, strict=True):
        repeats &= np.asarray(pc.is_in(column, pa.array([name, f"\ufeff{name}"])))
        if not repeats.any():
            return table
    return table.rows(~repeats)


def _is_numbered(table: Table) -> bool:
    """Whether the first row is `0,1`, as pandas writes above columns that have no names."""
    first = table.row(0)
    return (table.separator == "," or len(first) == 1) and first == [*map(str, range(len(first)))]


def _are_consecutive(cells: list[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 9]
    return len(cells) == len(numbers) > 1 and bool((np.diff(numbers) == 1).all())


def _is_text(cell: str) -> bool:
    return cell.lower() not in MISSING and not looks_numeric(cell)


def _has_id_word(cell: str) -> bool:
    return not ID_WORDS.isdisjoint(words(cell))


def _lacks_digits(cell: str) -> bool:
    return not re.search(r"\d", cell)


def _template(text: str) -> str:
    return re.sub(r"\d+", "9", text)
