import pandas as pd
import pyarrow as pa
import pytest

from pubench import UsageError
from pubench.ranking.output import ROWS_AT_ONCE, check_destinations, write_table

PLAIN = ["007", "NA", "-5", "+4915", 'a "b", c', "x;=1", "tab\there", "two\nlines", "é😀"]
FORMULAS = ["=1+1", "@SUM(A1)", "-2+3", "+x"]
TABLE = pa.table({"node": PLAIN + FORMULAS, "score": [1e-9] * 13, "predicted": [0] * 13})


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.csv.gz", "new/a.tsv.gz"])
def test_only_formulas_change_in_text(tmp_path, name):
    assert write_table(TABLE, tmp_path / name) == 4
    separator = "," if "csv" in name else "\t"
    read = pd.read_csv(tmp_path / name, sep=separator, dtype={"node": str}, na_filter=False)
    assert read.node.tolist() == PLAIN + [f"'{formula}" for formula in FORMULAS]
    assert read.score.tolist() == [1e-9] * 13


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
@pytest.mark.parametrize("size", [ROWS_AT_ONCE, 2 * ROWS_AT_ONCE + 1])
def test_a_long_list_is_written_whole(tmp_path, name, size):
    plain = [f"n{at}" for at in range(size - 2)]
    table = pa.table({"node": ["=first", *plain, "=last"], "score": range(size)})
    assert write_table(table, tmp_path / name) == 2
    read = pd.read_csv(tmp_path / name, skip_blank_lines=False)
    assert read.node.tolist() == ["'=first", *plain, "'=last"]
    assert read.score.tolist() == list(range(size))


def test_nothing_changes_in_parquet(tmp_path):
    write_table(TABLE, tmp_path / "a.parquet")
    assert pd.read_parquet(tmp_path / "a.parquet").node.tolist() == PLAIN + FORMULAS


@pytest.mark.parametrize(
    ("out", "summary", "message"),
    [
        ("in.csv", "s.json", "is an input"),
        ("a.csv", "folder/../in.csv", "is an input"),
        ("soft.csv", "s.json", "is an input"),
        ("hard.csv", "s.json", "is an input"),
        ("a.csv", "a.csv", "are both"),
        ("folder", "s.json", "is a folder"),
        ("in.csv/a.csv", "s.json", "not a writable folder"),
        ("folder/parts/a.csv", "s.json", "inside the input"),
        ("a.xlsx", "s.json", "Use .csv"),
    ],
)
def test_destinations_that_would_lose_something(tmp_path, out, summary, message):
    source = tmp_path / "in.csv"
    source.touch()
    (tmp_path / "folder" / "parts").mkdir(parents=True)
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    with pytest.raises(UsageError, match=message):
        outputs = {"list": tmp_path / out, "summary": tmp_path / summary}
        check_destinations(outputs, [source, tmp_path / "folder" / "parts"])
