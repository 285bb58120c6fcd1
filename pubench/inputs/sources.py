"""A file or a data frame as a table."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.inputs import delimited
from pubench.inputs.notes import Notes
from pubench.inputs.table import Table

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
PARQUET = (".parquet", ".pq")


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_frame(source: Any) -> bool:
    return hasattr(source, "columns") and hasattr(source, "iloc")


def read_table(source: Any, role: str, separator: str | None, notes: Notes) -> Table:
    """Read a path or a pandas data frame. `role` is what the table holds, such as `edges`."""
    if is_frame(source):
        return _from_frame(source, role, with_index=role != "edges")
    path = Path(source).expanduser()
    if path.suffix.lower() in PARQUET:
        return _from_parquet(path)
    return delimited.parse(read_text(path), str(path), separator, notes)


def read_text(path: Path) -> bytes:
    """The bytes of a UTF-8 file, decompressed."""
    try:
        raw = pa.py_buffer(path.read_bytes())
        data = pa.input_stream(raw, compression=COMPRESSIONS.get(path.suffix.lower())).read()
        data.decode()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror or error}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"{path} is not UTF-8 text (line {line}). Save it as CSV in UTF-8. "
            "A compressed file must end in .gz, and a Parquet file in .parquet."
        ) from None
    return data


def from_columns(columns: dict[str, Any], origin: str) -> Table:
    """A table from arrays or lists of one length."""
    return _typed(origin, list(columns), [_arrow(values) for values in columns.values()])


def _from_parquet(path: Path) -> Table:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.read_table(path)
    except (OSError, pa.ArrowException) as error:
        reason = error if path.exists() else "No such file or directory"
        raise UsageError(f"Cannot read {path} as Parquet: {reason}.") from None
    # pandas stores its index last. It goes first here, as it does in a CSV file.
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    order = sorted(range(table.num_columns), key=lambda at: table.column_names[at] not in index)
    names = [table.column_names[at] for at in order]
    names = ["" if name.startswith("__index_level_") else name for name in names]
    typed = _typed(str(path), names, [table.column(at) for at in order])
    return replace(typed, hidden=sum(name in index for name in table.column_names))


def _from_frame(frame: Any, role: str, with_index: bool) -> Table:
    columns = [(str(name), values) for name, values in frame.items()]
    if with_index or any(frame.index.names):
        levels = enumerate(frame.index.names)
        columns[:0] = [
            ("" if name is None else str(name), frame.index.get_level_values(level))
            for level, name in levels
            if name is None or name not in frame.columns
        ]
    names = [name for name, _ in columns]
    typed = _typed(f"the {role} table", names, [_arrow(values) for _, values in columns])
    return replace(typed, hidden=len(names) - len(frame.columns))


def _arrow(values: Any) -> pa.ChunkedArray:
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # Python objects of several types
        import pandas as pd

        missing = pd.isna(pd.Series(list(values), dtype=object))
        array = pa.array([str(value) for value in values], mask=missing.to_numpy())
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _typed(origin: str, names: list[str], columns: list[pa.ChunkedArray]) -> Table:
    if not columns:
        raise UsageError(f"{origin} has no columns.")
    return Table(origin, [_plain(column) for column in columns], [name.strip() for name in names])


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text of any kind as the delimited reader gives it: trimmed, and empty where missing."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
    return column
