"""Known positives that are not a random sample, honest counts, and verdicts."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score

from pubench import Graph, PUProblem, load_dataset
from pubench.tasks.pu import PU
from pubench_crossfit.pu import Crossfit

METHOD = Crossfit(folds=5, dimensions=16, landmarks=50, trees=15)
NAIVE = METHOD.model_copy(update={"labeling": "random"})
NODES, AGE = 1500, 0


def planted(seed=0, shift=1.2, homophily=0.6):
    """A fifth are positive. Degrees vary widely, and neither they nor the age tell the class."""
    rng = np.random.default_rng(seed)
    y = rng.random(NODES) < 0.2
    x = np.c_[rng.random(NODES), rng.normal(size=(NODES, 4)) + shift * y[:, None]]
    activity = rng.lognormal(size=NODES)
    source, target = rng.choice(NODES, (2, 5 * NODES), p=activity / activity.sum())
    for side in (y, ~y):
        within = side[source] & (rng.random(len(source)) < homophily)
        chances = activity[side] / activity[side].sum()
        target[within] = rng.choice(np.flatnonzero(side), within.sum(), p=chances)
    return Graph(x, np.stack([source, target]), y.astype(int))


def highest(graph, key, share=0.25):
    order = np.argsort(np.where(graph.y == 1, -key, np.inf))
    return np.isin(np.arange(NODES), order[: int(share * graph.y.sum())])


def known_by(labeling, graph, seed=0):
    if labeling == "oldest":
        return highest(graph, graph.x[:, AGE])
    if labeling == "hubs":
        return highest(graph, np.bincount(graph.edge_index[0], minlength=NODES))
    return PU(label_rate=0.25, labeling=labeling).split(graph, seed).labeled_mask


def fit(graph, known, method=METHOD, **masks):
    return method.fit(PUProblem(graph=graph.without_labels(), seed=0, labeled_mask=known, **masks))


def precision(graph, prediction, seen):
    return average_precision_score(graph.y[~seen], prediction.probabilities[~seen])


def holds(graph, prediction, known):
    low, high = prediction.prior_interval
    return (low or 0) <= graph.y[~known].mean() <= (1 if high is None else high)


@pytest.mark.parametrize(
    ("labeling", "named"), [("oldest", "chosen by feature 0"), ("hubs", "chosen by degree")]
)
def test_a_cutoff_is_named_and_not_learned(labeling, named):
    graph = planted(shift=0.8, homophily=0.3)
    known = known_by(labeling, graph)
    prediction, naive = fit(graph, known), fit(graph, known, NAIVE)
    assert precision(graph, prediction, known) > precision(graph, naive, known) + 0.25
    assert named in prediction.warnings[0]


def test_where_no_node_of_low_degree_is_known_those_come_first():
    rng = np.random.default_rng(0)
    y, degree = rng.random(NODES) < 0.25, rng.choice([1, 2, 3], NODES, p=[0.7, 0.25, 0.05])
    users = np.repeat(np.arange(NODES), degree)
    edges = np.stack([users, NODES + rng.integers(50, size=len(users))])
    graph = Graph(np.ones((NODES + 50, 1)), edges, kinds=["user"] * NODES + ["item"] * 50)
    known = y & (degree > 1)
    prediction = fit(graph, np.r_[known, np.zeros(50, bool)])
    top = np.argsort(np.where(known, 1, -prediction.probabilities[:NODES]))[:300]
    assert y[top].mean() > 0.15 and "chosen by degree" in prediction.warnings[0]


def test_a_column_that_is_the_class_is_no_cutoff():
    graph = planted(shift=0.5)
    graph = graph.with_features(np.c_[graph.x, graph.x[:, AGE] + 2 * graph.y])
    known = known_by("random", graph)
    prediction = fit(graph, known)
    assert precision(graph, prediction, known) > 0.97 and not prediction.warnings


def test_labeling_by_degree_is_corrected():
    graph = planted(shift=1.5)
    known = known_by("degree", graph)
    prediction = fit(graph, known)
    few_neighbors = np.bincount(graph.edge_index[0], minlength=NODES) <= 3
    assert prediction.probabilities[few_neighbors & (graph.y == 1) & ~known].mean() > 0.7
    assert "more neighbours" in prediction.warnings[0]


@pytest.mark.parametrize("labeling", ["degree", "cluster", "rule", "oldest", "hubs"])
def test_the_stated_ends_hold_under_selection(labeling):
    graph = planted(seed=1)
    known = known_by(labeling, graph)
    prediction = fit(graph, known)
    assert holds(graph, prediction, known) and prediction.prior_interval[0] is not None
    assert prediction.calibrated == (prediction.prior is not None)


def test_appending_the_confirmed_top_leaves_no_false_count():
    graph = planted(seed=2)
    known = known_by("random", graph).copy()
    first = fit(graph, known)
    assert holds(graph, first, known) and first.prior is not None and first.calibrated
    top = np.argsort(np.where(known, 1, -first.probabilities))[:100]
    known[top] = graph.y[top]
    second = fit(graph, known)
    assert holds(graph, second, known) and second.prior is None and not second.calibrated


@pytest.mark.parametrize("labeling", ["cluster", "rule"])
def test_rounding_cannot_flip_the_answer(labeling):
    words = np.random.default_rng(0).random((NODES, 120))
    graph = planted()
    x = words < 0.05 + 0.15 * np.outer(graph.y, np.arange(120) < 20)
    known = known_by(labeling, graph := graph.with_features(x))
    nudged = graph.with_features(x * (1 + 1e-6 * words))
    assert (fit(graph, known).decisions != fit(nudged, known).decisions).mean() < 0.02


def two_sorts():
    """Only the first of two sorts of positive is known, and they share no column."""
    rng = np.random.default_rng(0)
    sort = rng.choice(3, NODES, p=[0.76, 0.12, 0.12])
    x = rng.normal(size=(NODES, 4)) + 3 * (sort[:, None] == [1, 1, 2, 2])
    return Graph(x, None, (sort > 0).astype(int)), (sort == 1) & (rng.random(NODES) < 0.4), rng


def test_verdicts_teach_what_the_known_positives_could_not():
    graph, known, rng = two_sorts()
    reviewed = ~known & (rng.random(NODES) < 0.1)
    positive, seen = known | (reviewed & (graph.y == 1)), known | reviewed
    after = fit(graph, positive, negative_mask=reviewed & ~positive, reviewed_mask=reviewed)
    assert precision(graph, after, seen) > 0.9 > 0.75 > precision(graph, fit(graph, known), seen)
    assert after.probabilities[~seen].sum() == pytest.approx(graph.y[~seen].sum(), rel=0.3)
    assert after.calibrated and not after.probabilities[reviewed & ~positive].any()


def test_known_negatives_push_their_like_down_and_do_not_empty_the_list():
    rng = np.random.default_rng(0)
    sort = rng.choice(3, NODES, p=[0.7, 0.15, 0.15])  # negatives, positives and decoys
    x = rng.normal(size=(NODES, 12))
    x[:, :3] += np.array([[0, 0, 0], [3, 3, 0], [3, 3, 1.5]])[sort]
    graph, drawn = Graph(x, None, (sort == 1).astype(int)), rng.random(NODES)
    known, negative = (sort == 1) & (drawn < 0.06), (sort == 2) & (drawn < 0.4)
    after, seen = fit(graph, known, negative_mask=negative), known | negative
    assert precision(graph, after, seen) > precision(graph, fit(graph, known), seen) + 0.02
    assert after.probabilities[~seen].sum() > graph.y[~seen].sum() / 3


@pytest.mark.parametrize("rate", [0.5, 0.65])
def test_a_large_random_sample_is_not_taken_for_a_selection(rate):
    losses = []
    for graph in (planted(0), planted(1, shift=0.6, homophily=0.3), load_dataset("digits")):
        known = PU(label_rate=rate).split(graph, 0).labeled_mask
        truth, prediction = graph.positive_mask()[~known], fit(graph, known)
        assert not prediction.warnings
        told, untold = (
            f1_score(truth, p.decisions[~known]) for p in (fit(graph, known, NAIVE), prediction)
        )
        losses.append(told - untold)
    assert np.mean(losses) < 0.03


def test_a_telling_column_is_no_cutoff_when_few_positives_are_left():
    graph = load_dataset("digits")
    for seed in (100, 101):
        known = PU(label_rate=0.8).split(graph, seed).labeled_mask
        prediction = fit(graph, known)
        assert f1_score(graph.positive_mask()[~known], prediction.decisions[~known]) > 0.7
