"""The summary says what the evidence supports, and no more."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pubench
from pubench import Prediction, Reason
from pubench.ranking import wording
from pubench.ranking.reasons import without_index

SIZE = 1500
TRUTH = np.arange(SIZE) < 300


class Confident(pubench.Method):
    """Reads the column of risk, and claims everything."""

    def fit(self, problem):
        at = next(column.start for column in problem.graph.columns if column.name == "risk")
        risk = problem.x[:, at]

        def explain(nodes):
            return [
                [Reason("column", at, 3.0, risk[node], 0.0), Reason("edges", "amount sent", 1.0)]
                for node in nodes
            ]

        claims = {"prior": 0.2, "prior_interval": (0.1, 0.3), "calibrated": True}
        return Prediction(expit(3 * risk - 6), explain=explain, **claims)


def job(start, seed=0):
    rng = np.random.default_rng(seed)
    nodes = pd.DataFrame({"id": np.arange(SIZE), "risk": rng.normal(size=SIZE) + 3 * TRUTH})
    nodes["age"] = rng.integers(1000, size=SIZE)
    activity = rng.pareto(2, SIZE) + 1
    source, target = rng.choice(SIZE, (2, 4 * SIZE), p=activity / activity.sum())
    edges = pd.DataFrame({"source": source, "target": target})
    priority = {"degree": activity, "column": nodes.age}.get(start, rng.random(SIZE))
    known = np.argsort(-np.asarray(priority)[TRUTH])[:60]
    if start == "closeness":
        edges.loc[:59, "source"], edges.loc[:59, "target"] = known, np.roll(known, 1)
    if start == "time":
        early = edges.isin(known).any(axis=1)
        edges["time"] = rng.random(len(edges)) + 100 * ~early
    return {"edges": edges, "nodes": nodes, "positives": known}


@pytest.mark.parametrize("start", ["degree", "column", "closeness", "time"])
def test_a_selection_is_named_and_leaves_only_a_lower_end(start):
    summary = pubench.rank(**job(start), method=Confident).attrs["summary"]
    (strongest, *_) = summary["selection"]
    assert strongest["kind"] == start and strongest["higher"] == (start != "time")
    assert start != "column" or strongest["name"] == "age"
    assert summary["hidden_positives"] == {
        "estimate": None,
        "interval_90": [144, None],
        "basis": "method",
    }
    assert not summary["calibrated"] and summary["expected_yield"] is None
    text = wording.describe_findings(summary)
    assert ("With the 12 that appear last held out" in text) == (start == "time")
    assert "at least 144" in text and "are not probabilities" in text


@pytest.mark.parametrize("seed", range(5))
def test_a_random_sample_raises_no_alarm(seed):
    ranked = pubench.rank(**job("random", seed), method=Confident)
    summary = ranked.attrs["summary"]
    assert summary["selection"] == [] and summary["calibrated"]
    assert summary["hidden_positives"]["interval_90"] == [144, 432]
    assert summary["expected_yield"]["positives"] == pytest.approx(
        ranked.score[:100].sum(), abs=0.1
    )


def test_reasons_and_drivers_are_the_methods_own(tmp_path):
    given = job("random")
    ranked = pubench.rank(**given, method=Confident, queue=tmp_path / "q.csv")
    risk = given["nodes"].risk[ranked.node[0]]
    reason = pd.read_csv(tmp_path / "q.csv").reason[0]
    assert reason == f"risk is {risk:.3g} (typically 0); amount sent"
    assert ranked.attrs["summary"]["drivers"] == [
        {"name": "risk", "share": 0.75},
        {"name": "amount sent", "share": 0.25},
    ]


def test_confirmed_nodes_appended_to_the_positives_bring_no_false_count():
    """Of 100 positives, 20 were known and 30 more came from the top of the first list."""
    case = Path(__file__).with_name("review-appended")
    ranked = pubench.rank(nodes=case / "nodes.csv", positives=case / "known_after.txt")
    hidden = ranked.attrs["summary"]["hidden_positives"]
    low, high = hidden["interval_90"]
    assert (low or 0) <= 50 and (high is None or high >= 50) and (hidden["estimate"] or 50) >= 25
    assert ranked.node[:50].isin([f"n{at}" for at in range(100)]).sum() >= 20


def test_verdicts_show_signal_where_a_few_odd_known_positives_cannot(tmp_path):
    given = job("random") | {"method": Confident}
    given["positives"] = (given["nodes"].risk[TRUTH] - 0.5).abs().nsmallest(5).index
    first = pubench.rank(**given, queue=tmp_path / "q.csv")
    assert not first.attrs["summary"]["signal"] and not first.predicted.any()
    queue = pd.read_csv(tmp_path / "q.csv")
    second = pubench.rank(**given, reviewed=queue.assign(verdict=TRUTH[queue.node]))
    assert second.attrs["summary"]["signal"] and second.predicted.any()


def test_a_method_that_discounts_the_selection_still_shows_signal():
    class Discounting(pubench.Method):
        """The old positives are all known, so an old node that is not known ranks low."""

        def fit(self, problem):
            age, risk = problem.x.T
            return Prediction(expit(risk - 20 * (age > 700)))

    summary = pubench.rank(**job("column"), method=Discounting).attrs["summary"]
    assert summary["held_out"]["auroc"] < 0.5 and summary["held_out_among_peers"]["auroc"] > 0.8
    assert summary["signal"]


def reviewed_queue(given, tmp_path):
    pubench.rank(**given, queue=tmp_path / "q.csv")
    queue = pd.read_csv(tmp_path / "q.csv")
    return queue.assign(verdict=TRUTH[queue.node])


def test_under_selection_only_drawn_verdicts_make_scores_probabilities(tmp_path):
    given = job("column") | {"method": Confident}
    queue = reviewed_queue(given, tmp_path)
    assert pubench.rank(**given, reviewed=queue).attrs["summary"]["calibrated"]
    summary = pubench.rank(**given, reviewed=queue[:50]).attrs["summary"]
    assert not summary["calibrated"] and summary["expected_yield"]["basis"] == "reviews"


def test_scores_that_promise_more_than_the_verdicts_gave_are_not_probabilities(tmp_path):
    given = job("random") | {"method": Confident}
    queue = reviewed_queue(given, tmp_path)
    queue.loc[::2, "verdict"] = False
    ranked = pubench.rank(**given, reviewed=queue, report=tmp_path / "r.html")
    summary = ranked.attrs["summary"]
    expected = summary["expected_yield"]
    assert not summary["calibrated"] and expected["by_last_queue"] < 50 < expected["positives"]
    text = wording.describe_findings(summary)
    assert "only as good as the last" in text and "Do not take them as probabilities" in text
    assert "by the last queue" in (tmp_path / "r.html").read_text()


def test_early_positives_are_not_called_late_because_their_look_alikes_are_earlier():
    given = job("random")
    risk, known = given["nodes"].risk.to_numpy(), given["positives"]
    rng = np.random.default_rng(0)
    joined = np.where(risk > 2, rng.uniform(0, 10, SIZE), rng.uniform(10, 300, SIZE))
    joined[known] = rng.uniform(10, 80, len(known))
    order = np.argsort(joined)
    edges = {"source": order[:-1], "target": order[1:], "time": joined[order[1:]]}
    given["edges"] = pd.DataFrame(edges)
    selection = pubench.rank(**given, method=Confident).attrs["summary"]["selection"]
    assert not any(each["kind"] == "time" and each["higher"] for each in selection)


def test_the_entry_of_a_vector_is_not_named_inside_a_reason():
    assert without_index("position[5] of its neighbours") == "position of its neighbours"
