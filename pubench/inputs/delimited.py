"""Delimited text as a table of text. No row is lost, and a ragged one is an error."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pubench.core.errors import UsageError
from pubench.inputs.notes import Notes, counted, shown
from pubench.inputs.table import Table

SEPARATORS = "\t;,| "  # of two that fit equally well the earlier wins, so `a;1,5` has two fields
REMARKS = ("#", "%", "//", "```", "sep=")
SAMPLE_ROWS = 200
TITLE_ROWS = 20
FIELD_LIMIT = 2**24
LINE_END = re.compile(rb"[\r\n]")


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    agreement: float
    """The share of the sampled rows that have this width."""
    open_ended: bool
    """Whether those rows end with a separator, which other rows may then leave out."""

    def fit(self, row: list[str]) -> list[str] | None:
        """The row at the table's width, or None if it is ragged."""
        if len(row) == self.width:
            return row
        if len(row) == self.width - 1 and self.open_ended:
            return [*row, ""]
        return row[: self.width] if len(row) > self.width and not any(row[self.width :]) else None


def parse(data: bytes, origin: str, separator: str | None, notes: Notes) -> Table:
    """Split UTF-8 text into trimmed cells. Whether it has a header is left undecided."""
    csv.field_size_limit(FIELD_LIMIT)
    head = list(islice((line for line in _lines(data) if line.strip()), SAMPLE_ROWS))
    layout = _layout(head, separator)
    above, skip = _lines_above(data, layout)
    names = _short_header(above[-1], layout) if above else None
    above = above[:-1] if names else above
    if above:
        notes.decisions.append(
            f"{origin}: skipped {counted(len(above), 'line')} above the table: {shown(above[0])}"
        )
    columns = _split(data, layout, skip, origin)
    if _may_be_padded(data, layout.separator):
        for at, column in enumerate(columns):  # one at a time, or the table would be held twice
            columns[at] = pc.utf8_trim_whitespace(column)
    if layout.separator == " " and columns and (b"\n# " in data or b"\n% " in data):
        rows = pc.invert(pc.is_in(columns[0], pa.array(["#", "%"])))  # remarks that happen to fit
        columns = [column.filter(rows) for column in columns]
    title = next((line for line in above if not line.startswith(REMARKS)), None)
    columns = without_blanks(columns, origin)
    names = names and names[: len(columns)]
    return Table(origin, columns, names, not names, layout.separator, title)


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")


def _rows(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":  # then a tab separates too, and spaces at the ends of a line do not
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _layout(head: list[str], separator: str | None) -> Layout:
    sample = [line for line in head if not line.startswith(REMARKS)] or head
    layouts = [_measure(sample, candidate) for candidate in separator or SEPARATORS]
    split = [layout for layout in layouts if layout.width > 1]
    # Spaces occur inside cells too, so they separate only where nothing else does.
    split = [layout for layout in split if layout.separator != " "] or split
    if not split:  # one column, in which a comma is then a ragged row
        return Layout(separator or ",", 1, 1.0, False)
    return max(split, key=lambda layout: layout.agreement)


def _measure(sample: list[str], separator: str) -> Layout:
    rows = [row for row in _rows(sample, separator) if any(row)]
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    open_ended = all(not row[-1] for row in rows if len(row) == width)
    return Layout(separator, width, widths[width] / max(len(rows), 1), open_ended)


def _lines_above(data: bytes, layout: Layout) -> tuple[list[str], int]:
    """The remarks and titles above the table, and the number of lines to skip."""
    above: list[str] = []
    titles = number = 0
    for number, line in enumerate(_lines(data)):
        cells: list[str] = next(_rows([line], layout.separator), [])
        if not any(cell.strip() for cell in cells):
            continue
        fits = layout.fit(cells) is not None or line.count('"') % 2 == 1
        # `#tag,#other` is an edge, whereas `# from, to` is a remark.
        remark = line.startswith(REMARKS) and (not fits or line[1:2] in " `" or "sep=" in line)
        if (fits and not remark) or titles == TITLE_ROWS:
            return above, number
        above.append(line.strip())
        titles += not remark
    return above, number + 1


def _short_header(line: str, layout: Layout) -> list[str] | None:
    """R writes no name above the row names, so that its header is one field short."""
    cells: list[str] = next(_rows([line], layout.separator), [])
    if layout.separator == "\t":
        like_r = line.startswith('"') or layout.width > 2
    else:
        like_r = line.startswith('"') and (layout.separator == " " or layout.width > 2)
    if like_r and len(cells) == layout.width - 1 and all(cells) and not line.startswith(REMARKS):
        return ["", *cells]
    return None


def _split(data: bytes, layout: Layout, skip: int, origin: str) -> list[pa.ChunkedArray]:
    if layout.separator == " ":
        data = data.replace(b" \n", b"\n")
    # pyarrow lets an unclosed quote swallow the rest of a file, and counts each space.
    padded = layout.separator == " " and (b"  " in data or b"\t" in data)
    if not padded and _is_strictly_quoted(data, layout.separator):
        with suppress(pa.ArrowInvalid):
            return _read(data, layout, skip)
    return _read(_regularized(data, layout, skip, origin), layout, 0)


def _is_strictly_quoted(data: bytes, separator: str) -> bool:
    """Whether quotes only ever enclose whole fields."""
    if (last := data.rfind(b'"')) < 0:
        return True
    ends = rf"\x{ord(separator):02x}\r\n"
    field = rf'(?:"(?:[^"]|"")*"|[^"{ends}]*)'
    pattern = rf"^(?:\xef\xbb\xbf)?{field}(?:[{ends}]{field})*$"
    quoted = pa.array([data[: last + 2]], pa.large_binary())  # often the header alone
    return pc.match_substring_regex(quoted, pattern)[0].as_py()


def _may_be_padded(data: bytes, separator: str) -> bool:
    """Whether a cell could start or end with white space. A separator can, only within quotes."""
    spaces = [space.encode() for space in " \t" if space != separator or b'"' in data]
    spaced = any(space in data for space in spaces)
    return spaced or _quotes_below_first_line(data) or not data.isascii()


def _quotes_below_first_line(data: bytes) -> bool:
    return (last := data.rfind(b'"')) > 0 and bool(LINE_END.search(data, 0, last))


def _read(data: bytes, layout: Layout, skip: int) -> list[pa.ChunkedArray]:
    if not data:
        return []
    names = [str(at) for at in range(layout.width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, block_size=4 * FIELD_LIMIT),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator, newlines_in_values=_quotes_below_first_line(data)
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    ).columns


def _regularized(data: bytes, layout: Layout, skip: int, origin: str) -> bytes:
    """The rows written again with one width and strict quoting, or an error with the line."""
    out = io.StringIO()
    write = csv.writer(out, delimiter=layout.separator).writerow
    reader = _rows(islice(_lines(data), skip, None), layout.separator, strict=True)
    line = skip + 1
    try:
        for row in reader:
            if (fitted := layout.fit(row)) is not None:
                write(fitted)
            elif "".join(row).strip() and not re.match(r"[#%]( |$)|```", row[0]):
                raise UsageError(
                    f"Line {line} of {origin} has {counted(len(row), 'field')}, but most have "
                    f"{layout.width}: {shown(layout.separator.join(row))}. Mend or delete it, or "
                    f"give --separator CHARACTER if {layout.separator!r} is not the separator."
                )
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise UsageError(
            f"Line {line} of {origin} has a quote that does not close at the end of its field "
            f"({error}). Put quotes around the whole field, and double those inside it."
        ) from None
    return out.getvalue().encode()


def without_blanks(columns: list[pa.ChunkedArray], origin: str) -> list[pa.ChunkedArray]:
    """Drop the empty columns at the right edge, and the rows of bare separators."""
    while columns and not pc.max(pc.binary_length(columns[-1])).as_py():
        columns = columns[:-1]
    if not columns:
        raise UsageError(f"{origin} is empty.")
    if not pc.any(pc.equal(columns[0], "")).as_py():
        return columns
    filled = reduce(pc.or_, (pc.not_equal(column, "") for column in columns))
    return [column.filter(filled) for column in columns]
