import csv
import gzip
import io
import random

import pytest

from pubench import UsageError
from pubench.inputs.delimited import parse
from pubench.inputs.notes import Notes


def joined(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def padded(rows, *cells):
    return [[*cells, *[""] * len(rows[0])][: len(rows[0])]]


SAVED = {
    "tabs": lambda rows: joined(rows, "\t"),
    "semicolons": lambda rows: joined(rows, ";"),
    "pipes": lambda rows: joined(rows, "|"),
    "spaces": lambda rows: joined(rows, " "),
    "aligned": lambda rows: joined([[cell.rjust(9) for cell in row] for row in rows], " "),
    "padded cells": lambda rows: joined(rows, " , "),
    "quoted": lambda rows: joined([[f'"{cell}"' for cell in row] for row in rows], ", "),
    "quoted header": lambda rows: joined([[f'"{cell} "' for cell in rows[0]], *rows[1:]]),
    "byte-order mark": lambda rows: "\ufeff" + joined(rows),
    "mark and quotes": lambda rows: "\ufeff" + joined([[f'"{c}"' for c in row] for row in rows]),
    "CRLF": lambda rows: joined(rows, end="\r\n"),
    "CR": lambda rows: joined(rows, end="\r"),
    "no last line end": lambda rows: joined(rows).rstrip(),
    "blank rows": lambda rows: "\n" + joined([*rows[:3], [], ["  "], *padded(rows), *rows[3:], []]),
    "trailing separators": lambda rows: joined(rows, end=",\n"),
    "trailing below the header": lambda rows: joined(rows[:1]) + joined(rows[1:], end=",\n"),
    "title": lambda rows: "Export of 3 May\n\n" + joined(rows),
    "padded title": lambda rows: joined(padded(rows, "Export") + padded(rows) + rows),
    "remarks": lambda rows: "# made by a script\n# a, b\n" + joined(rows),
    "separator line": lambda rows: "sep=;\r\n" + joined(rows, ";", "\r\n"),
    "no header": lambda rows: joined(rows[1:]),
    "joined end to end": lambda rows: joined([*rows[:9], rows[0], *rows[9:]]),
    "with an index": lambda rows: joined(
        [[str(at - 1) if at else "", *row] for at, row in enumerate(rows)]
    ),
    "columns reversed": lambda rows: joined([row[::-1] for row in rows]),
}


@pytest.mark.parametrize("role", ["edges", "nodes"])
@pytest.mark.parametrize("style", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(files, style, role):
    assert files.result(**{role: SAVED[style](getattr(files, role))}) == files.result()


def test_gzip(files):
    path = files.save("edges.CSV.GZ", gzip.compress(joined(files.edges).encode()))
    assert files.result(edges=path) == files.result()
    with pytest.raises(UsageError, match="Cannot read"):
        files.read(edges=files.save("cut.csv.gz", path.read_bytes()[:-20]))


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ("a,b\nb,c\n\nc,d,e\nd,a\n", "Line 4 .* has 3 fields, but most have 2: 'c,d,e'"),
        ("a,b\nb,c\nc\nd,a\n", "Line 3 .* has 1 field"),
        ('a,b\nb,c\nc,"d\nd,a\ne,a\n', "Line 3 .* has a quote that does not close"),
        ("u4\nu4,u5\nu5,u6\nu6,u4\n", "starts with 'u4', which does not have the 2 fields"),
        ("a,b\n".encode("utf-16-le"), "NUL bytes"),
        ("", "is empty"),
        ("\n , \n", "is empty"),
        ("source,target\n", "no rows of edges"),
        ("a:b\nb:c\n", "one column.*--separator"),
    ],
)
def test_a_broken_file_names_its_fault(files, edges, message):
    with pytest.raises(UsageError, match=message):
        files.read(edges=edges)


def test_an_id_may_start_like_a_remark():
    table = parse(b"#a,#b\n#b,%c\n", "f", None, Notes())
    assert [table.row(0), table.row(1)] == [["#a", "#b"], ["#b", "%c"]]


@pytest.mark.parametrize("seed", range(20))
def test_whatever_a_csv_writer_wrote_comes_back(seed):
    rng = random.Random(seed)
    separator = rng.choice(",;\t|")

    def cell():
        return "x" + "".join(rng.choices('ab0 ,;|\t"\né😀', k=rng.randrange(3))) + "y"

    rows = [["a", "b", "c"]] + [[cell() for _ in range(3)] for _ in range(30)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    table = parse(text.getvalue().encode(), "f", None, Notes())
    assert [table.row(at) for at in range(len(table))] == rows
