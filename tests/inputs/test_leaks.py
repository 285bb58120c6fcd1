import numpy as np
import pandas as pd
import pytest

from pubench import UsageError
from pubench.inputs.leaks import Known
from pubench.inputs.notes import Notes
from pubench.inputs.options import LabeledOptions, ReadOptions
from pubench.inputs.reading import read_dataset, read_inputs

RNG = np.random.default_rng(0)
ROWS = np.arange(1000)
TRUTH, KNOWN = ROWS < 150, ROWS < 45
NODES = pd.DataFrame({"id": [f"u{row}" for row in ROWS], "size": RNG.normal(size=1000) + TRUTH})
ENDS = RNG.integers(1000, size=(2, 4000))
EDGES = pd.DataFrame({"source": NODES.id.array[ENDS[0]], "target": NODES.id.array[ENDS[1]]})


def read(edges=EDGES, nodes=NODES, positives=NODES.id[KNOWN], **keywords):
    return read_inputs(edges, nodes, positives, None, ReadOptions(), **keywords)


@pytest.mark.parametrize(
    "column",
    [
        KNOWN | (ROWS > 986),
        np.where(KNOWN | (ROWS > 986), [f"2024-01-{row % 28 + 1:02}" for row in ROWS], ""),
        [
            f"{'confirmed' if row < 45 else ''} {' '.join(RNG.choice(list('abcdef'), 9))}"
            for row in ROWS
        ],
    ],
    ids=["flag", "date", "text"],
)
def test_a_column_that_nearly_repeats_the_known_positives_is_left_out(column):
    got = read(nodes=NODES.assign(reviewed=column))
    assert got.graph.digest == read().graph.digest and "'reviewed'" in got.notes.warnings[0]


@pytest.mark.parametrize("known", [45, 75, 100])
def test_a_flag_on_every_true_positive_stays(known):
    got = read(nodes=NODES.assign(risky=TRUTH), positives=NODES.id[:known])
    assert "risky" in got.notes.node_columns


def test_a_perfect_measurement_is_rarely_taken_for_a_leak_when_most_positives_are_known():
    known = Known(np.arange(500) < 90, np.arange(500) >= 90)
    draws = np.random.default_rng(0).normal(size=(200, 500)) + 10 * (np.arange(500) < 100)
    assert np.mean([known.judge(values) == "leak" for values in draws]) < 0.02


def test_a_flag_on_the_reviewed_nodes_is_left_out():
    got = read(nodes=NODES.assign(seen=TRUTH), reviewed=NODES.id[45:150].tolist())
    assert list(got.notes.skipped_columns) == ["seen"]


def test_a_flag_on_the_known_positives_edges_is_left_out():
    got = read(EDGES.assign(reported=KNOWN[ENDS[0]], risky=TRUTH[ENDS[0]]))
    assert (got.notes.unused_edge_columns, list(got.notes.edge_columns)) == (
        ["reported"],
        ["risky"],
    )


@pytest.mark.parametrize(
    "labels",
    [
        {"label": ["fraud", "legit"]},
        {"is_fraud": ["1", ""]},
        {"outcome": ["spam", "not spam"]},
        {"banned": [True, False]},
        {"sar_filed": [1, 0]},
        {"status": ["anomaly", "normal"]},
    ],
)
def test_a_table_of_labels_is_no_list_of_positives(labels):
    ((name, (yes, no)),) = labels.items()
    table = NODES.assign(**{name: np.where(KNOWN, yes, no)})[:195]
    with pytest.raises(UsageError, match=f"table of labels: column '{name}'"):
        read(positives=table)


def test_a_list_of_positives_may_say_what_kind_each_is():
    table = NODES[KNOWN].assign(fraud_type=["card", "promo", "loan"] * 15)
    assert read(positives=table).positive_mask.sum() == 45


def test_rows_of_the_node_table_may_bring_its_flags():
    nodes = NODES.assign(verified=ROWS % 2)
    assert read(nodes=nodes, positives=nodes[KNOWN]).positive_mask.sum() == 45


def dataset(folder, **columns):
    NODES.assign(label=TRUTH.astype(int), **columns).to_csv(folder / "nodes.csv", index=False)
    return read_dataset(LabeledOptions(nodes=folder / "nodes.csv"), notes := Notes()), notes


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("banned_on", np.where(ROWS < 120, [f"2024-01-{row % 28 + 1:02}" for row in ROWS], "")),
        ("fraud_type", np.where(TRUTH, RNG.choice(["card", "promo"], 1000), "legit")),
        ("Unnamed: 0", ROWS * 3 // 2),
        ("line", ROWS * 3 // 2),
    ],
)
def test_a_column_that_gives_away_a_datasets_labels_is_left_out(tmp_path, name, column):
    graph, notes = dataset(tmp_path, **{name: column})
    assert graph.digest == dataset(tmp_path)[0].digest and name in notes.skipped_columns


def test_a_datasets_strong_features_stay(tmp_path):
    flag = TRUTH ^ (RNG.random(1000) < 0.03)
    graph, notes = dataset(tmp_path, flag=flag, length=RNG.normal(size=1000) + 20 * TRUTH)
    assert graph.num_features == 3 and "'length', which almost" in notes.warnings[0]


@pytest.mark.parametrize("header", [True, False])
def test_a_numeric_id_and_its_label_are_not_one_id_with_a_decimal_comma(tmp_path, header):
    labels = pd.DataFrame({"id": ROWS, "fraud": KNOWN.astype(int)})
    labels[:195].to_csv(tmp_path / "labels.csv", index=False, header=header)
    with pytest.raises(UsageError, match="table of labels"):
        read(ENDS, NODES.assign(id=ROWS), tmp_path / "labels.csv")
