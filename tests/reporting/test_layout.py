from dataclasses import replace

import pytest

from pubench.reporting.layout import (
    baseline_table,
    by_setting,
    caption,
    choice_tables,
    reading_order,
    score_table,
)
from pubench.reporting.standings import ranked_table, time_table


def texts(table):
    return [[entry.text for entry in row] for row in table.rows]


def test_every_kind_of_cell_has_its_text(make_cell):
    cells = [
        make_cell("a", [0.8, 0.9], "x"),
        make_cell("b", [0.1, 0.2], "x"),
        make_cell("a", [0.5, None], "y"),
        replace(make_cell("b", [], "z"), missing_data="gone"),
    ]
    table = score_table(cells, ["f1"])
    assert texts(table) == [
        ["a", "85.0 ± 5.0", "failed 1/2", "not run"],
        ["b", "15.0 ± 5.0", "not run", "no data"],
    ]
    assert [row[1].mark for row in table.rows] == ["best", ""]
    assert texts(ranked_table(cells[::-1], "f1", ["x", "w"])) == [
        ["a", "1.00", "85.0 ± 5.0", "not run"],
        ["b", "2.00", "15.0 ± 5.0", "not run"],
    ]
    assert texts(time_table(cells, ["x", "y"])) == [
        ["a", "2.00", "failed"],
        ["b", "2.00", "not run"],
    ]


@pytest.mark.parametrize(
    ("counts", "phrase"),
    [
        ({"a": [1, 1]}, "over 1 seed."),
        ({"a": [10, 10], "b": [10, 10], "c": [3, 3]}, "over 10 seeds (3 for c)."),
        (
            {"a": [10, 3, 3], "b": [10, 3, 3], "c": [2]},
            "over 3 seeds (10 for a, b on d0; 2 for c).",
        ),
    ],
)
def test_the_caption_accounts_for_every_seed_count(make_cell, counts, phrase):
    cells = [
        make_cell(label, [0.5] * count, f"d{at}")
        for label, row in counts.items()
        for at, count in enumerate(row)
    ]
    assert caption(cells).endswith(phrase)


def test_differences_from_a_baseline(make_cell):
    cells = [make_cell("a", [0.5, 0.6, 0.7]), make_cell("b", [0.6, 0.8, 1.0])]
    assert texts(baseline_table(cells, "a", ["f1"])) == [
        ["a", "baseline"],
        ["b", "+20.0 [-4.8, +44.8] p=0.074"],
    ]


def test_settings_get_a_table_each_in_reading_order(make_cell):
    rates = [make_cell("a", [0.5], label_rate=rate) for rate in (0.5, 0.2, 0.05)]
    sized = [make_cell("a", [0.5], str(n), task="ssl", sizes=(n, n, n)) for n in (5, 9)]
    groups = by_setting(sorted(sized + rates[::-1], key=reading_order))
    assert groups == [*([cell] for cell in rates), sized]


def test_the_commonest_choice_of_each_tuned_cell_is_shown(make_cell):
    def tuned(label, dataset, *widths):
        cell = make_cell(label, [0.5] * len(widths), dataset)
        chosen = [{"chosen": {"width": width, "depth": 2}} for width in widths]
        records = [r.model_copy(update=c) for r, c in zip(cell.records, chosen, strict=True)]
        return replace(cell, records=records)

    plain = make_cell("plain", [0.5], "x")
    [table] = choice_tables([tuned("a", "x", 8, 4, 4), plain, tuned("b", "y", 8)])
    assert texts(table) == [["a", "width=4,depth=2 (2/3)", ""], ["b", "", "width=8,depth=2 (1/1)"]]
    assert choice_tables([plain]) == []
