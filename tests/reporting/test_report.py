import csv
import io
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import pubench
from pubench.core.registry import Registry
from pubench.reporting.report import arrange, render_report
from pubench.results.store import Store

MARKUP = "</script><script>document.title='ran'</script>|_%\"'\\><img src=x>"
LONG = "grab[hidden=16,epsilon=0.9,layers=2,dropout=0.%d]"


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report. The page may neither fail nor ask for another file."""
    page, events, file = browser.new_page(), [], tmp_path / "visited.html"
    page.on("pageerror", lambda error: events.append(error))
    page.on("console", lambda message: message.type == "error" and events.append(message.text))
    page.on("request", lambda request: request.url != file.as_uri() and events.append(request.url))

    def visit(html, width=1200):
        file.write_text(html, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())
        page.wait_for_selector("#score-table table")
        return page

    yield visit
    page.close()
    assert not events


@pytest.fixture
def cells(make_cell, ran_on):
    return [
        ran_on(make_cell(LONG % 1, [0.09, 0.09, 0.09], "x"), "a CPU", 0.005),
        make_cell(LONG % 2, [0.8, 0.7, 0.75], "x"),
        ran_on(make_cell("other", [0.1, 0.1, 0.12], "x"), "another CPU", 3),
        make_cell("broken", [0.5, None], "x", error=MARKUP * 9),
        make_cell("other", [0.3, 0.4, 0.2], "x", label_rate=0.1),
    ]


def names(page):
    return page.locator("#score-table .screen tbody th").all_text_contents()


def saved(page, button):
    with page.expect_download() as download:
        button.first.click()
    return download.value.path().read_text(encoding="utf-8")


def test_a_reader_picks_sorts_and_opens_a_cell_by_keyboard(visit, cells):
    page = visit(render_report(cells))
    assert "significant lead in 1" in page.inner_text(".headline")
    assert names(page) == [LONG % 2, "other", LONG % 1, "broken"]
    for _ in range(2):
        page.locator("#score-table").get_by_role("button", name="x").first.click()
    assert names(page) == [LONG % 1, "other", LONG % 2, "broken"]
    page.locator("#score-table").get_by_role("button", name="75.0 ± 4.1").press("Enter")
    seeds = page.locator("dialog td:nth-child(2)").all_text_contents()
    assert seeds == ["80.00", "70.00", "75.00"] and "a CPU" in page.inner_text("dialog")
    assert page.inner_text("dialog pre") == cells[1].command()
    page.keyboard.press("Escape")
    page.select_option("[name=metric]", "prior_error")
    assert names(page)[0] == LONG % 1
    page.select_option("[name=setting]", index=1)
    assert names(page) == ["other"] and "30.0 ± 8.2" in page.inner_text("#score-table")


def test_tables_and_figures_are_saved_with_the_picked_methods(visit, cells):
    page = visit(render_report(cells), width=1600)
    page.wait_for_function("document.querySelectorAll('#time-figures svg').length == 2")
    assert page.locator("#time-figures svg").first.bounding_box()["width"] > 600
    page.click("summary")
    page.get_by_label("other", exact=True).uncheck()
    latex = saved(page, page.locator("#score-table").get_by_text("Save LaTeX"))
    assert r"\textbf{75.0 $\pm$ 4.1}$^\dagger$" in latex and "\nother" not in latex
    text = saved(page, page.locator("#score-table").get_by_text("Save CSV"))
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["label"] for row in rows] == ["broken", LONG % 1, LONG % 2]
    assert float(rows[2]["f1"]) == pytest.approx(0.75)
    svg = ElementTree.fromstring(saved(page, page.locator("#time-figures .save")))
    texts = {"".join(each.itertext()) for each in svg.iter("{http://www.w3.org/2000/svg}text")}
    assert {LONG % 1, LONG % 2, "0.001", "1", "Seconds a run (logarithmic scale)"} <= texts
    assert "other" not in texts


def test_names_stay_text_and_fit_a_phone_and_a_printed_page(visit, make_cell):
    datasets = [MARKUP, *(f"dataset-{number}" for number in range(20))]
    cells = [make_cell(row, [0.5, 0.6], each) for row in (MARKUP, "b") for each in datasets]
    cells.append(make_cell("c", [None], MARKUP, error=MARKUP * 9, params={MARKUP: MARKUP}))
    page = visit(render_report(cells), width=360)
    page.wait_for_selector("#time-figures svg")
    assert page.title() == "pubench report" and MARKUP in names(page)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") == 700
    assert set(datasets) < set(page.locator("#score-table thead th:visible").all_text_contents())


def test_a_folder_of_failures_still_opens(visit, make_cell):
    page = visit(render_report([make_cell("a", [0.5, None, None], error="it <broke>")]))
    assert "failed 2/3" in page.inner_text("#score-table")
    assert "Seeds 1, 2: it <broke>" in page.inner_text("main")


def test_only_the_papers_protocol_stands_beside_its_values(visit, make_cell, results_folder):
    params = Registry().methods["pu"]["ce"].value().params

    def report(value, changed=None, **setting):
        cell = make_cell("ce", [value], "cora", params=params | (changed or {}), **setting)
        label = "ce[hidden=3]" if changed else "ce"
        Store(results_folder).put(cell.records[0].model_copy(update={"label": label}))
        return pubench.report(results_folder / "report.html").read_text(encoding="utf-8")

    report(0.411, prior=None)
    assert 'id="published"' not in report(0.422, {"hidden": 3}, prior=None, split_seed=0)
    page = visit(report(0.251, prior=None, split_seed=0))
    published = page.inner_text("#papers")
    assert all(text in published for text in ("grab-table3", "25.1", "23.1 ± 1.5", "+2.0"))
    assert "41.1" not in published and "42.2" not in published
    assert page.locator("#papers tbody th").first.text_content() == names(page)[0]


def test_a_method_that_ignores_the_prior_is_in_the_table_of_each(make_cell):
    cells = [make_cell(prior or "free", [0.5], prior=prior) for prior in (None, "known", "unknown")]
    tables = [setting.labels for setting in arrange(cells).settings]
    assert tables == [["free", "unknown"], ["free", "known"]]


def test_a_count_in_place_of_a_rate_is_a_setting_of_its_own(make_cell):
    cells = [make_cell("a", [0.5], labeled=5, prior=None), make_cell("b", [0.5], labeled=5)]
    settings = arrange([*cells, make_cell("c", [0.5])]).settings
    assert [setting.labels for setting in settings] == [["c"], ["a", "b"]]


def test_an_oracle_is_named_in_all_that_can_be_saved(visit, make_cell):
    page = visit(render_report([make_cell(n, [0.5, 0.6], threshold="oracle") for n in "ab"]))
    page.wait_for_selector("#time-figures svg")
    buttons = page.get_by_role("button", name="Save").all()
    assert len(buttons) == 10
    for button in buttons:
        assert "oracle" in saved(page, button)


def test_results_of_a_task_whose_plugin_is_absent_still_open(visit, make_cell):
    cells = [
        replace(make_cell(label, [value] * 3), task="gone", setting={"noise": noise})
        for label, value in (("a", 0.5), ("b", 0.7))
        for noise in (1, 2)
    ]
    page = visit(render_report(cells))
    assert names(page) == ["b", "a"] and "noise 2" in page.inner_text("#score-table")


def test_other_split_sizes_get_a_column_of_their_own(make_cell):
    frame = arrange([make_cell("a", [0.5], task="ssl", sizes=s) for s in (None, (1, 2, 3))])
    assert set(frame.datasets) == {"data (sizes default)", "data (sizes [1, 2, 3])"}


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
