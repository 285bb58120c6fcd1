import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest

import pubench
from pubench.core.registry import Registry
from pubench.reporting.html.arranging import arrange
from pubench.reporting.html.charts import Charts
from pubench.results.store import Store

HOSTILE = "<script>document.title='ran'</script>|_%\"><img src=x>"
PROBE = """<script>
const table = document.querySelector("table"), seen = {};
const names = () => [...table.tBodies].map((body) => body.rows[0].cells[0].textContent);
const button = [...table.querySelectorAll("button")].find((b) => b.textContent === "x");
button.click(); seen.down = names();
button.click(); seen.up = names();
seen.title = document.title;
seen.injected = document.images.length + document.scripts.length - 2;
seen.overflow = document.documentElement.scrollWidth - document.documentElement.clientWidth;
seen.plots = [...document.querySelectorAll(".plots svg")].map((s) => s.clientWidth > 200);
document.body.textContent = JSON.stringify(seen);
</script>"""


@pytest.fixture
def report(results_folder, tmp_path):
    def write(*cells):
        for record in (record for cell in cells for record in cell.records):
            Store(results_folder).put(record)
        return pubench.report(tmp_path / "report.html").read_text()

    return write


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_in_a_narrow_browser_tables_sort_and_names_stay_text(report, make_cell, tmp_path):
    html = report(
        make_cell("nine", [0.09, 0.09], "x"),
        make_cell("eighty", [0.8, 0.7], "x"),
        make_cell("ten", [0.1, 0.1], "x"),
        make_cell(HOSTILE, [0.5, None], "x", error=HOSTILE * 9),
        make_cell(HOSTILE, [0.5, 0.6], HOSTILE, params={HOSTILE: HOSTILE}),
        make_cell(HOSTILE, [0.3, 0.4], HOSTILE, label_rate=0.1),
    )
    (page := tmp_path / "probed.html").write_text(html + PROBE)
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    command = ["chromium", "--headless", "--no-first-run", *(f"--disable-{x}" for x in quiet)]
    command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command += [f"--user-data-dir={tmp_path / 'profile'}", "--window-size=500,800", "--dump-dom"]
    dom = subprocess.run([*command, page.as_uri()], capture_output=True, text=True, timeout=120)
    assert json.loads(unescape(re.search(r"<body>(.*)</body>", dom.stdout)[1])) == {
        "down": ["eighty", "ten", "nine", HOSTILE],
        "up": ["nine", "ten", "eighty", HOSTILE],
        "title": "pubench report",
        "injected": 0,
        "overflow": 0,
        "plots": [True] * 7,
    }


def test_the_file_needs_nothing_else_and_shows_failures_and_provenance(report, make_cell):
    html = report(make_cell("a", [0.5, None, None], error="it <broke>"), make_cell("b", [0.5]))
    assert not re.search(r'src=|url\(|@import|https?:|href="[^#]', html)
    assert "failed 2/3" in html and "<td>1, 2</td><td>it &lt;broke&gt;</td>" in html
    assert "a CPU" in html and 'id="published"' not in html and 'id="label-rate"' not in html


def test_only_the_papers_protocol_stands_beside_its_values(report, make_cell):
    params = Registry().methods["pu"]["ce"].value().params

    def cell(value, changed=None, **setting):
        return make_cell("ce", [value], "cora", params=params | (changed or {}), **setting)

    others = cell(0.411, prior=None), cell(0.422, {"hidden": 3}, prior=None, split_seed=0)
    assert 'id="published"' not in report(*others)
    published = report(cell(0.251, prior=None, split_seed=0)).partition('id="published"')[2]
    assert all(text in published for text in ("grab-table3", "25.1 ± 0.0", "23.1 ± 1.5", "+2.0"))
    assert "41.1" not in published and "42.2" not in published


def test_a_method_that_ignores_the_prior_is_in_the_table_of_each(make_cell):
    cells = [make_cell(prior or "free", [0.5], prior=prior) for prior in (None, "known", "unknown")]
    tables = [[cell.label for cell in group] for group in arrange(cells)]
    assert tables == [["free", "unknown"], ["free", "known"]]


def test_other_split_sizes_get_a_column_of_their_own(make_cell):
    (table,) = arrange([make_cell("a", [0.5], task="ssl", sizes=s) for s in (None, (1, 2, 3))])
    assert {cell.dataset for cell in table} == {"data (sizes default)", "data (sizes [1, 2, 3])"}


def test_points_lie_where_the_ticks_say(make_cell):
    cells = [make_cell("a", [v], label_rate=rate) for v, rate in ((0.8, 0.5), (0.2, 0.05))]
    ((plot,),) = (figure.plots for figure in Charts(cells).against_label_rate(cells))
    assert [(point.x, point.y) for point in plot.points] == [(50, 80), (5, 20)]
    assert plot.x.ticks == [(5, "5"), (50, "50")] and (80, "80") in plot.y.ticks
    assert plot.left < plot.across(5) < plot.across(50) < plot.right
    assert plot.top < plot.down(80) < plot.down(20) < plot.bottom
    assert [p.x for p in Charts(cells).against_time(cells[:1]).plots[0].points] == [2.0]


def test_an_empty_or_absent_folder_is_refused(tmp_path):
    for folder in (tmp_path, tmp_path / "nowhere"):
        with pytest.raises(pubench.UsageError, match="no results"):
            pubench.report(tmp_path / "report.html", results=folder)
    assert not (tmp_path / "report.html").exists()


def test_a_file_that_is_not_html_is_never_overwritten(tmp_path):
    (data := tmp_path / "nodes.csv").write_text("id")
    with pytest.raises(pubench.UsageError, match=r"\.html"):
        pubench.report(data)
    assert data.read_text() == "id"
