"""A file, a folder of parts or a data frame, as a table or as text."""

import io
import lzma
import os
import re
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.arrays import as_array
from pubench.core.errors import UsageError
from pubench.inputs import delimited
from pubench.inputs.notes import Notes, examples, shown
from pubench.inputs.table import Table

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
PARQUET = (".parquet", ".pq")
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
DAMAGED = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, lzma.LZMAError, zlib.error)
# How the formats begin that no reader here takes, and what to do about each.
LOAD = "Load it with {} and pass the result to pubench.rank"
RENAME = "Its name must end in {}"
EXPORT = "Save it as CSV or Parquet, with a row for each edge or node"
OTHER_FORMATS = {
    rb"MATLAB \d": ("a MATLAB file", LOAD.format("scipy.io.loadmat")),
    rb"\x93NUMPY|PK\x03\x04.{26,80}\.npy": ("a NumPy or SciPy file", LOAD.format("its library")),
    rb"\x80[\x02-\x05]|PK\x03\x04.{26,200}\.pkl": ("a pickle", LOAD.format("its library")),
    rb"PK\x03\x04": ("a zip archive or a spreadsheet", RENAME.format(".zip or .xlsx")),
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ": ("compressed", RENAME.format(".gz, .bz2 or .xz")),
    rb"PAR1\x15": ("a Parquet file", RENAME.format(".parquet")),
    rb"7z\xbc\xaf|Rar!|.{257}ustar": ("a tar, 7z or rar archive", "Unpack it"),
    rb"\x89HDF": ("an HDF5 file", EXPORT),
    rb"SQLite format": ("an SQLite database", EXPORT),
    rb"ARROW1": ("an Arrow (Feather) file", EXPORT),
    rb"%PDF-": ("a PDF document", EXPORT),
    rb"RD[AX]\d\n|X\n\0": ("an R data file", EXPORT),
    rb'\s*(\[\s*[\["{]|\{\s*")': ("JSON", EXPORT),
    rb"\s*<(\?xml|!DOCTYPE|html)(?!.*<(graphml|gexf))": ("XML or HTML", EXPORT),
    rb"\s*(strict )?(di)?graph\b[^\n\[]*\{": ("a Graphviz DOT file", EXPORT),
    rb"(c[^\n]*\n)*p [a-z]+ \d+ \d+": ("a DIMACS file", EXPORT),
}


class TextFile(NamedTuple):
    origin: str
    suffix: str
    """The ending of its name, in lowercase and before any compression's."""
    data: bytes
    """In UTF-8."""


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_table(source: Any) -> bool:
    """Whether `open_source` takes it."""
    return is_path(source) or isinstance(source, pd.DataFrame)


def open_source(source: Any, role: str, notes: Notes) -> Table | TextFile:
    """Open a path or a pandas data frame. `role` is what it holds, such as `edges`."""
    if isinstance(source, pd.DataFrame):
        indexed = role != "edges" or any(source.index.names)
        return _from_frame(source, f"the {role} table", indexed)
    path = Path(source).expanduser()
    try:
        parts = _parts(path) if path.is_dir() else [path]
        if parts[0].suffix.lower() in PARQUET:
            return _from_parquet(path)
        contents = [_unpacked(Path(part.name), part.read_bytes(), role) for part in parts]
    except DAMAGED as error:
        reason = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot read {path}: {reason}.") from None
    name, data = contents[0]
    if name.suffix.lower() in PARQUET:
        return _from_parquet(path, data)
    if name.suffix.lower() in SPREADSHEETS:
        return _from_spreadsheet(data, str(path), role, notes)
    texts = [_decoded(data, str(path), notes) for _, data in contents]
    alike = {re.split(r"\d", part.name)[0] for part in parts}
    if len(alike) > 1 and len({io.BytesIO(text).readline() for text in texts if text.strip()}) > 1:
        names = examples(part.name for part in parts)
        raise UsageError(f"The files in {path} are not parts of one table: {names}. Give one.")
    if path.is_dir() and parts[0].parent != path and "=" in (key := parts[0].parent.name):
        notes.warnings.append(f"{path}: folder names such as {shown(key)} are not read as a column")
    return TextFile(str(path), name.suffix.lower(), b"\n".join(texts))


def as_table(opened: Table | TextFile, separator: str | None, notes: Notes) -> Table:
    if isinstance(opened, Table):
        return opened
    return delimited.parse(opened.data, opened.origin, separator, notes)


def from_columns(columns: dict[str, Any], origin: str) -> Table:
    """A table from arrays or lists of one length."""
    return Table(origin, list(map(_arrow, columns.values())), [name.strip() for name in columns])


def _is_content(name: str) -> bool:
    """Not a marker such as `_SUCCESS`, or what macOS adds to an archive."""
    return not any(part.startswith(("_", ".")) for part in Path(name).parts)


def _parts(folder: Path) -> list[Path]:
    files = (file for file in sorted(folder.rglob("*")) if file.is_file())
    if parts := [file for file in files if _is_content(str(file.relative_to(folder)))]:
        return parts
    raise UsageError(f"The folder {folder} holds no files.")


def _unpacked(name: Path, data: bytes, role: str) -> tuple[Path, bytes]:
    suffix, inner = name.suffix.lower(), Path(name.stem)
    if suffix in COMPRESSIONS:
        return inner, pa.input_stream(pa.py_buffer(data), COMPRESSIONS[suffix]).read()
    if suffix == ".xz":
        return inner, lzma.decompress(data)
    if suffix != ".zip":
        return name, data
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = [each for each in archive.namelist() if _is_content(each) and each[-1] != "/"]
    fitting = [each for each in members if role in Path(each).stem.lower()] or members
    if len(fitting) != 1:
        raise UsageError(
            f"The zip archive {name} holds {examples(members, 5) or 'nothing'}. "
            f"Unpack it, and give the file of the {role}."
        )
    return _unpacked(Path(fitting[0]), archive.read(fitting[0]), role)


def _decoded(data: bytes, origin: str, notes: Notes) -> bytes:
    from bs4.dammit import UnicodeDammit

    for start, (name, advice) in OTHER_FORMATS.items():
        if re.match(start, data[:4096], re.DOTALL):
            raise UsageError(f"{origin} is {name}, which cannot be read as it is. {advice}.")
    text = UnicodeDammit(data or b"\n", user_encodings=["utf-8", "windows-1252"])
    if text.original_encoding not in ("utf-8", None):
        notes.decisions.append(f"{origin}: the text is in {text.original_encoding}")
        data = (text.unicode_markup or "").encode()
    if b"\0" in data[:4096].partition(b"\n")[0]:
        raise UsageError(f"{origin} is not text: it holds NUL bytes. {EXPORT}.")
    return data


def _from_spreadsheet(data: bytes, origin: str, role: str, notes: Notes) -> Table:
    """The sheet named after the role, or the first that is more than a note."""
    from python_calamine import CalamineError, load_workbook

    try:
        book = load_workbook(io.BytesIO(data))
        with warnings.catch_warnings():
            # Merged cells are not used, and the keyword to say so needs python-calamine 0.12.
            warnings.filterwarnings("ignore", ".*load_merged_cells", DeprecationWarning)
            sheets = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
    except CalamineError as error:
        raise UsageError(f"Cannot read {origin} as a spreadsheet: {error}.") from None
    filled = [name for name, rows in sheets.items() if len(rows) >= 5] or list(sheets)
    name = next((name for name in filled if role in name.lower()), filled[0])
    if len(filled) > 1 and role not in name.lower():
        notes.warnings.append(
            f"{origin}: read the sheet {shown(name)}. To choose another, call it {role}."
        )

    def cell(value: Any) -> str:  # a spreadsheet keeps 15 digits of a number
        if not isinstance(value, float):
            return str(value).strip()
        return re.sub(r"(\.\d{3})$", r"\g<1>0", f"{value:.15G}")  # 1.2340 is no thousand

    cells = [list(map(cell, column)) for column in zip(*sheets[name], strict=True)]
    columns = [pa.chunked_array([column], pa.string()) for column in cells]
    return Table(origin, delimited.without_blanks(columns, origin), undecided=True, separator="\t")


def _from_parquet(path: Path, data: bytes | None = None) -> Table:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.read_table(path if data is None else pa.BufferReader(data))
    except (OSError, pa.ArrowException) as error:
        reason = error if path.exists() else "No such file or directory"
        raise UsageError(f"Cannot read {path} as Parquet: {reason}.") from None
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)  # which restores an index, with no copy
    indexed = any(frame.index.names) or not isinstance(frame.index, pd.RangeIndex)
    return _from_frame(frame, str(path), indexed)


def _from_frame(frame: pd.DataFrame, origin: str, indexed: bool) -> Table:
    """If the frame is `indexed`, its index comes first, as it does in a CSV file."""
    index = [
        ("" if name is None else name, frame.index.get_level_values(level))
        for level, name in enumerate(frame.index.names)
        if indexed and name not in frame.columns
    ]
    if not (columns := [*index, *frame.items()]):
        raise UsageError(f"{origin} has no columns.")
    names = [str(name).strip() for name, _ in columns]
    return Table(origin, [_arrow(values) for _, values in columns], names, hidden=len(index))


def _arrow(values: Any) -> pa.ChunkedArray:
    """Text of any kind comes as the delimited reader gives it: trimmed, and empty where missing."""
    if isinstance(values, list) and any(hasattr(value, "detach") for value in values[:1000]):
        values = [value if value is None else as_array(value).tolist() for value in values]
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # Python objects of several types
        missing = pd.Series(list(values), dtype=object).isna().to_numpy()
        array = pa.array([str(value) for value in values], mask=missing)
    column = pa.chunked_array(array)
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
    return column
