import csv
import io
import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from pubench.reporting.formats import render

NAMES = [
    "<script>alert(1)</script>",
    "a|b",
    "_under_score_",
    "100%",
    r"\input{x} #1 $y$ ^~ &amp; \|",
    "[link](http://x) *star* `code`",
    "=1+1",
    "-- 'a' \"b\" !` ---",
    "ε=0.9 Größe 数据 😀",
]


@pytest.fixture
def cells(make_cell):
    return [
        make_cell(label, [0.1 * at, 0.05], dataset)
        for at, label in enumerate(NAMES)
        for dataset in NAMES[:5]
    ]


def test_names_stay_text_in_markdown(cells):
    markdown = render(cells, "markdown", ["f1"], baseline=NAMES[0])
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    page = ElementTree.fromstring(f"<div>{html}</div>")
    table = page.find("table")
    assert [th.text for th in table.iter("th")] == ["Method", *(f"{n} F1" for n in NAMES[:5])]
    assert [row[0].text for row in table.find("tbody")] == NAMES
    assert NAMES[0] in page.findall("p")[-1].text
    assert not {element.tag for element in page.iter()} & {"script", "a", "code"}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
def test_latex_compiles_and_prints_the_names(cells, make_cell, tmp_path):
    cells += [make_cell(chr(code), [0.5]) for code in [*range(32, 0x250), *range(0x391, 0x3CA)]]
    (tmp_path / "table.tex").write_text(render(cells, "latex", ["f1"], baseline=NAMES[4]))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\pdfcompresslevel=0"
        r"\begin{document}\input{table}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    assert b"(100%)" in (tmp_path / "paper.pdf").read_bytes()


def test_latex_escapes(make_cell):
    latex = render([make_cell("<a>|b_c%--d", [0.5], "x_y")], "latex")
    assert r"\textless{}a\textgreater{}\textbar{}b\_c\%-{}-d" in latex
    assert r"\multicolumn{2}{c}{x\_y}" in latex and r"50.0 $\pm$ 0.0" in latex


def test_csv_and_json_keep_names_and_numbers_and_no_formula(cells):
    rows = list(csv.DictReader(io.StringIO(render(cells, "csv"))))
    objects = json.loads(render(cells, "json"))
    for cell, row, summary in zip(cells, rows, objects, strict=True):
        assert row["label"] == "'" * (cell.label[0] in "=-") + cell.label
        assert (summary["label"], summary["dataset"]) == (cell.label, cell.dataset)
        assert float(row["f1"]) == summary["metrics"]["f1"]["mean"] == sum(cell.values("f1")) / 2


@pytest.mark.parametrize("name", ["=1+1", "@a", "\t=1", "\uff1d1+1", "\uff0b1"])
def test_no_kind_of_formula_reaches_a_csv(make_cell, name):
    [row] = csv.DictReader(io.StringIO(render([make_cell(name, [0.5])], "csv")))
    assert row["label"] == f"'{name}"


@pytest.mark.parametrize("style", ["table", "markdown", "latex"])
def test_control_characters_cannot_break_a_line_or_reach_a_terminal(make_cell, style):
    def text(name):
        return render(
            [make_cell(name, [0.5], name), make_cell("b", [0.4], name)], style, None, name
        )

    assert text("a\nb\x1bc\u2028d\x85e") == text("a b c d e")
