"""Ids are text. They match when they are equal, or when an export has only respelled them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.core.files import FORMULA
from pubench.inputs.notes import examples, shown
from pubench.inputs.table import Table, Text, as_text, matching, positions

MOST = 0.5
FRACTION = r"^-?\d*[.,]\d+$"
EXPONENT = r"^-?\d(?:(?:[.,]\d+)?[eE]\+|\.\d+[eE])\d\d?$"
RESPELLINGS = {
    rf"^'({FORMULA.removeprefix('^')})": r"\1",  # as pubench guards a spreadsheet
    r'^"(.+)"$': r"\1",
    r"^(-?(?:0|[1-9]\d*))[.,](?:00?|0{4,})$": r"\1",  # three zeros may be a thousand
}


def checked_text(table: Table, at: int) -> Text:
    """The ids in a column, unless they have lost digits."""
    refuse_rounded(text := _exact_text(table, at), table.origin)
    return text


def _exact_text(table: Table, at: int) -> Text:
    column = table.columns[at]
    if pa.types.is_floating(column.type):
        largest = pc.max(pc.abs(column.cast(pa.float64()))).as_py() or 0
        if largest >= 2 ** (53 if column.type == pa.float64() else 24):
            raise UsageError(
                f"{table.place(at)} holds ids as floating-point numbers, which are too large to "
                "be exact. Store them as text or as integers."
            )
    return as_text(column)


def are_integers(ids: Text) -> bool:
    """Whether all are whole numbers as a program writes them, with no sign or leading zero."""
    if not pc.all(pc.ascii_is_decimal(ids), skip_nulls=False).as_py():
        return False
    return pc.all(pc.equal(ids.filter(pc.starts_with(ids, "0")), "0"), min_count=0).as_py()


def plain(ids: Text) -> Text:
    """Without what exports add: `101.0`, `1.01e+02` and `"101"` are `101`."""
    if are_integers(ids) or not matching(ids, "|".join([*RESPELLINGS, EXPONENT])).any():
        return ids
    for pattern, replacement in RESPELLINGS.items():
        ids = pc.replace_substring_regex(ids, pattern, replacement)
    values = _exponent_values(ids)
    exact = (values % 1 == 0) & (np.abs(values) < 2**53)
    integers = pa.array(np.where(exact, values, 0).astype(np.int64)).cast(pa.string())
    return pc.if_else(exact, integers, ids)


def _exponent_values(ids: Text) -> np.ndarray:
    numbers = pc.if_else(matching(ids, EXPONENT), pc.replace_substring(ids, ",", "."), "nan")
    return np.asarray(numbers.cast(pa.float64()))


def refuse_rounded(ids: Text, origin: str) -> None:
    """R writes 100000 as `1e+05` and loses nothing, but Excel's `1.23457E+14` has lost digits."""
    if are_integers(ids) or not len(ids := ids.filter(matching(ids, EXPONENT))):
        return
    values = np.abs(_exponent_values(ids))
    digits = np.asarray(pc.binary_length(pc.replace_substring_regex(ids, r"[eE].*|\D", "")))
    suspect = ((values >= 1e11) & matching(ids, r"\+")) | matching(ids, r"[.,]\d+E\+")
    if (rounded := (values >= 2**53) | (suspect & (values >= 10.0**digits))).any():
        raise UsageError(
            f"{origin} has ids that a spreadsheet has rounded, or a program that held them as "
            f"floats, which merges nodes: {examples(ids.filter(rounded)[:4].to_pylist())}. "
            "Export them again as text."
        )


def locate(values: Text, ids: Text) -> np.ndarray:
    """The position of each value among the ids, or -1."""
    found = positions(values, ids).copy()
    if (missed := found < 0).any():
        found[missed] = positions(plain(values.filter(missed)), plain(ids))
    return found


def factorize(table: Table, columns: Sequence[int]) -> tuple[pa.Array, np.ndarray]:
    """The distinct ids in some columns, and each cell's position among them: `[columns, rows]`."""
    if (numbers := _small_integers([table.columns[at] for at in columns])) is not None:
        present = np.zeros(numbers.max() + 1, bool)  # ten times as quick as hashing the text
        present[numbers] = True
        names = pa.array(np.flatnonzero(present)).cast(pa.string())
        return names, numbers if present.all() else (present.cumsum(dtype=np.int32) - 1)[numbers]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # hashing waits on memory, a column a core
        encoded = list(pool.map(pc.dictionary_encode, (_exact_text(table, at) for at in columns)))
    joined = pa.chunked_array([column.combine_chunks() for column in encoded]).combine_chunks()
    return joined.dictionary, np.asarray(joined.indices).reshape(len(columns), -1)


def _small_integers(columns: list[pa.ChunkedArray]) -> np.ndarray | None:
    numbers = np.empty((len(columns), len(columns[0])), np.int32)
    for row, column in zip(numbers, columns, strict=True):
        typed = pa.types.is_integer(column.type) and not column.null_count
        if not (typed or (column.type == pa.string() and are_integers(column))):
            return None
        try:
            np.concatenate(column.cast(pa.int32()).chunks, out=row)
        except pa.ArrowInvalid:
            return None
    return numbers if numbers.min() >= 0 and numbers.max() < 10 * numbers.size else None


def contains(column: Text, value: str) -> bool:
    spellings = pa.array([value, f"{value}.0", plain(pa.array([value]))[0].as_py()])
    return bool(pc.any(pc.is_in(as_text(column), value_set=spellings)).as_py())


def share_found(values: Text, among: Text) -> float:
    """The share of a few values that occur in a column, however long that is."""
    values, among = plain(values), plain(among)
    found = among.filter(pc.is_in(among, value_set=values))
    return pc.mean(pc.is_in(values, value_set=found)).as_py() or 0.0


def is_counter(column: Text) -> bool:
    """Whether a column just numbers its rows, from 0 or from 1."""
    head = as_text(column[:1000]).to_pylist()
    counters = ([str(row + start) for row in range(len(head))] for start in (0, 1))
    return len(head) > 2 and head in counters


def is_distinct(column: Text) -> bool:
    """Whether a column could be ids: its first values hardly repeat, and are not fractions."""
    head = plain(as_text(column[:1000]))
    return len(head.unique()) > 0.8 * len(head) > 1 and not matching(head, FRACTION).any()


def loosely(ids: Text) -> Text:
    """Ids without what spreadsheets change at a loss: case, and `007` to `7`."""
    folded = pc.utf8_lower(pc.utf8_normalize(ids, "NFKD"))
    return pc.replace_substring_regex(folded, r"^['\x{feff}]?0*(.+?)(?:\.0+)?'?$", r"\1")


def near_miss(unmatched: Text, ids: Text) -> str:
    """A sentence on why some values are not among the ids, or nothing."""
    twins = positions(loosely(unmatched[:1000]), loosely(ids))
    if (twins < 0).all():
        return ""
    at = int(np.argmax(twins >= 0))
    return f" Ids are text, so {shown(unmatched[at])} is not {shown(ids[int(twins[at])])}."
