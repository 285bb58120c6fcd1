import subprocess
import sys

import numpy as np
import pytest

from pubench import Graph, PUProblem, UsageError
from pubench.tasks.pu import PU
from pubench_crossfit import threads
from pubench_crossfit.pu import Crossfit

METHOD = Crossfit(folds=5, landmarks=60, trees=15)


def planted(nodes=1200, shift=0.0, homophily=0.0, words=False, seed=0):
    """A quarter are positive. `shift` moves their features, `homophily` their edges."""
    rng = np.random.default_rng(seed)
    y = rng.random(nodes) < 0.25
    if words:
        topical = y[:, None] & (np.arange(200) < 30)
        x = rng.random((nodes, 200)) < 0.04 * (1 + shift * topical)
    else:
        x = np.exp(rng.normal(size=(nodes, 4)) + shift * y[:, None])
    source, target = rng.integers(nodes, size=(2, 4 * nodes))
    for side in (y, ~y):
        within = side[source] & (rng.random(len(source)) < homophily)
        target[within] = rng.choice(np.flatnonzero(side), within.sum())
    return Graph(x, np.stack([source, target]), y.astype(int))


def fit(graph, method=METHOD, seed=0, **setting):
    split = PU(**{"label_rate": 0.2, **setting}).split(graph, seed)
    prediction = method.fit(split.problem())
    return split, prediction, split.score(prediction).metrics


def structure_alone(graph):
    return Graph(np.ones((graph.num_nodes, 1)), graph.edge_index, graph.y)


@pytest.mark.parametrize(
    "graph",
    [
        planted(shift=4, homophily=0.7, words=True),
        planted(shift=1.2, homophily=0.7),
        planted(shift=2).without_edges(),
        structure_alone(planted(homophily=0.9)),
    ],
    ids=["words", "table", "no edges", "structure alone"],
)
def test_finds_the_hidden_positives_and_their_share(graph):
    runs = [fit(graph, seed=seed)[2] for seed in range(3)]
    assert min(run["f1"] for run in runs) > 0.8
    assert np.mean([run["prior_error"] for run in runs]) < 0.15


def test_cuts_in_the_gap_between_separable_classes():
    assert fit(planted(shift=5), label_rate=0.5)[2]["f1"] > 0.98


def test_numbers_beside_a_bag_of_words_are_not_taken_for_words():
    table = planted(shift=2)
    graph = Graph(np.hstack([planted(words=True).x, table.x]), table.edge_index, table.y)
    assert fit(graph)[2]["f1"] > 0.85


def test_probabilities_are_calibrated():
    graph, pairs = planted(4000, shift=1), []
    for seed in range(3):
        split, prediction, _ = fit(graph, seed=seed, label_rate=0.3)
        assert (prediction.probabilities[split.labeled_mask] == 1).all()
        pairs.append(np.stack([prediction.probabilities, split.truth])[:, split.test_mask])
    chances, truth = np.hstack(pairs)
    for part in np.array_split(chances.argsort(), 5):
        assert chances[part].mean() == pytest.approx(truth[part].mean(), abs=0.1)


def test_without_signal_nothing_is_counted():
    for seed in range(3):
        _, prediction, _ = fit(planted(seed=seed), seed=seed)
        assert prediction.prior is None and prediction.prior_interval == (None, None)
        assert not prediction.calibrated


def test_survives_known_positives_that_come_in_clusters():
    graph = planted(shift=1.5, homophily=0.7)
    _, prediction, metrics = fit(graph, labeling="cluster")
    assert metrics["f1"] > 0.8 and "not look like a random sample" in prediction.warnings[0]
    naive = METHOD.model_copy(update={"labeling": "random"})
    assert fit(graph, naive, labeling="cluster")[2]["f1"] < 0.6


def test_a_high_label_rate_still_ranks_well():
    assert fit(planted(shift=0.3, homophily=0.9), label_rate=0.8)[2]["average_precision"] > 0.9


def test_a_single_known_positive_ranks_its_like_first():
    graph = planted(400, shift=4, homophily=0.9)
    assert fit(graph, label_rate=1.5 / graph.y.sum())[2]["auroc"] > 0.8


def test_the_seed_alone_decides_the_result_whatever_the_threads(monkeypatch):
    graph = planted(shift=1, homophily=0.5)
    monkeypatch.setattr(threads, "CHUNK", 256)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    _, first, metrics = fit(graph)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert np.array_equal(fit(graph)[1].probabilities, first.probabilities)
    assert metrics["f1"] > 0.8


def test_the_shortcuts_for_large_graphs_keep_the_answer(monkeypatch):
    monkeypatch.setattr("pubench_crossfit.description.LARGE", 0)
    monkeypatch.setattr("pubench_crossfit.experts.KERNEL_CELLS", 0)
    monkeypatch.setattr("pubench_crossfit.model.REFITS_COSTLY", 0)
    split, prediction, metrics = fit(planted(shift=1.2, homophily=0.7))
    assert metrics["f1"] > 0.85
    held_out = prediction.artifacts["held_out_scores"]
    hidden = split.truth & split.test_mask
    assert held_out[split.labeled_mask].mean() == pytest.approx(held_out[hidden].mean(), abs=0.1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("nodes", [2, 3, 12])
@pytest.mark.parametrize("edges", [None, [[0], [1]]])
@pytest.mark.parametrize("features", ["constant", "empty words", "words", "huge"])
def test_degenerate_graphs_give_valid_answers(nodes, edges, features):
    rng = np.random.default_rng(0)
    x = {
        "constant": np.ones((nodes, 1)),
        "empty words": np.zeros((nodes, 150)),
        "words": rng.random((nodes, 150)) < 0.05,
        "huge": 1e30 * rng.normal(size=(nodes, 3)),
    }[features]
    for known in (1, nodes - 1):
        problem = PUProblem(graph=Graph(x, edges), seed=0, labeled_mask=np.arange(nodes) < known)
        prediction = Crossfit(**Crossfit.quick).fit(problem)
        assert ((prediction.probabilities >= 0) & (prediction.probabilities <= 1)).all()
        assert prediction.prior_interval[1] is None
        assert len(prediction.explain(np.arange(nodes))) == nodes


@pytest.mark.parametrize(("known", "cause"), [(False, "there is none"), (True, "every node")])
def test_refuses_a_problem_with_one_kind_of_node(known, cause):
    problem = PUProblem(graph=planted(20), seed=0, labeled_mask=np.full(20, known))
    with pytest.raises(UsageError, match=cause):
        METHOD.fit(problem)


def test_does_not_import_torch():
    modules = "pubench_crossfit.pu, pubench_crossfit.model, pubench_crossfit.trees"
    check = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
