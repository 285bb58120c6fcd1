"""What one column holds: numbers and dates as people write them, categories, or free text."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.inputs.notes import shown
from pubench.inputs.table import Table, Text, matching, positions, words

Mark = Literal["point", "comma"]

MISSING = (
    *("", "na", "n/a", "nan", "null", "none", "<na>", "nat", "\\n", "?", "-", "--", "–", "—", "."),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
TRUTH_VALUES = {"true": 1, "false": 0, "yes": 1, "no": 0, "t": 1, "f": 0, "y": 1, "n": 0}
SPELLINGS: dict[Mark, str] = {
    "point": r"(?:\d+|[1-9]\d{0,2}(?:(?:,\d\d)*[, ']\d{3})+)(?:\.\d*)?|\.\d+",
    "comma": r"(?:\d+|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,\d*)?|,\d+",
}
TWO_READINGS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
DECORATIONS = {
    r"[−–]": "-",
    r"’": "'",
    r"^([(+-]?) ?[$€£¥₹] ?": r"\1",
    r" ?[$€£¥₹%](\)?)$": r"\1",
    r"^\((.*)\)$|^(.*\d)-$": r"-\1\2",
}
DATE = r"^(\d{4}|\d\d?|\pL{3,9})[-/. ]+(\d\d?|\pL{3,9})[-/., ]+(\d{4}|\d\d?)(?:,?[T ](\d.*))?$"
DATE_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y")
CLOCK = r"^(?P<h>\d+):(?P<m>\d\d)(?::(?P<s>\d\d(?:\.\d+)?))? ?(?P<half>(?i:[ap]m)?)"
CODE_NAMES = {"id", "uuid", "key", "zip", "zipcode", "postcode", "phone"}  # as a name's last word
NUMBERING_NAMES = {"account", "number", "no", "nr", "card", "iban", "code", "ref", "reference"}
IDENTIFIER = "identifier-like"
MAX_CATEGORIES = 64


class Unusable(Exception):
    """A column holds nothing that a method could use. The message says why."""


class Values(NamedTuple):
    kind: Literal["number", "date", "category", "words"]
    data: np.ndarray
    """Numbers, seconds since 1970 or positions among the levels. NaN where missing."""
    levels: Any = None
    """The categories, the most frequent first, or the distinct texts."""


@dataclass
class ColumnReader:
    table: Table
    decimal: Mark | None
    ids: Text | None = None
    """The id of each row, for messages."""

    def read(self, at: int, chosen: bool = False, categorical: bool = False) -> Values:
        """A column that the user has `chosen` is never taken for an identifier."""
        column, name = self.table.columns[at], words(self.table.name(at))
        if pa.types.is_nested(column.type):
            return Values("number", _vectors(column))
        if categorical:
            return _categories(self.table.text(at))
        found = self._quantities(at)
        code = bool(name) and (name[-1] in CODE_NAMES or name in (["index"], ["idx"]))
        if found is None:
            return _categories_or_words(self.table.text(at), chosen, code)
        known = found.data[~np.isnan(found.data)]
        if chosen or found.kind == "date" or len(known) < 3 or not _is_whole(known):
            return found
        if code or _is_zero_padded(column):
            return _categories_or_words(self.table.text(at), chosen, code=True)
        counts_rows = np.ptp(known) == len(known) - 1 and len(known) >= 20
        long = known.min() >= 10**8 and not NUMBERING_NAMES.isdisjoint(name)
        if (counts_rows or long) and len(np.unique(known)) == len(known):
            raise Unusable(IDENTIFIER)
        return found

    def _quantities(self, at: int) -> Values | None:
        """The column's numbers or dates. The slower readings look at each distinct cell once."""
        if (text := self.table.columns[at]).type != pa.string():
            return _typed_values(text)
        if (numbers := _cast(text, pa.float64())) is None:
            numbers = _cast(text := present(text), pa.float64())
        if numbers is not None and not self._may_group_with_points(text, np.asarray(numbers)):
            return Values("number", np.asarray(numbers))
        for zone in (None, "UTC"):
            if (times := _cast(text, pa.timestamp("us", zone))) is not None:
                return _typed_values(times)
        cells = text.unique().drop_null()
        if not matching(cells, r"\d").any():
            return None
        codes = positions(text, cells)
        counts = np.bincount(codes[codes >= 0])
        if (parsed := self._written_numbers(at, _undecorated(cells), codes, counts)) is not None:
            return Values("number", np.append(parsed, np.nan)[codes])
        if matching(cells, r"^\d+:\d\d(:\d\d)?$").all():
            return Values("number", np.append(_clock_seconds(cells), np.nan)[codes])
        if counts[matching(cells, DATE)].sum() > counts.sum() / 2:
            return Values("date", np.append(_dates(cells), np.nan)[codes])
        return None

    def _may_group_with_points(self, text: Text, numbers: np.ndarray) -> bool:
        """Whether `1.234` beside `987` may be a thousand and more."""
        by_separator = self.decimal is None and self.table.separator in (None, ",", " ")
        if self.decimal == "point" or by_separator or _is_whole(numbers):
            return False
        return self.decimal == "comma" or all(_spelled_with(text[:100].drop_null(), "comma"))

    def _written_numbers(
        self, at: int, cells: Text, codes: np.ndarray, counts: np.ndarray
    ) -> np.ndarray | None:
        """The cells' values, or None if they are text. A cell with two readings is an error."""
        spelled = {mark: _spelled_with(cells, mark) for mark in SPELLINGS}
        marks = [self.decimal] if self.decimal else list(SPELLINGS)
        fitting = [mark for mark in marks if spelled[mark].all()]
        if len(fitting) == 2 and (doubtful := matching(cells, TWO_READINGS)).any():
            if self._evident_mark:
                return _parse(cells, self._evident_mark)
            if not doubtful.all() or matching(cells, ",").any():  # else only the unit differs
                raise UsageError(
                    f"{self._cell(at, doubtful, codes)}, where the mark may be decimal or may "
                    "group thousands. Give --decimal point or --decimal comma."
                )
        if fitting:
            return _parse(cells, fitting[0])
        numeric = spelled["point"] | spelled["comma"]
        if counts[numeric].sum() > (0.5 if (~numeric).sum() <= 3 else 0.9) * counts.sum():
            wrong, name = ~max((spelled[mark] for mark in marks), key=np.sum), self.table.name(at)
            raise UsageError(
                f"{self._cell(at, wrong, codes)}, which is not a number like the others. Mend or "
                f"empty that cell, or give --categorical {name} or --exclude {name}."
            )
        return None

    @cached_property
    def _evident_mark(self) -> Mark | None:
        """The decimal mark that some column leaves no doubt about, unless both occur."""
        marks = set()
        for at, column in enumerate(self.table.columns):
            if column.type == pa.string():
                cells = _undecorated(present(self.table.sample(at)).drop_null())
                fitting = [mark for mark in SPELLINGS if _spelled_with(cells, mark).all()]
                marks |= set(fitting) if len(fitting) == 1 else set()
        return marks.pop() if len(marks) == 1 else None

    def _cell(self, at: int, cells: np.ndarray, codes: np.ndarray) -> str:
        row = int(np.append(cells, False)[codes].argmax())
        where = f"in row {row + 1}" if self.ids is None else f"for the id {shown(self.ids[row])}"
        return f"{self.table.place(at)} has {shown(self.table.columns[at][row])} {where}"


def looks_numeric(cell: str) -> bool:
    """A quick, lenient test of one cell."""
    return bool(re.fullmatch(r"[-+−($€£]*[.,]?\d[\d.,' \xa0]*([eE][-+]?\d+)?[%)€]?|-?inf", cell))


def present(column: Text) -> Text:
    """Text with nulls in place of the usual spellings of a missing value."""
    missing = pc.is_in(pc.ascii_lower(column), value_set=pa.array(MISSING))
    return pc.if_else(missing, pa.scalar(None, pa.string()), column)


def _cast(text: Text, to: pa.DataType) -> Text | None:
    with suppress(pa.ArrowInvalid):
        text[:100].cast(to)  # failing on the whole column is slow
        return text.cast(to)
    return None


def _is_whole(values: np.ndarray) -> bool:
    return not (np.floor(values) < values).any() and not np.isinf(values).any()


def _is_zero_padded(column: Text) -> bool:
    """Codes such as 00501 are not quantities."""
    if column.type != pa.string():
        return False
    return bool(matching(column.filter(pc.starts_with(column, "0")).unique(), r"^0\d+$").any())


def _undecorated(text: Text) -> Text:
    """Without currency signs, a unit that all share, or accountants' ways to write a minus."""
    text = pc.utf8_normalize(text, "NFKD")
    for pattern, replacement in DECORATIONS.items():
        text = pc.replace_substring_regex(text, pattern, replacement)
    unit = r"^([-+\d.,' ]*\d) ?(\pL[\pL/]*)$"
    if (
        matching(text, unit).all()
        and len(pc.replace_substring_regex(text, unit, r"\2").unique()) == 1
    ):
        return pc.replace_substring_regex(text, unit, r"\1")
    return text


def _spelled_with(text: Text, mark: Mark) -> np.ndarray:
    return matching(text, rf"^[+-]?(?:(?:{SPELLINGS[mark]})(?:[eE][+-]?\d+)?|(?i:inf|infinity))$")


def _parse(text: Text, mark: Mark) -> np.ndarray:
    digits = pc.replace_substring_regex(text, "[, ']" if mark == "point" else "[. ']", "")
    return np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))


def _typed_values(column: Text) -> Values | None:
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        ticks = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        return Values("date", np.asarray(ticks.cast(pa.float64(), safe=False)) / 1e6)
    with suppress(pa.ArrowException):
        column = column.cast(pa.int64()) if pa.types.is_duration(column.type) else column
        return Values("number", np.asarray(column.cast(pa.float64(), safe=False)))
    return None


def _vectors(column: Text) -> np.ndarray:
    with suppress(pa.ArrowException):
        lengths = pc.list_value_length(column).unique().to_pylist()
        if len(lengths) == 1 and lengths[0]:
            values = pc.list_flatten(column).cast(pa.float64(), safe=False)
            return np.asarray(values).reshape(len(column), -1)
    raise Unusable("nested values that are not vectors of one length")


def _dates(cells: Text) -> np.ndarray:
    """Seconds since 1970, if only one order of the dates' parts fits them all."""
    dated, parts = matching(cells, DATE), pc.replace_substring_regex(cells, DATE, r"\1 \2 \3")
    readings = [pc.strptime(parts, order, "s", error_is_null=True) for order in DATE_ORDERS]
    fitting = [dates for dates in readings if len(dates) - dates.null_count == dated.sum()]
    if len(fitting) != 1 or (dated & ~matching(parts, r"\d{4}")).any():
        raise Unusable("dates with no certain reading: write them as YYYY-MM-DD")
    clock = _clock_seconds(pc.replace_substring_regex(cells, DATE, r"\4"))
    return np.asarray(fitting[0].cast(pa.int64()).cast(pa.float64())) + clock


def _clock_seconds(cells: Text) -> np.ndarray:
    """The seconds in `1:06`, `1:06:30` or `1:06 PM`; 0 for anything else."""
    *fields, half = (field.fill_null("") for field in pc.extract_regex(cells, CLOCK).flatten())
    hours, minutes, seconds = (np.asarray(pc.utf8_lpad(f, 1, "0").cast("double")) for f in fields)
    hours = np.where(matching(half, "."), hours % 12 + 12 * matching(half, "(?i)p"), hours)
    return 3600 * hours + 60 * minutes + seconds


def _categories(text: Text) -> Values:
    """Spellings that differ only in case or accents' encoding are one category."""
    cells = present(text.unique()).drop_null().sort()
    keys = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(cells, "NFKD")), ".")
    codes = np.append(positions(keys, keys), -1)[positions(text, cells)]
    counts = np.bincount(codes[codes >= 0])
    by_count = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    ranks = np.full(len(cells) + 1, np.nan)
    ranks[by_count] = np.arange(len(by_count))
    return Values("category", ranks[codes], cells.take(by_count))


def _categories_or_words(text: Text, chosen: bool, code: bool) -> Values:
    found = _categories(text)
    counts = np.bincount(found.data[~np.isnan(found.data)].astype(np.int64))
    if len(counts) <= 4:
        truths = [TRUTH_VALUES.get(level.lower()) for level in found.levels.to_pylist()]
        if set(truths) == {0, 1}:
            ranks = np.nan_to_num(found.data, nan=-1).astype(np.int64)
            return Values("number", np.array([*truths, np.nan])[ranks])
    mostly_single = (counts == 1).sum() > counts.sum() / 2
    if code or matching(found.levels, r"^[0-9a-fA-F-]{16,}$").all():
        if mostly_single and not chosen:
            raise Unusable(IDENTIFIER)
        return found
    sentences = len(counts) > MAX_CATEGORIES and matching(found.levels, r"\s.*\s").mean() > 0.5
    return found._replace(kind="words") if mostly_single or sentences else found
