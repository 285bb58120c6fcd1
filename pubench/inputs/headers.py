"""Whether a table's first row is a header. Its ids decide: a real one occurs elsewhere."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.inputs.ids import is_counter
from pubench.inputs.notes import Notes, examples, shown
from pubench.inputs.table import Table, words
from pubench.inputs.values import is_missing, looks_numeric

HEAD = 200
PREAMBLE_ROWS = 12
ID_WORDS = {"id", "node", "source", "target", "src", "dst", "from", "to"}

Verdict = tuple[bool, str]
"""Whether the first row is a header, and why."""


def below_preamble(table: Table, is_header: Callable[[list[str]], bool], notes: Notes) -> Table:
    """Skip titles and export details that a spreadsheet has padded to the table's width."""
    if not table.undecided:
        return table
    rows = [table.row(at) for at in range(min(len(table) - 1, PREAMBLE_ROWS))]
    start = next((at for at, row in enumerate(rows) if is_header(row)), None)
    if start is None:
        start = next((at for at, row in enumerate(rows) if len(row) == 1 or any(row[1:])), 0)
    if start == 0:
        return table
    title = next(filter(None, rows[0]))
    notes.decisions.append(f"{table.origin}: skipped the rows above the header: {shown(title)}")
    return replace(table.rows(slice(start, None)), title=title)


def judge_edges(table: Table, ends: Sequence[int], occurs: bool, named: bool) -> Verdict | None:
    """`occurs`: an end of the first row is a node elsewhere. `named`: they read as names."""
    over_numbers = _text_over_numbers(table)
    if occurs:
        return None if named or over_numbers - set(ends) else (False, "its ids occur elsewhere")
    first = table.row(0)
    worded = over_numbers and not any(looks_numeric(first[at]) for at in ends)
    if named or worded or _reads_as_names(table, ends) or _lacks_their_digits(table, ends):
        return True, "its ids occur nowhere else"
    alike = all(_template(first[at]) in map(_template, _body(table, at)) for at in ends)
    if alike and not has_numbered_header(table):
        return False, "its ids look like the others"
    return None


def judge_nodes(table: Table, key: int, occurs: bool, named: bool) -> Verdict | None:
    """`occurs`: the first row's id is in an edge. `named`: it reads as a column's name."""
    first = table.row(0)
    others = [at for at in range(len(first)) if at != key]
    numeric = [at for at in others if _is_numeric(table, at)]
    over_numbers = _text_over_numbers(table) - {key}
    if len(over_numbers) > len(numeric) / 2 or (over_numbers and not occurs):
        return True, "it has text above numbers"
    if occurs:
        return None if named else (False, "its id occurs in the edges")
    if named or not first[key] or _reads_as_names(table, [key]):
        return True, "its id occurs nowhere else"
    if _are_consecutive([first[at] for at in others]):  # years, or numbered columns
        return None
    repeating = [at for at in others if len(set(body := _body(table, at))) <= len(body) / 2]
    recurs = [first[at] in _body(table, at) for at in repeating]
    if numeric or any(recurs) or _template(first[key]) in map(_template, _body(table, key)):
        return False, "it looks like the other rows"
    return (True, "its values occur nowhere else") if recurs else None


def judge_plain(table: Table) -> Verdict:
    """With no ids to tell, the first row is a header unless it has values or its cells recur."""
    cells = {at: cell for at, cell in enumerate(table.row(0)) if cell}
    recurs = [cell in _body(table, at) for at, cell in cells.items()]
    valued = any(looks_numeric(cell) or cell.lower() in ("yes", "no") for cell in cells.values())
    if valued or (any(recurs) and not all(recurs)):
        return False, "it looks like the other rows"
    return True, "its values occur nowhere else"


def has_index_header(table: Table) -> bool:
    """Whether the table starts as a data frame writes it: a blank cell above row numbers."""
    return not table.row(0)[0] and is_counter(table.columns[0][1:])


def has_numbered_header(table: Table) -> bool:
    """Whether the first row is `0,1`, as pandas writes above columns that have no names."""
    first = table.row(0)
    return table.separator == "," and first == [str(at) for at in range(len(first))]


def apply(table: Table, verdict: Verdict | None, notes: Notes) -> Table:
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
    kind = "a header" if header else "data"
    notes.decisions.append(f"{table.origin}: the first row is {kind} ({reason})")
    table = table.with_header(header)
    return _without_repeats(table, first) if header and first[0] != "0" else table


def _without_repeats(table: Table, header: list[str]) -> Table:
    """Files that were joined end to end repeat their header."""
    repeats = np.ones(len(table), bool)
    for column, name in zip(table.columns, header, strict=True):
        repeats &= np.asarray(pc.is_in(column, pa.array([name, f"\ufeff{name}"])))
        if not repeats.any():
            return table
    return table.rows(~repeats)


def _body(table: Table, column: int) -> list[str]:
    return table.columns[column][1:HEAD].to_pylist()


def _is_numeric(table: Table, column: int) -> bool:
    values = [value for value in set(_body(table, column)) if not is_missing(value)]
    return bool(values) and all(map(looks_numeric, values))


def _text_over_numbers(table: Table) -> set[int]:
    first = enumerate(table.row(0))
    text = [at for at, cell in first if not is_missing(cell) and not looks_numeric(cell)]
    return {at for at in text if _is_numeric(table, at)}


def _reads_as_names(table: Table, columns: Sequence[int]) -> bool:
    """Whether the first cells have words such as `id` or `from`, and the cells below do not."""
    cells = [table.columns[at][:HEAD].to_pylist() for at in columns]
    worded = [[bool(ID_WORDS.intersection(words(cell))) for cell in column] for column in cells]
    return all(column[0] and not any(column[1:]) for column in worded)


def _lacks_their_digits(table: Table, columns: Sequence[int]) -> bool:
    """Whether the first cells are words, above ids that all have a digit."""
    cells = [table.columns[at][:HEAD].to_pylist() for at in columns]
    digits = [[bool(re.search(r"\d", cell)) for cell in column if cell] for column in cells]
    return all(len(column) > 5 and not column[0] and all(column[1:]) for column in digits)


def _are_consecutive(cells: list[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 9]
    return len(cells) == len(numbers) > 1 and bool((np.diff(numbers) == 1).all())


def _template(text: str) -> str:
    return re.sub(r"\d+", "9", text)
