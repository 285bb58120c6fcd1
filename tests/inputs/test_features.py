import numpy as np
import pyarrow as pa
import pytest

from pubench import UsageError, scale_features
from pubench.inputs.values import present


def amounts(files, cells, **options):
    rows = zip(files.ids, cells * 24, strict=False)
    got = files.read(nodes="id;a\n" + "".join(f"{n};{cell}\n" for n, cell in rows), **options)
    return got.graph.x[: len(cells)].T.tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-2", "0.25"],
        ["1234,5", "-2", "0,25"],
        ["1,234.5", "-2", ".25"],
        ["1.234,5", "-2", "0,25"],
        ["1\xa0234,5", "−2", "0,25"],
        ["1'234.5", "2-", "2.5E-1"],
        ["$1,234.50", "($2.00)", "$0.25"],
        ["1.234,50 €", "-2,00 €", "0,25 €"],
        ["1234.5 kg", "-2 kg", "0.25 kg"],
    ],
)
def test_spellings_of_numbers(files, cells):
    assert amounts(files, cells) == [[1234.5, -2, 0.25]]


@pytest.mark.parametrize(("cell", "mark"), [("1.250", "comma"), ("1,250", "point")])
def test_a_mark_with_two_readings_is_not_guessed(files, cell, mark):
    with pytest.raises(UsageError, match=f"'{cell}' for the id '7'.*--decimal"):
        amounts(files, [cell, "987"])
    assert amounts(files, [cell, "987"], decimal=mark) == [[1250, 987]]


def test_another_column_settles_the_mark(files):
    assert amounts(files, ["1.250", "987"], decimal="point") == [[1.25, 987]]
    rows = "".join(
        f"{name};{'987' if at % 2 else '1.250'};0,5\n" for at, name in enumerate(files.ids)
    )
    assert files.read(nodes="id;a;b\n" + rows).graph.x[:2].tolist() == [[1250, 0.5], [987, 0.5]]


def test_missing_numbers_get_the_median_and_a_flag(files):
    values, flags = amounts(files, ["1", "", "2", "N/A", "9", "#DIV/0!"])
    assert values == [1, 2, 2, 2, 9, 2] and flags == [0, 1, 0, 1, 0, 1]
    assert amounts(files, ["1", "inf", "-1e99", "3"])[0] == [1, 3, 1, 3]


def test_a_word_among_numbers_is_an_error_with_a_way_out(files):
    with pytest.raises(UsageError, match=r"'about 4' for the id 'u5'.*--categorical a"):
        amounts(files, ["1", "2", "3", "about 4"])
    assert amounts(files, ["1", "2", "3", "about 4"], categorical="a") == np.eye(4).tolist()


def test_categories_truth_values_and_codes(files):
    assert amounts(files, ["de", "DE", "fr", ""]) == [[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    assert amounts(files, ["TRUE", "false", "True"]) == [[1, 0, 1]]
    assert amounts(files, ["01067", "80331"]) == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    "cells",
    [
        ["1970-01-31", "1970-02-01T00:00:00Z"],
        ["31/01/1970", "01/02/1970"],
        ["1/31/1970", "2/1/1970"],
        ["31 Jan 1970", "1 Feb 1970"],
        ["Jan 31, 1970", "February 1, 1970 12:00 AM"],
    ],
)
def test_dates_are_days(files, cells):
    assert amounts(files, cells) == [[30, 31]]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("email", [f"p{at}@example.org" for at in range(24)], "identifier-like"),
        ("row", [at * 5 % 24 for at in range(24)], "identifier-like"),
        ("account", [10**11 + at * 977 for at in range(24)], "identifier-like"),
        ("customerId", [at * 7 for at in range(24)], "identifier-like"),
        ("joined", ["01/02/2024", "03/04/2024"] * 12, "dates with no certain reading"),
        ("note", [""] * 24, "empty"),
        ("flag", [1] * 6 + [0] * 18, "repeats"),
        ("older_flag", [1] * 4 + [0] * 20, "repeats"),
        ("status", [1] * 6 + [0, 2] * 9, "repeats"),
        ("kind", ["card", "loan", "wire"] * 2 + ["clean"] * 18, "repeats"),
        ("caught", [f"2024-01-0{at + 1}" for at in range(6)] + [""] * 18, "repeats"),
    ],
)
def test_columns_that_would_mislead_are_skipped_and_named(files, name, values, reason):
    got = files.read(nodes=files.with_column(name, values))
    assert got.notes.skipped_columns[name].startswith(reason)
    assert got.graph.digest == files.read().graph.digest


def test_a_good_feature_is_not_taken_for_a_leak(files):
    assert (
        "risky"
        in files.read(nodes=files.with_column("risky", [1] * 9 + [0] * 15)).notes.node_columns
    )


def test_a_column_that_marks_the_reviewed_nodes_is_a_leak(files):
    nodes = files.with_column("reviewed", [1] * 9 + [0] * 15)
    got = files.read(nodes=nodes, negatives="u8\nu9\n007\n")
    assert "reviewed" in got.notes.skipped_columns and "'reviewed'" in got.notes.warnings[0]


def test_amounts_beside_many_categories_are_not_scaled_as_words(files):
    rows = [["id", "amount", *(f"c{at}" for at in range(20))]]
    rows += [[name, f"{at}.5", *[f"k{at % 6}"] * 20] for at, name in enumerate(files.ids[::-1])]
    got = files.read(nodes=rows, positives="u4\nu9\nu11\nu18\nu20\n")
    scaled = scale_features(got.graph.features, "auto", got.graph.columns).toarray()
    amounts = got.graph.x[:, 0]
    assert amounts.max() == 23.5 and (scaled[:, 1:] == got.graph.x[:, 1:]).all()
    np.testing.assert_allclose(scaled[:, 0], (amounts - 12) / amounts.std(), rtol=1e-5)


def test_cells_below_a_header_survive_the_marking_of_gaps():
    """pyarrow 17 to 23 corrupt a sliced column here, with no error."""
    column = pa.chunked_array([["amount", "1.5", "NA", "22", "333"]])[1:]
    assert present(column).to_pylist() == ["1.5", None, "22", "333"]


def test_numbers_are_not_taken_for_codes_by_their_name_or_size(files):
    nodes = files.with_column("h_index", [at * 7 % 40 for at in range(24)])
    assert files.read(nodes=nodes).notes.node_columns["h_index"] == "number"
    nodes = files.with_column("revenue", [10**9 + (at * 7 % 24) ** 6 for at in range(24)])
    assert files.read(nodes=nodes).notes.node_columns["revenue"] == "number"


def test_times_of_day_and_durations(files):
    assert amounts(files, ["1:06:30", "0:02:00"]) == [[3990, 120]]
    assert amounts(files, ["1/31/1970 6:00 PM", "2/1/1970 6:00 AM"]) == [[30.75, 31.25]]
