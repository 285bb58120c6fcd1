"""A table of text or typed columns, and the choice of its columns by name or position."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.arrays import Matrix
from pubench.core.errors import UsageError
from pubench.inputs.notes import examples, shown

Text: TypeAlias = pa.Array | pa.ChunkedArray
SAMPLE = 20_000


@dataclass(frozen=True, eq=False)
class Table:
    origin: str
    """What messages call the table."""
    columns: list[pa.ChunkedArray]
    names: list[str] | None = None
    undecided: bool = False
    """Whether the first row may yet turn out to be a header."""
    separator: str | None = None
    title: str | None = None
    """A line above the table that is no comment. It is safe to skip only above a header."""
    hidden: int = 0
    """Leading columns that have no position, since they are a data frame's index."""
    fixed_ids: bool = False
    """Whether the first column is known to hold the ids, as it is for a graph's own nodes."""
    matrix: Matrix | None = None
    """The values of the other columns, if they came as a matrix of features."""

    def __len__(self) -> int:
        return len(self.columns[0])

    def row(self, at: int) -> list[str]:
        return [column[at].as_py() for column in self.columns]

    def rows(self, which: slice | np.ndarray) -> Self:
        """The rows in a slice, in a mask or at some indices."""
        if isinstance(which, slice):
            columns = [column[which] for column in self.columns]
        else:
            select, chosen = pc.filter if which.dtype == bool else pc.take, pa.array(which)
            columns = [select(column, chosen) for column in self.columns]
        matrix = None if self.matrix is None else self.matrix[which]
        return replace(self, columns=columns, matrix=matrix)

    def text(self, column: int) -> Text:
        return as_text(self.columns[column])

    def sample(self, column: int) -> pa.Array:
        """The distinct values in rows from all over the table, as text, less the empty one."""
        step = len(self) // SAMPLE + 1
        parts = [as_text(chunk[::step]) for chunk in self.columns[column].chunks]
        values = pa.chunked_array(parts, pa.string()).unique()
        return values.filter(pc.not_equal(values, ""))

    def with_header(self, header: bool) -> Self:
        if not header:
            return replace(self, undecided=False)
        return replace(self.rows(slice(1, None)), names=self.row(0), undecided=False)

    def likely_names(self) -> list[str]:
        """The names, or what they would be if the first row were a header."""
        return self.row(0) if self.undecided else self.names or []

    def name(self, column: int) -> str:
        """What a user would type to choose the column."""
        position = "index" if column < self.hidden else str(column + 1 - self.hidden)
        name = self.names[column] if self.names else ""
        return name if name and self._name_counts[name] == 1 else position

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(self.names)

    def describe(self, column: int) -> str:
        named = self.names and self.names[column]
        return f"column {shown(named) if named else self.name(column)}"

    def place(self, column: int) -> str:
        """How a sentence about the column starts."""
        return f"In {self.origin}, {self.describe(column)}"

    def is_unnamed(self, column: int) -> bool:
        """Whether the column has no name of its own, as a data frame's index has none."""
        names = self.likely_names()
        return bool(names and re.fullmatch(r"|Unnamed: 0(\.\d+)?|\.\.\.1", names[column]))

    def find(self, choice: str) -> int:
        """The column with this name or, failing that, at this position: 1 first, -1 last."""
        if named := self.named(choice):
            if len(named) > 1:
                places = " and ".join(str(at + 1 - self.hidden) for at in named)
                raise UsageError(
                    f"Columns {places} of {self.origin} are all called {shown(choice)}. "
                    "Choose one by its position."
                )
            return named[0]
        if choice == "index" and self.hidden:
            return 0
        width = len(self.columns) - self.hidden
        if re.fullmatch(r"-?[0-9]+", choice) and 1 <= abs(position := int(choice)) <= width:
            return self.hidden + (position - 1 if position > 0 else width + position)
        names = self.likely_names()
        raise UsageError(
            f"{self.origin} has no column {shown(choice)}. "
            + (f"Its first row is {examples(names, 12)}. " if names else "It has no header. ")
            + f"Positions run from 1 to {width}, and -1 is the last."
        )

    def find_all(self, choices: Iterable[str]) -> set[int]:
        """Each choice is a column, a range such as `2:-2`, or several joined by `,` or `+`."""
        found: set[int] = set()
        for part in split_choices(choices, self):
            span = re.fullmatch(r"(.+):(.+)", part) or re.fullmatch(r"(\d+)-(\d+)", part)
            ends = span.groups() if span and not self.named(part) else [part]
            found.update(range(min(map(self.find, ends)), max(map(self.find, ends)) + 1))
        return found

    def first_called(self, wanted: Iterable[list[str]]) -> int | None:
        """The column whose name has the first of these lists of words that any has."""
        names = [words(name) for name in self.likely_names()]
        return next((names.index(name) for name in wanted if name in names), None)

    def named(self, choice: str) -> list[int]:
        if self.undecided and re.fullmatch(r"-?[0-9]+", choice):
            return []  # a number in the first row may well be data
        names = list(enumerate(self.likely_names()))
        exact = [at for at, name in names if name == choice]
        return exact or [at for at, name in names if name.casefold() == choice.strip().casefold()]


def split_choices(choices: Iterable[str], *tables: Table | None) -> list[str]:
    """Each choice split at `,` and `+`, unless it is the name of a column."""
    parts: list[str] = []
    for choice in choices:
        whole = any(table and table.named(choice) for table in tables)
        parts += [choice] if whole else re.split(r"\s*[,+]\s*", choice)
    return parts


def as_text(column: Text) -> Text:
    """A column as text, empty where missing. Nested values come out all empty."""
    if column.type == pa.string():
        return column
    # Integers turn into floats in a data frame as soon as one is missing.
    if pa.types.is_floating(column.type):
        column = column.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))
        column = column.cast(pa.int64(), safe=False) if pc.all(whole).as_py() else column
    try:
        return column.cast(pa.string()).fill_null("")
    except pa.ArrowException:
        return pa.chunked_array([pa.repeat("", len(column))])


def matching(text: Text, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def positions(values: Text, among: Text) -> np.ndarray:
    """Where each value first occurs exactly, or -1."""
    return np.asarray(pc.index_in(values, value_set=among).fill_null(-1))


def words(name: str) -> list[str]:
    """The lowercase words and numbers of a column's name: `SourceID_2` is source, id and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())
