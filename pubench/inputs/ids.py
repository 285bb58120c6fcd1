"""Ids are text. They match when they are equal, and a near miss is pointed out."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.inputs.notes import shown
from pubench.inputs.table import Table

Text: TypeAlias = pa.Array | pa.ChunkedArray
SAMPLE = 20_000
MOST = 0.5
ROUNDED = r"^\d([.,]\d+)?[eE]\+\d+$"  # as a spreadsheet saves a long number


def as_text(column: Text) -> Text:
    """A column as text, empty where missing. Columns that cannot be ids come out all empty."""
    # Integers turn into floats in a data frame as soon as one is missing.
    if pa.types.is_floating(column.type) and _are_integers(column):
        column = column.cast(pa.int64())
    try:
        return column.cast(pa.string()).fill_null("")
    except pa.ArrowException:
        return pa.repeat("", len(column))


def id_text(table: Table, at: int) -> Text:
    """The ids in a column, unless their type has already lost digits."""
    column = table.columns[at]
    if pa.types.is_floating(column.type) and pc.all(_exact(column)).as_py() is False:
        raise UsageError(
            f"In {table.origin}, {table.describe(at)} holds ids as floating-point numbers, which "
            "are too large to be exact. Store them as text or as integers."
        )
    return as_text(column)


def _are_integers(floats: Text) -> bool:
    return bool(pc.all(pc.and_(pc.equal(pc.floor(floats), floats), _exact(floats))).as_py())


def _exact(floats: Text) -> Text:
    return pc.less(pc.abs(floats), 2.0 ** (53 if floats.type == pa.float64() else 24))


def locate(values: Text, ids: Text) -> np.ndarray:
    """The position of each value among the ids, or -1."""
    return np.asarray(pc.index_in(values, value_set=ids).fill_null(-1))


def distinct(parts: Iterable[Text]) -> pa.Array:
    """The values that occur in any of the parts."""
    return pa.chunked_array([part.unique() for part in parts], pa.string()).unique()


def contains(column: Text, value: str) -> bool:
    return pc.index(column, value).as_py() >= 0


def sample(column: Text) -> Text:
    """Values from all over a column, as text."""
    return as_text(column.take(np.arange(0, len(column), len(column) // SAMPLE + 1)))


def share_found(values: Text, among: Text) -> float:
    """The share of a few values that occur in a column, however long that is."""
    found = among.filter(pc.is_in(among, value_set=values))
    return pc.mean(pc.is_in(values, value_set=found)).as_py() or 0.0


def is_counter(column: Text) -> bool:
    """Whether a column just numbers its rows, from 0 or from 1."""
    head = as_text(column[:1000]).to_pylist()
    counters = ([str(row + start) for row in range(len(head))] for start in (0, 1))
    return len(head) > 2 and head in counters


def is_distinct(column: Text) -> bool:
    """Whether a column's first values hardly repeat."""
    head = as_text(column[:1000])
    return len(head.unique()) > 0.8 * len(head) > 1


def loosely(ids: Text) -> Text:
    """Ids without what spreadsheets and exports change: case, `007` to `7`, `7` to `7.0`."""
    folded = pc.utf8_lower(pc.utf8_normalize(ids, "NFKD"))
    return pc.replace_substring_regex(folded, r"^['\x{feff}]?0*(.+?)(?:\.0+)?'?$", r"\1")


def near_miss(strangers: Text, ids: Text) -> str:
    """A sentence on why some values are not among the ids, or nothing."""
    strangers = strangers[:1000]
    twins = locate(loosely(strangers), loosely(ids))
    if (twins >= 0).any():
        at = int(np.argmax(twins >= 0))
        stranger, twin = strangers[at].as_py(), ids[int(twins[at])].as_py()
        return f" Ids are text, so {shown(stranger)} is not {shown(twin)}."
    if pc.any(pc.match_substring_regex(strangers, ROUNDED)).as_py():
        return " A spreadsheet seems to have rounded long ids into exponent notation."
    return ""
