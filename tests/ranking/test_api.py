import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import pubench
from pubench import UsageError

HIDDEN = {f"{at:03}" for at in range(30, 60)}


def test_the_hidden_positives_come_first(case, tmp_path):
    ranked = pubench.rank(**case, out=tmp_path / "out.csv", summary=tmp_path / "out.json")
    assert list(ranked) == ["node", "score", "predicted"] and len(ranked) == 270
    assert set(ranked.node[:30]) == HIDDEN and ranked.score.is_monotonic_decreasing
    assert ranked.predicted.tolist() == (ranked.score > 0.5).tolist()
    written = pd.read_csv(tmp_path / "out.csv", dtype={"node": str})
    pd.testing.assert_frame_equal(written, ranked)
    summary = json.loads((tmp_path / "out.json").read_text())
    assert summary == ranked.attrs["summary"]
    assert summary["hidden_positives"] == {
        "estimate": 27,
        "interval_90": [14, 54],
        "basis": "method",
    }
    assert summary["held_out"]["positives"] == 30 and summary["held_out"]["auroc"] > 0.9


def test_the_default_method_on_features_alone(case):
    ranked = pubench.rank(nodes=case["nodes"], positives=case["positives"])
    assert len(HIDDEN.intersection(ranked.node[:30])) >= 28
    assert 20 <= ranked.attrs["summary"]["hidden_positives"]["estimate"] <= 45


def test_held_out_positives_are_hidden_from_the_method(case, caplog):
    ranked = pubench.rank(**case | {"method": "echo"}, prior=0.7)
    summary = ranked.attrs["summary"]
    assert summary["held_out"]["auroc"] == 0.5 and "No signal" in caplog.text
    assert summary["hidden_positives"] is None
    assert (ranked.score == 0.7).all() and not ranked.predicted.any()


def test_without_a_prior_a_method_gets_an_estimate(case):
    ranked = pubench.rank(**case | {"method": "echo"})
    prior = ranked.attrs["summary"]["prior"]
    assert prior == {"value": pytest.approx(30 / 270, rel=0.5), "given": False}
    assert (ranked.score == prior["value"]).all()


def test_a_class_serves_as_the_method_and_sees_every_label(case):
    problems = []

    class Spy(pubench.Method):
        def fit(self, problem):
            problems.append(problem)
            return pubench.Prediction(np.full(problem.graph.num_nodes, 0.5))

    verdicts = {"040": "yes", "041": "yes", "100": "no"}
    pubench.rank(**case | {"method": Spy}, negatives=["200"], reviewed=verdicts)
    final = problems[0]
    assert (final.labeled_mask.sum(), final.negative_mask.sum()) == (32, 2)
    assert (final.reviewed_mask & final.labeled_mask).sum() == 2 and final.reviewed_mask.sum() == 3


def test_what_a_method_leaves_unused_is_said(case):
    class Weighted(pubench.Method):
        def graph_attributes(self):
            return ["weights", "edge types"]

        def fit(self, problem):
            return pubench.Prediction(np.full(problem.graph.num_nodes, 0.5))

    edges = pd.read_csv(case["edges"], dtype=str).assign(weight=np.arange(900) % 7 + 0.5)
    summary = pubench.rank(**case | {"method": Weighted, "edges": edges}).attrs["summary"]
    assert summary["used"] == ["weights"] and "direction" in summary["unused"]
    assert summary["input"]["edge_columns"] == {"weight": "weight"}


def test_only_the_kind_of_the_known_positives_is_listed(case):
    rng = np.random.default_rng(0)
    edges = pd.DataFrame({"user_id": np.arange(400) % 50, "item_id": rng.integers(70, size=400)})
    given = {"method": "centroid", "plugins": case["plugins"], "bipartite": True}
    ranked = pubench.rank(edges, positives=pd.DataFrame({"user_id": range(8)}), **given)
    assert sorted(ranked.node) == list(range(8, 50))


def test_a_methods_warning_is_passed_on_once(case, caplog):
    ranked = pubench.rank(**case | {"method": "echo"})
    assert ranked.attrs["summary"]["warnings"] == ["I only echo."]
    assert caplog.text.count("Warning: I only echo.") == 1


def test_negatives_leave_the_list_and_are_reported(case):
    scores = pubench.rank(**case).set_index("node").score
    cleared = ["040", "200", "201"]
    ranked = pubench.rank(**case, negatives=cleared)
    assert ranked.set_index("node").score.equals(scores.drop(cleared))
    report = ranked.attrs["summary"]["negatives"]
    assert (report["count"], report["predicted_positive"]) == (3, 1)
    assert report["mean_score"] == pytest.approx(scores[cleared].mean())


def test_compare_orders_methods_and_survives_a_failure(case):
    summary = pubench.rank(**case, compare="broken,centroid[sign=-1],echo").attrs["summary"]
    rows = summary["comparison"]
    assert [row["method"] for row in rows] == ["centroid", "echo", "centroid[sign=-1.0]", "broken"]
    assert "NaN" in rows[-1]["error"]


@pytest.mark.parametrize("name", [int, lambda at: (at, "x")])
def test_ids_keep_their_type(case, name):
    graph = nx.relabel_nodes(nx.planted_partition_graph(2, 20, 0.5, 0.05, seed=0), name)
    given = {"method": "centroid", "plugins": case["plugins"]}
    ranked = pubench.rank(graph, positives=[name(at) for at in range(10)], **given)
    assert set(ranked.node) == {name(at) for at in range(10, 40)}


def test_integer_ids_of_a_frame_stay_integers(case):
    edges = nx.to_pandas_edgelist(nx.cycle_graph(20))
    ranked = pubench.rank(edges, positives=range(5), method="centroid", plugins=case["plugins"])
    assert sorted(ranked.node) == list(range(5, 20))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"method": "centriod"}, "Did you mean 'centroid'"),
        ({"method": "centroid,echo"}, "compare=NAMES"),
        ({"exlude": "a"}, "Did you mean 'exclude'"),
        ({"prior": 2}, "Invalid prior=2"),
        ({"positives": None}, "must be a path, a list of ids or a mask"),
        ({"id_column": "a"}, "Give id_column=id"),
    ],
)
def test_wrong_calls(case, given, message):
    with pytest.raises(UsageError, match=message):
        pubench.rank(**case | given)
