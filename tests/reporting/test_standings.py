import pytest

from pubench.reporting.board import board_page
from pubench.reporting.frame import Frame, reading_order
from pubench.reporting.published import Published
from pubench.reporting.standings import Standings, ranked_table, time_table


def texts(table):
    return [[entry.text for entry in row] for row in table.rows]


def steady(mean):
    return [mean + noise * mean for noise in (-0.002, -0.001, 0, 0.001, 0.002)]


@pytest.fixture
def cells(make_cell, ran_on):
    """`rare` runs only where scores are high, and has the best mean over what it ran."""
    rows = [
        ("top", 0.9, "easy", 0.5, "A", 1),
        ("top", 0.3, "hard", 0.5, "A", 2),
        ("top", 0.2, "hard", 0.1, "A", 3),
        ("next", 0.8, "easy", 0.5, "A", 2),
        ("next", 0.1, "hard", 0.5, "A", 16),
        ("next", 0.26, "hard", 0.1, "B", 900),
        ("rare", 0.7, "easy", 0.5, "B", 0.005),
    ]
    return [
        ran_on(make_cell(label, steady(mean), dataset, label_rate=rate), hardware, seconds)
        for label, mean, dataset, rate, hardware, seconds in rows
    ]


def test_the_summary_compares_methods_only_where_both_ran(cells):
    standings = Standings(Frame(cells), "f1")
    methods, winners = standings.tables()
    assert standings.headline() == (
        "top ranks first by F1. It has the best mean in 2 of 3 contests, and a significant lead "
        "in 2. Next in rank is next, 8.0 points behind on average. The median run of top takes 2 "
        "CPU seconds on A."
    )
    assert texts(methods) == [
        ["top", "1.33", "2 of 3", "2", "", ""],
        ["next", "1.67", "1 of 3", "1", "-8.0", "4×"],
        ["rare", "3.00", "0 of 1", "0", "-20.0", "n/a"],
    ]
    assert texts(winners) == [["easy", "top +10.0", ""], ["hard", "top +20.0", "next +6.0"]]
    assert winners.headings[0][1:] == ("label rate 0.5 (3 methods)", "label rate 0.1 (2 methods)")


def test_times_from_two_machines_are_told_apart_and_short_ones_keep_their_digits(cells):
    table = time_table(Frame(cells).settings[0])
    assert table.caption == "Time a run, in CPU seconds on A (1), or CPU seconds on B (2)"
    assert texts(table)[1:] == [["next", "2 (1)", "16 (1)"], ["rare", "0.005 (2)", "not run"]]


def test_a_method_that_only_failed_is_ranked_last(make_cell):
    cells = [make_cell("bad", [None]), make_cell("b", [0.1]), make_cell("a", [0.8])]
    assert texts(ranked_table(Frame(cells), "f1")) == [
        ["a", "1.00", "80.0"],
        ["b", "2.00", "10.0"],
        ["bad", "n/a", "failed"],
    ]


def test_a_page_opens_with_its_summary_and_keeps_published_records_apart(cells):
    record = {"method": "theirs", "dataset": "easy", "f1": 0.99, "source": "A paper, 2020"}
    about = {"title": "Board", "description": "About.", "command": "pubench"}
    plain, page = (board_page(cells, **about, published=p) for p in (None, Published([record])))
    assert page.startswith("# Board\n\n**top ranks first")
    (line,) = (line for line in page.splitlines() if "theirs" in line)
    entries = [entry.strip() for entry in line.strip("|").split("|")]
    assert entries[1:] == ["90.0 ± 0.1", "top", "99.0", "theirs", "A paper, 2020"]
    assert "from other splits" in page and set(plain.splitlines()) < set(page.splitlines())


def test_a_board_of_one_method_claims_no_winner(make_cell):
    page = board_page([make_cell("a", [0.5])], title="Board", description="", command="pubench")
    assert "No two methods" in page and "first" not in page.partition("## Notes")[0]


def test_settings_get_a_table_each_in_reading_order(make_cell):
    rates = [make_cell("a", [0.5], label_rate=rate) for rate in (0.5, 0.2, 0.05)]
    sized = [make_cell("a", [0.5], str(n), task="ssl", sizes=(n, n, n)) for n in (5, 9)]
    settings = Frame(sorted(sized + rates[::-1], key=reading_order)).settings
    assert [setting.cells for setting in settings] == [*([cell] for cell in rates), sized]
