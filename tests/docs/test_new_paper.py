"""A new paper's loss, metric, labeling and task work as one outside plugin."""

from pathlib import Path

import numpy as np
import pytest

import pubench

PLUGIN = str(Path(__file__).with_name("new_paper.py"))
NEAR_FAR = "near-far[epochs=60,lr=0.01,label=ours]"
PU = {"prior": "known", "label_rate": 0.2, "labeling": ["random", "hubs"]}
NOISY = {"task": "noisy", "flip_rate": [0.0, 0.3]}


def run(method, results, **options):
    return pubench.run(
        method,
        "digits",
        plugins=[PLUGIN],
        seeds=2,
        jobs=1,
        device="cpu",
        results=results,
        save_predictions=True,
        **options,
    )


@pytest.fixture(scope="module")
def pu_results(tmp_path_factory):
    results = tmp_path_factory.mktemp("pu")
    run(NEAR_FAR, results, **PU)
    return results


def test_the_loss_ranks_hidden_positives_first(pu_results):
    runs = pubench.load_results(pu_results)
    assert len(runs) == 4
    assert runs["auroc"].min() > 0.9


def test_the_metric_follows_from_the_predictions(pu_results):
    nodes = pubench.load_predictions(pu_results).query("part == 'test'")
    errors = (nodes["score"] - nodes["truth"]) ** 2
    expected = errors.groupby([nodes["labeling"], nodes["seed"]]).mean()
    stored = pubench.load_results(pu_results).set_index(["labeling", "seed"])["brier"]
    assert stored.to_dict() == pytest.approx(expected.to_dict())


@pytest.mark.parametrize(("labeling", "takes_hubs"), [("hubs", True), ("random", False)])
def test_only_the_new_labeling_takes_the_hubs(pu_results, labeling, takes_hubs):
    degrees = pubench.load_dataset("digits").adjacency().sum(axis=1)
    nodes = pubench.load_predictions(pu_results)
    positives = nodes[
        (nodes["labeling"] == labeling) & (nodes["seed"] == 0) & (nodes["truth"] == 1)
    ]
    known = degrees[positives.query("part == 'train'")["node"]]
    hidden = degrees[positives.query("part == 'test'")["node"]]
    assert len(known) == len(positives) // 5
    assert (known.min() >= hidden.max()) == takes_hubs


def test_latex_puts_the_labelings_side_by_side(pu_results):
    latex = run(NEAR_FAR, pu_results, **PU, metrics="brier", format="latex", side_by_side=True)
    runs = pubench.load_results(pu_results)
    scores = [100 * runs[runs["labeling"] == name]["brier"] for name in PU["labeling"]]
    entries = [rf"{values.mean():.1f} $\pm$ {values.std(ddof=0):.1f}" for values in scores]
    assert latex.count(r"\begin{tabular}") == 1
    assert r"Method & Brier & Brier \\" in latex
    assert " & ".join(["ours", *entries]) in latex


def test_the_task_runs_its_own_setting_method_and_metric(tmp_path):
    errors = run("vote", tmp_path, **NOISY).set_index("flip_rate")["error"]
    assert errors[0.0] < 0.03
    assert errors[0.3] > 0.1

    nodes = pubench.load_predictions(tmp_path).query("part == 'test'")
    classes = pubench.load_dataset("digits").y
    np.testing.assert_array_equal(nodes["truth"], classes[nodes["node"]] % 2 == 0)
    wrong = (nodes["call"] != nodes["truth"]).groupby([nodes["flip_rate"], nodes["seed"]]).mean()
    assert errors.to_dict() == pytest.approx(wrong.groupby("flip_rate").mean().to_dict())


def test_a_task_that_draws_its_own_splits_refuses_fixed_ones(communities):
    graph = pubench.Graph(
        communities.x, y=communities.y, splits=[[communities.y == k for k in range(3)]]
    )
    with pytest.raises(pubench.UsageError, match="draws its own splits"):
        pubench.run(
            "vote", graph, splits="fixed", plugins=[Path(__file__).with_name("new_paper.py")]
        )
