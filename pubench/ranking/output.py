"""Writing tables: never over an input or a verdict, atomically, and safe for a spreadsheet."""

import gzip
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from itertools import combinations
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.core.files import FORMULA, atomic_write
from pubench.inputs.sources import PARQUET
from pubench.ranking.verdicts import holds_verdicts

NUMBER = r"^[+-]\d+(\.\d+)?$"  # a spreadsheet does not evaluate these
NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".json", ".zip", ".bz2", ".xz", ".zst", ".npz")
ROWS_AT_ONCE = 100_000
LARGEST_QUEUE_BYTES = 2_000_000  # a larger file is searched for verdicts only to write a queue


def check_destinations(outputs: Mapping[str, Path], inputs: Sequence[Path]) -> None:
    """Refuse what would lose a file or fail at the end. `outputs` are keyed by what they hold."""
    for (first, path), (second, other) in combinations(outputs.items(), 2):
        if _is_same(path, other):
            raise UsageError(f"The {first} and the {second} are both {path}. Choose two files.")
    for role, path in outputs.items():
        if role in ("list", "queue") and path.suffix.lower() in NOT_WRITTEN:
            raise UsageError(f"Cannot write {path}. Use .csv, .tsv, .csv.gz or .parquet.")
        if any(_is_same(path, source) for source in inputs):
            raise UsageError(f"{path} is an input, and would be overwritten. Choose another file.")
        if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
            raise UsageError(f"Cannot write {path}: it is a folder or a device, not a file.")
        folder = next(parent for parent in path.resolve().parents if os.access(parent, os.F_OK))
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise UsageError(f"Cannot write {path}: {folder} is not a writable folder.")
        if any(_is_same(path.resolve().parent, source) for source in inputs):
            raise UsageError(f"{path} is inside the input {path.parent}. Choose another folder.")
        _check_no_verdicts(path, role)


def _is_same(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return first.resolve() == second.resolve()


def _check_no_verdicts(path: Path, role: str) -> None:
    size = path.stat().st_size if path.is_file() else 0
    no_queue = size > LARGEST_QUEUE_BYTES or path.suffix.lower() in (".html", ".json")
    if not size or (no_queue and role != "queue"):
        return
    try:
        reviewed = holds_verdicts(path)
    except UsageError as error:
        if role != "queue":
            return
        raise UsageError(f"{path} may hold verdicts, so choose another file. {error}") from None
    if reviewed:
        raise UsageError(
            f"{path} holds verdicts, and would be overwritten. Pass it with --reviewed {path}, "
            f"and write the {role} to another file."
        )


def write_table(table: pa.Table, path: Path) -> int:
    """Write in the format that the path's ending names. Returns how many ids were changed."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if path.suffix.lower() in PARQUET:
        import pyarrow.parquet

        with atomic_write(path) as file:
            pyarrow.parquet.write_table(table, file)
        return 0
    separator = "\t" if ".tsv" in suffixes[-2:] else ","
    compressed, changed = suffixes[-1:] == [".gz"], 0
    with (
        atomic_write(path) as file,
        gzip.GzipFile("", "wb", 4, file, mtime=0) if compressed else nullcontext(file) as out,
    ):
        out.write(f"{separator.join(table.column_names)}\n".encode())
        for start in range(0, len(table), ROWS_AT_ONCE):
            text, changed_ids = _lines(table.slice(start, ROWS_AT_ONCE), separator)
            out.write(text)
            changed += changed_ids
    return changed


def _lines(table: pa.Table, separator: str) -> tuple[bytes, int]:
    """The rows as text, and how many cells of the first column were changed."""
    cells, changed = zip(*map(_cells, table.columns), strict=True)
    rows = pc.binary_join_element_wise(*cells, separator).combine_chunks()
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")[0]
    return text.as_buffer().to_pybytes() + b"\n", changed[0]


def _cells(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, int]:
    """A column as text, and how many of its cells needed an apostrophe to stay text."""
    cells, changed = column.cast(pa.string()), 0
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return cells, changed
    if pc.any(formulas := pc.match_substring_regex(cells, FORMULA)).as_py():
        formulas = pc.and_not(formulas, pc.match_substring_regex(cells, NUMBER))
        cells = pc.if_else(formulas, pc.binary_join_element_wise("'", cells, ""), cells)
        changed = pc.sum(formulas).as_py()
    # Quote around any separator, since a spreadsheet splits at its own, not at the file's.
    if pc.any(splittable := pc.match_substring_regex(cells, r'[",;\t\r\n]')).as_py():
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
        cells = pc.if_else(splittable, quoted, cells)
    return cells, changed
