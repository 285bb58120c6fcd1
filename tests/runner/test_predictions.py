import numpy as np
import pytest
from sklearn import metrics

import pubench

NEAR = """
def fit(self, problem):
    pathlib.Path(__file__).with_name("fits").open("a").write("x")
    near = problem.graph.adjacency() @ problem.labeled_mask
    return pubench.Prediction(near / (1 + near.max()), prior=0.3)
"""
METRIC = """
import pubench

@pubench.hookimpl
def pubench_metrics():
    return {{"pu": {{"mine": lambda truth, probabilities, decisions: {}}}}}
"""


@pytest.fixture
def run(communities, method_file, tmp_path, workers_in_process):
    """Gives the table, and how many fits there have been in all."""
    plugin = method_file(NEAR, imports="import pathlib")

    def run(metric=None, methods="mine", **options):
        (tmp_path / "metric.py").write_text(METRIC.format(metric))
        plugins = [plugin, tmp_path / "metric.py"] if metric else [plugin]
        table = pubench.run(methods, communities, plugins=plugins, seeds=2, **options)
        return table, len((tmp_path / "fits").read_text())

    return run


def test_saved_predictions_give_the_tables_scores(run, communities):
    table, _ = run(save_predictions=True, validation="positives", threshold="method,oracle")
    nodes = pubench.load_predictions()
    assert len(nodes) == 2 * 2 * communities.num_nodes
    assert set(nodes.part) == {"train", "validation", "test"}
    assert (nodes.truth == communities.positive_mask()[nodes.node]).all()
    for (threshold, seed), test in nodes.query("part == 'test'").groupby(["threshold", "seed"]):
        row = table.set_index("threshold").loc[threshold]
        assert metrics.f1_score(test.truth, test.call) == pytest.approx(row.f1_values[seed])
        assert metrics.roc_auc_score(test.truth, test.score) == pytest.approx(
            row.auroc_values[seed]
        )


def test_a_new_metric_or_threshold_needs_no_training(run):
    first, fits = run(save_predictions=True)
    test = pubench.load_predictions().query("part == 'test'").groupby("seed")
    for formula, expected in [
        ("truth.mean()", test.truth.mean()),
        ("probabilities.max()", test.score.max()),
    ]:
        table, total = run(formula)
        assert total == fits == 2 and table.mine_values[0] == pytest.approx(list(expected))
    rescored, total = run(threshold="prior", prior="known")
    assert total == 2 and rescored.precision[0] == rescored.recall[0] != first.recall[0]
    assert rescored.prior_error[0] == first.prior_error[0]
    assert rescored.f1[0] == run(threshold="prior", prior="known", force=True)[0].f1[0]


def test_without_saved_predictions_a_new_metric_trains_again(run):
    run()
    with pytest.raises(pubench.UsageError, match="--save-predictions"):
        pubench.load_predictions()
    table, fits = run("1.0")
    assert (table.mine[0], fits, run()[1]) == (1, 4, 4)


def test_thresholds_share_a_fit_and_a_forced_one_keeps_its_predictions(run):
    assert run(threshold="method,prior,oracle", save_predictions=True)[1] == 2
    run(force=True)
    assert set(pubench.load_predictions().threshold) == {"method"}


def test_a_metric_that_raises_fails_its_runs_with_the_cause(run):
    table, _ = run("1 / 0")
    assert table.status[0] == "failed" and "metric.py" in table.errors[0][0]["error"]
    assert "the metric mine must return one number" in run("truth")[0].errors[0][0]["error"]


def test_several_classes_give_a_score_for_each(workers_in_process):
    table = pubench.run("logreg[c=1|10]", "wine", seeds=1, tune=True, save_predictions=True)
    nodes = pubench.load_predictions()
    scores = nodes[["score_0", "score_1", "score_2"]].to_numpy()
    assert np.array_equal(scores.argmax(axis=1), nodes.call) and np.allclose(
        scores.max(axis=1), nodes.score
    )
    assert nodes.query("part == 'test'").eval("call == truth").mean() == table.accuracy[0]
