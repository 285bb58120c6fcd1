"""Writing the ranked list: never over an input, atomically, and safe for a spreadsheet."""

import gzip
import os
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.core.files import FORMULA, atomic_write
from pubench.inputs.sources import PARQUET

NUMBER = r"^[+-]\d+(\.\d+)?$"  # a spreadsheet does not evaluate these
NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".json", ".zip", ".bz2", ".zst", ".npz")


def check_destinations(out: Path | None, summary: Path | None, inputs: Sequence[Path]) -> None:
    """Refuse, before any work, what would lose a file or fail at the end."""
    if out is not None and out.suffix.lower() in NOT_WRITTEN:
        raise UsageError(f"Cannot write {out}. Use .csv, .tsv, .csv.gz or .parquet.")
    outputs = [path for path in (out, summary) if path is not None]
    for first, second in combinations(outputs, 2):
        if _is_same(first, second):
            raise UsageError(f"The list and the summary are both {first}. Choose two files.")
    for path in outputs:
        if any(_is_same(path, source) for source in inputs):
            raise UsageError(f"{path} is an input, and would be overwritten. Choose another file.")
        if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
            raise UsageError(f"Cannot write {path}: it is a folder or a device, not a file.")
        folder = next(parent for parent in path.resolve().parents if os.access(parent, os.F_OK))
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise UsageError(f"Cannot write {path}: {folder} is not a writable folder.")


def _is_same(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return first.resolve() == second.resolve()


def write_ranking(table: pa.Table, path: Path) -> int:
    """Write the list in the format that the path's ending names. Returns the ids that changed."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if path.suffix.lower() in PARQUET:
        import pyarrow.parquet

        with atomic_write(path.resolve()) as file:
            pyarrow.parquet.write_table(table, file)
        return 0
    separator = "\t" if ".tsv" in suffixes[-2:] else ","
    nodes, *numbers = (column.cast(pa.string()) for column in table.columns)
    formulas = pc.and_not(*(pc.match_substring_regex(nodes, kind) for kind in (FORMULA, NUMBER)))
    nodes = pc.if_else(formulas, pc.binary_join_element_wise("'", nodes, ""), nodes)
    rows = pc.binary_join_element_wise(_quoted(nodes), *numbers, separator).to_pylist()
    data = "\n".join([separator.join(table.column_names), *rows, ""]).encode()
    with atomic_write(path.resolve()) as file:
        file.write(gzip.compress(data, mtime=0) if suffixes[-1:] == [".gz"] else data)
    return pc.sum(formulas).as_py()


def _quoted(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Quote around any separator, since a spreadsheet splits at its own, not at the file's."""
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, r'[",;\t\r\n]'), quoted, cells)
