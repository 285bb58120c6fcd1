import csv
import io
import json
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from pubench import Metric, UsageError
from pubench.reporting import formats
from pubench.reporting.frame import Frame
from pubench.reporting.published import Published
from pubench.reporting.table import Format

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


def render(cells, style, metrics=None, baseline=None, **options):
    options |= {"format": style, "metrics": metrics, "baseline": baseline}
    return formats.render(cells, Format.configure("run", options))


def texts(table):
    return [[entry.text for entry in row] for row in table.rows]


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
    wide = [
        make_cell(m, [v] * 3, label_rate=r) for m, v in (("a", 1), ("b", 0)) for r in (0.5, 0.2)
    ]
    tables = [
        render(cells, "latex", ["f1"], baseline=NAMES[4], latex_label="tab:a_b"),
        render(wide, "latex", side_by_side=True, tabular=True, latex_names={"a": r"$\alpha^2$"}),
    ]
    (tmp_path / "table.tex").write_text("\n".join(tables))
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
    assert r"\multicolumn{2}{c}{x\_y}" in latex and r"& 50.0 & 50.0 \\" in latex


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


def test_every_kind_of_cell_has_its_text(make_cell):
    cells = [
        make_cell("a", [0.8, 0.9], "x"),
        make_cell("b", [0.1], "x"),
        make_cell("a", [0.5, None], "y"),
        replace(make_cell("b", [], "z"), missing_data="gone"),
    ]
    (table,) = formats.score_tables(cells, Format(metrics=["f1"]))
    assert texts(table) == [
        ["a", "85.0 ± 5.0", "failed 1/2", "not run"],
        ["b", "10.0", "not run", "no data"],
    ]
    assert [row[1].mark for row in table.rows] == ["best", ""]
    assert table.notes[0].startswith("Too few seeds")


@pytest.mark.parametrize(
    ("style", "lead", "close"),
    [
        ("table", "90.0 ± 0.0 *†", "89.7 ± 0.9 ~"),
        ("markdown", "**90.0 ± 0.0** †", " *89.7 ± 0.9* "),
        ("latex", r"\textbf{90.0 $\pm$ 0.0}$^\dagger$", r"\underline{89.7 $\pm$ 0.9}"),
    ],
)
def test_a_lead_and_a_tie_are_marked_and_explained(make_cell, style, lead, close):
    best = make_cell("a", [0.9] * 3)
    clear = render([best, make_cell("b", [0.1, 0.2, 0.1])], style)
    assert lead in clear and "significantly ahead" in clear and "Too few" not in clear
    tied = render([best, make_cell("b", [0.91, 0.89, 0.89])], style)
    assert close in tied and "close tie" in tied and "Too few seeds" in tied and lead not in tied


@pytest.mark.parametrize("style", ["table", "markdown", "latex"])
def test_one_seed_has_no_deviation(make_cell, style):
    text = render([make_cell("a", [0.5])], style)
    assert "50.0" in text and not any(sign in text for sign in ("±", r"\pm", "deviation"))


@pytest.mark.parametrize(
    ("counts", "phrase"),
    [
        ({"a": [1, 1]}, "from 1 seed."),
        ({"a": [10, 10], "b": [10, 10], "c": [3, 3]}, "over 10 seeds (3 for c)."),
        ({"a": [10, 3, 3], "b": [10, 3, 3], "c": [2]}, "3 seeds (10 for a, b on d0; 2 for c)."),
    ],
)
def test_the_caption_accounts_for_every_seed_count(make_cell, counts, phrase):
    cells = [
        make_cell(label, [0.5] * count, f"d{at}")
        for label, row in counts.items()
        for at, count in enumerate(row)
    ]
    assert formats.sampling(Frame(cells)).endswith(phrase)


def test_differences_from_a_baseline(make_cell):
    cells = [make_cell("a", [0.5, 0.6, 0.7]), make_cell("b", [0.6, 0.8, 1.0])]
    _, table = formats.score_tables(cells, Format(metrics=["f1"], baseline="a"))
    assert texts(table) == [["a", "baseline"], ["b", "+20.0 [-4.8, +44.8] p=0.074"]]


def test_the_commonest_choice_of_each_tuned_cell_is_shown(make_cell):
    def tuned(label, dataset, *widths):
        cell = make_cell(label, [0.5] * len(widths), dataset)
        chosen = [{"chosen": {"width": width, "depth": 2}} for width in widths]
        records = [r.model_copy(update=c) for r, c in zip(cell.records, chosen, strict=True)]
        return replace(cell, records=records)

    cells = [tuned("a", "x", 8, 4, 4), make_cell("plain", [0.5], "x"), tuned("b", "y", 8)]
    _, table = formats.score_tables(cells, Format())
    assert texts(table) == [["a", "width=4,depth=2 (2/3)", ""], ["b", "", "width=8,depth=2 (1/1)"]]


def test_published_values_stand_under_ours_with_their_source(make_cell):
    paper = Published([{"method": "a", "dataset": "data", "f1": 0.45, "f1_std": 0.02}], "Yoo 2021")
    cells = [make_cell("a", [0.5]), make_cell("b", [0.4])]
    (table,) = formats.score_tables(cells, Format(metrics=["f1"]), paper)
    assert texts(table) == [
        ["a", "ours", "50.0"],
        ["", "published", "45.0 ± 2.0"],
        ["", "difference", "+5.0"],
        ["b", "ours", "40.0"],
    ]
    assert "Published: Yoo 2021." in table.notes
    row = formats.flatten(formats.summaries(cells, published=paper)[0])
    assert (row["f1"], row["published_f1"], row["published_f1_std"]) == (0.5, 0.45, 0.02)
    assert row["difference_f1"] == pytest.approx(0.05)


def test_settings_side_by_side_in_a_bare_tabular(make_cell):
    cells = [make_cell("a", [0.5], "x"), make_cell("b", [0.2], "x", label_rate=0.2)]
    comment, *lines = render(cells, "latex", ["f1"], side_by_side=True, tabular=True).splitlines()
    assert comment.startswith(r"% PU: 50\% of the positives") and "other settings differ" in comment
    assert lines == [
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"\multicolumn{1}{c}{} & \multicolumn{1}{c}{label rate 0.5} & "
        r"\multicolumn{1}{c}{label rate 0.2} \\",
        r"\cmidrule(lr){2-2} \cmidrule(lr){3-3}",
        r"\multicolumn{1}{c}{} & \multicolumn{1}{c}{x} & \multicolumn{1}{c}{x} \\",
        r"\cmidrule(lr){2-2} \cmidrule(lr){3-3}",
        r"Method & F1 & F1 \\",
        r"\midrule",
        r"a & 50.0 & not run \\",
        r"b & not run & 20.0 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_each_table_has_a_label_of_its_own(make_cell):
    cells = [make_cell("a", [0.5], label_rate=rate) for rate in (0.5, 0.2)]
    lines = render(cells, "latex", latex_label="tab:main").splitlines()
    assert [x for x in lines if x.startswith(r"\label")] == [
        r"\label{tab:main}",
        r"\label{tab:main-2}",
    ]


def test_mathematics_reaches_latex_only_on_purpose(make_cell):
    cells = [make_cell("a[k=1]", [0.5]), make_cell("$b$", [0.4])]
    latex = render(cells, "latex", latex_names=[r"a[k=1]=A ($\epsilon=1$)"])
    assert "\n" + r"A ($\epsilon=1$) & " in latex and "\n" + r"\$b\$ & " in latex


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"latex_label": "a}b"}, "only letters"),
        ({"latex_names": ["a"]}, "ROW=LATEX"),
        ({"latex_names": {"other": "x"}}, "row 'other'"),
    ],
)
def test_a_bad_latex_option_is_explained(make_cell, option, message):
    with pytest.raises(UsageError, match=message):
        render([make_cell("a", [0.5])], "latex", **option)


@pytest.mark.parametrize("options", [{}, {"side_by_side": True}, {"tabular": True}])
@pytest.mark.parametrize("style", ["table", "markdown", "latex", "csv", "json"])
def test_an_oracle_is_named_in_every_format(make_cell, style, options):
    lines = render([make_cell("a", [0.5], threshold="oracle")], style, **options).splitlines()
    assert any("oracle" in line for line in lines if not line.startswith("%"))


@pytest.mark.parametrize("style", ["csv", "json"])
def test_one_seed_has_no_deviation_in_data(make_cell, style):
    text = render([make_cell("a", [0.5])], style)
    assert '"std": null' in text if style == "json" else ",0.5,,[0.5]," in text


def test_a_metric_that_is_no_share_keeps_its_unit_and_direction(make_cell):
    cells = [make_cell("a", [1234.0, 1236.0]), make_cell("b", [0.002, 0.004])]
    for cell in cells:
        cell.metrics["f1"] = Metric(len, "Cost", lower_is_better=True, percent=False)
    (table,) = formats.score_tables(cells, Format(metrics=["f1"]))
    assert texts(table) == [["a", "1235 ± 1"], ["b", "0.003 ± 0.001"]]
    assert table.rows[1][1].mark == "best" and "Lower is better for Cost." in table.notes
