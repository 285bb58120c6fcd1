"""Numbers as people write them. A spelling with two readings is an error, never a guess."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.inputs.ids import Text

Decimal = Literal["point", "comma"]

MISSING = (
    *("", "na", "n/a", "nan", "null", "none", "<na>", "nat", "\\n", "?", "-", "--", "–", "—", "."),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_SPELLINGS: dict[Decimal, str] = {
    "point": r"(?:\d+|[1-9]\d{0,2}(?:(?:,\d\d)*[, ']\d{3})+)(?:\.\d*)?|\.\d+",
    "comma": r"(?:\d+|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,\d*)?|,\d+",
}
PATTERNS = {
    mark: rf"^[+-]?(?:(?:{spelling}){_EXPONENT}|(?i:inf|infinity))$"
    for mark, spelling in _SPELLINGS.items()
}
TWO_READINGS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_DECORATIONS = (
    (r"[−–]", "-"),
    (r"’", "'"),
    (r"^([(+-]?) ?[$€£¥₹] ?", r"\1"),
    (r" ?[$€£¥₹%](\)?)$", r"\1"),
    (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),
)


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def looks_numeric(cell: str) -> bool:
    """A quick, lenient test of one cell."""
    return bool(re.fullmatch(r"[-+−($€£]*[.,]?\d[\d.,' \xa0]*([eE][-+]?\d+)?[%)€]?|-?inf", cell))


def present(column: Text) -> Text:
    """Text with nulls in place of the usual spellings of a missing value."""
    missing = pc.is_in(pc.ascii_lower(column), value_set=pa.array(MISSING))
    return pc.if_else(missing, pa.scalar(None, pa.string()), column)


def parse_plain(text: Text) -> np.ndarray | None:
    """The values, NaN where null, if every one is spelled as programs spell numbers."""
    try:
        text[:100].cast(pa.float64())  # failing on the whole column is slow
        return np.asarray(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def undecorated(text: Text) -> Text:
    """Without currency signs, a unit that all share, or accountants' ways to write a minus."""
    text = pc.utf8_normalize(text, "NFKC")
    for pattern, replacement in _DECORATIONS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    unit = r"^([-+\d.,' ]*\d) ?(\pL[\pL/]*)$"
    units = pc.replace_substring_regex(
        text.filter(pc.match_substring_regex(text, unit)), unit, r"\2"
    )
    if len(units) == len(text) - text.null_count and len(units.unique()) == 1:
        return pc.replace_substring_regex(text, unit, r"\1")
    return text


def spelled_with(text: Text, mark: Decimal) -> np.ndarray:
    """True where a value is a number under this decimal mark."""
    return np.asarray(pc.match_substring_regex(text, PATTERNS[mark]).fill_null(False))


def parse(text: Text, mark: Decimal) -> np.ndarray:
    """The values of text that is all `spelled_with` the mark, NaN where null."""
    digits = pc.replace_substring_regex(text, "[, ']" if mark == "point" else "[. ']", "")
    return np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))


def evident_mark(texts: list[Text]) -> Decimal | None:
    """The decimal mark that some values leave no doubt about, unless both occur."""
    marks: set[Decimal] = set()
    for text in texts:
        point, comma = spelled_with(text, "point"), spelled_with(text, "comma")
        numbers = len(text) - text.null_count
        if point.sum() == numbers > comma.sum():
            marks.add("point")
        if comma.sum() == numbers > point.sum():
            marks.add("comma")
    return marks.pop() if len(marks) == 1 else None
