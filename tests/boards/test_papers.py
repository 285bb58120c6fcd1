"""The committed boards against the papers. `leaderboard check` ties the boards to the code."""

import itertools
import json
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
CITATION = ["cora", "citeseer", "cora-ml"]


def measured_and_published(board, metric, **where):
    cells = json.loads((ROOT / "leaderboards" / f"{board}.json").read_text())["cells"]
    [cell] = [c for c in cells if where.items() <= (c | c["setting"]).items()]
    paper = pd.read_csv(ROOT / "plugins" / "pubench_papers" / "published" / f"{board}.csv")
    [row] = [row for row in paper.to_dict("records") if where.items() <= row.items()]
    return cell["metrics"][metric]["mean"], row[metric], row[f"{metric}_std"]


@pytest.mark.parametrize("method", ["ce", "ure", "nre", "grab"])
def test_the_gcn_methods_match_table_iii(method):
    for dataset, prior in itertools.product([*CITATION, "mmorpg"], ["unknown", "known"]):
        ours, theirs, deviation = measured_and_published(
            "grab-table3", "f1", method=method, dataset=dataset, prior=prior
        )
        tolerance = 0.01 if method == "grab" else max(0.02, deviation)
        assert ours == pytest.approx(theirs, abs=tolerance), (dataset, prior)


@pytest.mark.parametrize("dataset", ["wine", "20news3", "cora"])
def test_pssl_reaches_table_2(dataset):
    ours, theirs, _ = measured_and_published(
        "pssl-table2", "accuracy", method="pssl", dataset=dataset
    )
    assert ours > theirs - 0.02
