"""What one column of a node table holds: numbers, categories, or nothing that can be used."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.inputs import numbers
from pubench.inputs.ids import Text, as_text
from pubench.inputs.notes import shown
from pubench.inputs.table import Table, words

ID_NAMES = {"id", "uuid", "key", "index", "idx", "zip", "zipcode", "postcode", "phone"}
TIME_NAMES = {"time", "timestamp", "ts", "date", "at", "epoch", "created", "updated"}
TRUTH_VALUES = {"true": 1, "false": 0, "yes": 1, "no": 0, "t": 1, "f": 0, "y": 1, "n": 0}
DATE = r"^(\d{4}|\d\d?)[-/. ](\d\d?|\pL{3,9})[-/. ](\d{4}|\d\d?)(?:[T ]\d.*)?$"
DATE_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y")
LONG_NUMBER = 10**8  # distinct whole numbers that are all this long are account numbers


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray
    """`[nodes]`, or `[nodes, length]` for a column of vectors; NaN where missing."""


@dataclass(frozen=True)
class Categories:
    values: np.ndarray
    """The rank of each node's category by frequency; NaN where missing."""


@dataclass(frozen=True)
class Unusable:
    reason: str


@dataclass
class ColumnReader:
    table: Table
    ids: Text
    decimal: numbers.Decimal | None

    def read(self, at: int, chosen: bool, categorical: bool) -> Numbers | Categories | Unusable:
        """A column that the user has `chosen` is never taken for an identifier."""
        column = self.table.columns[at]
        if pa.types.is_nested(column.type):
            return _vectors(column)
        if categorical:
            return _categories(numbers.present(as_text(column)), chosen=True)
        if column.type != pa.string() and (values := _typed_values(column)) is not None:
            return self._measure_or_code(at, values, chosen)
        text = as_text(column)
        if (values := numbers.parse_plain(text)) is None:
            text = numbers.present(text)
            values = numbers.parse_plain(text)
        if values is None or self._may_group_with_points(text, values):
            values = self._written_numbers(at, numbers.undecorated(text))
        if values is None:
            return _dates(text) or _categories(text, chosen)
        if _is_whole(values) and _is_zero_padded(text) and not chosen:
            return _categories(text, chosen)
        return self._measure_or_code(at, values, chosen)

    def _measure_or_code(
        self, at: int, values: np.ndarray, chosen: bool
    ) -> Numbers | Categories | Unusable:
        known = values[~np.isnan(values)]
        if chosen or len(known) < 3 or not _is_whole(known):
            return Numbers(values)
        name = words(self.table.name(at))
        if name and name[-1] in ID_NAMES:
            return _categories(numbers.present(as_text(self.table.columns[at])), chosen)
        counts_rows = np.ptp(known) == len(known) - 1 and len(known) >= 20
        long = known.min() >= LONG_NUMBER and not TIME_NAMES.intersection(name)
        if (counts_rows or long) and len(np.unique(known)) == len(known):
            return Unusable("identifier-like")
        return Numbers(values)

    def _may_group_with_points(self, text: Text, values: np.ndarray) -> bool:
        """Whether `1.234` beside `987` may be a thousand and more."""
        if self.decimal == "point" or _is_whole(values):
            return False
        if self.decimal is None and self.table.separator in (None, ",", " "):
            return False
        head = text[:100].drop_null()
        return self.decimal == "comma" or bool(numbers.spelled_with(head, "comma").all())

    def _written_numbers(self, at: int, text: Text) -> np.ndarray | None:
        """The values if the column holds numbers, None if it holds text, and else an error."""
        given = np.asarray(text.is_valid())
        marks: list[numbers.Decimal] = [self.decimal] if self.decimal else ["point", "comma"]
        valid = {mark: numbers.spelled_with(text, mark) for mark in marks}
        fitting = [mark for mark in marks if (valid[mark] == given).all()]
        if len(fitting) == 2 and (doubtful := _matching(text, numbers.TWO_READINGS)).any():
            return numbers.parse(text, self._settle_mark(at, text, doubtful, given))
        if fitting:
            return numbers.parse(text, fitting[0])
        numeric = numbers.spelled_with(text, "point") | numbers.spelled_with(text, "comma")
        strays = len(text.filter(given & ~numeric).unique())
        if numeric.sum() > (0.5 if strays <= 3 else 0.9) * given.sum():
            wrong = given & ~max(valid.values(), key=np.sum)
            name = self.table.name(at)
            raise UsageError(
                f"{self._cell(at, wrong)}, which is not a number like the others. Mend or empty "
                f"that cell, or give --categorical {name} or --exclude {name}."
            )
        return None

    def _settle_mark(
        self, at: int, text: Text, doubtful: np.ndarray, given: np.ndarray
    ) -> numbers.Decimal:
        if self._evident_mark:
            return self._evident_mark
        if (doubtful == given).all() and not _matching(text, ",").any():
            return "point"  # the two readings differ only in their unit
        raise UsageError(
            f"{self._cell(at, doubtful)}, where the mark may be decimal or may group thousands. "
            "Give --decimal point or --decimal comma."
        )

    @cached_property
    def _evident_mark(self) -> numbers.Decimal | None:
        texts = [column[:1000] for column in self.table.columns if column.type == pa.string()]
        return numbers.evident_mark([numbers.present(text) for text in texts])

    def _cell(self, at: int, rows: np.ndarray) -> str:
        row = int(rows.argmax())
        return (
            f"In {self.table.origin}, {self.table.describe(at)} has "
            f"{shown(self.table.columns[at][row])} for the id {shown(self.ids[row])}"
        )


def _matching(text: Text, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def _is_whole(values: np.ndarray) -> bool:
    return not (np.floor(values) < values).any() and not np.isinf(values).any()


def _is_zero_padded(text: Text) -> bool:
    """Codes such as 00501 are not quantities."""
    return pc.max(pc.binary_length(text)).as_py() != 1 and bool(_matching(text, r"^0\d+$").any())


def _typed_values(column: Text) -> np.ndarray | None:
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        column = column.cast(pa.date32(), safe=False).cast(pa.int32())
    elif pa.types.is_duration(column.type):
        column = column.cast(pa.int64())
    try:
        return np.asarray(column.cast(pa.float64(), safe=False))
    except pa.ArrowException:
        return None


def _vectors(column: Text) -> Numbers | Unusable:
    try:
        lengths = pc.list_value_length(column).unique().to_pylist()
        if len(lengths) == 1 and lengths[0]:
            values = pc.list_flatten(column).cast(pa.float64(), safe=False)
            return Numbers(np.asarray(values).reshape(len(column), -1))
    except pa.ArrowException:
        pass
    return Unusable("nested values that are not vectors of one length")


def _dates(text: Text) -> Numbers | Unusable | None:
    """Days since 1970, if the column holds dates and only one order of their parts fits."""
    dated = _matching(text, DATE)
    if dated.sum() <= (len(text) - text.null_count) / 2:
        return None
    parts = pc.replace_substring_regex(text, DATE, r"\1 \2 \3")
    readings = [pc.strptime(parts, order, "s", error_is_null=True) for order in DATE_ORDERS]
    fitting = [dates for dates in readings if len(dates) - dates.null_count == dated.sum()]
    if len(fitting) != 1 or (dated & ~_matching(parts, r"\d{4}")).any():
        return Unusable("dates with no certain reading: write them as YYYY-MM-DD")
    return Numbers(np.asarray(fitting[0].cast(pa.int64()).cast(pa.float64())) / 86_400)


def _categories(text: Text, chosen: bool) -> Numbers | Categories | Unusable:
    text = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(text, "NFKD")), ".")
    tally = pc.value_counts(text.drop_null())
    levels, counts = tally.field("values"), np.asarray(tally.field("counts"))
    if not chosen and (counts == 1).sum() > counts.sum() / 2:
        return Unusable("identifier-like")
    by_name = np.asarray(pc.sort_indices(levels))
    levels = levels.take(by_name[np.argsort(-counts[by_name], kind="stable")])
    codes = pc.index_in(text, value_set=levels)
    if 0 < len(levels) <= 4 and set(names := levels.to_pylist()) <= set(TRUTH_VALUES):
        truths = pa.array([float(TRUTH_VALUES[name]) for name in names])
        if len(truths.unique()) == 2:
            return Numbers(np.asarray(truths.take(codes)))
    return Categories(np.asarray(codes.cast(pa.float64())))
