import numpy as np
import pytest
from sklearn.metrics import accuracy_score

from pubench import Graph, Prediction, UsageError
from pubench.core.method import InvalidPrediction
from pubench.tasks.ssl import SSL


def graph_of(y):
    nodes = np.arange(len(y))
    return Graph(nodes[:, None] + 1.0, np.stack([nodes[:-1], nodes[1:]]), y)


GRAPH = graph_of(np.repeat([0, 1, 2], [100, 60, 40]))


def masks(split):
    return np.stack([split.train_mask, split.val_mask, split.test_mask])


def test_each_part_keeps_the_classes_in_proportion():
    split = SSL(sizes=(10, 20, 100)).split(GRAPH, seed=0)
    counts = [np.bincount(GRAPH.y[mask]).tolist() for mask in masks(split)]
    assert counts == [[5, 3, 2], [10, 6, 4], [50, 30, 20]]


@pytest.mark.parametrize("seed", range(20))
def test_any_split_is_disjoint_and_trains_on_every_class(seed):
    rng = np.random.default_rng(seed)
    y = rng.choice([-1, 0, 3, 4, 9], 80, p=[0.1, 0.6, 0.2, 0.07, 0.03])
    sizes = tuple(rng.integers(4, 20, 3).tolist())
    parts = masks(SSL(sizes=sizes).split(graph_of(y), seed))
    assert tuple(parts.sum(axis=1)) == sizes
    assert parts.sum(axis=0).max() == 1
    assert not parts[:, y == -1].any()
    assert set(y[parts[0]]) == set(y) - {-1}


def test_the_split_follows_the_seed_unless_it_is_held_fixed():
    fresh, fixed = SSL(), SSL(split_seed=1)
    assert (masks(fresh.split(GRAPH, 0)) != masks(fresh.split(GRAPH, 1))).any()
    assert (masks(fixed.split(GRAPH, 0)) == masks(fresh.split(GRAPH, 1))).all()


@pytest.mark.parametrize(
    ("points", "classes", "sizes"),
    [(3000, 7, (140, 280, 2580)), (178, 3, (17, 34, 127)), (4, 2, (2, 1, 1))],
)
def test_default_sizes_follow_the_content(points, classes, sizes):
    split = SSL().split(graph_of(np.arange(points) % classes), 0)
    assert (split.train_mask.sum(), split.val_mask.sum(), split.test_mask.sum()) == sizes


def test_a_method_sees_neither_edges_nor_test_labels():
    split = SSL(sizes=(10, 20, 100)).split(graph_of(np.repeat([7, 2, 5], [100, 60, 40])), seed=0)
    problem = split.problem()
    revealed = problem.train_mask | problem.val_mask
    assert problem.graph.y is None
    assert problem.graph.num_edges == 0
    assert problem.num_classes == 3
    assert (problem.y == np.where(revealed, np.repeat([2, 0, 1], [100, 60, 40]), -1)).all()
    with pytest.raises(ValueError, match="read-only"):
        problem.train_mask[0] = True


@pytest.mark.parametrize(
    ("sizes", "y", "message"),
    [
        ((10, 20, 158), np.arange(178) % 3, "needs 188 points with a class, and the data has 178"),
        ((2, 2, 2), [0, 1, 0, 1, 0, -1], "the data has 5"),
        (None, [0, 1, 1], "needs 4 points"),
        ((2, 5, 5), np.arange(30) % 3, "cannot cover the 3 classes"),
        (None, np.zeros(30), "at least two classes"),
    ],
)
def test_a_split_that_the_data_cannot_fill_is_refused(sizes, y, message):
    with pytest.raises(UsageError, match=message):
        SSL(sizes=sizes).split(graph_of(y), seed=0)


def test_accuracy_covers_the_test_points_and_validation_its_own():
    split = SSL(sizes=(10, 20, 100)).split(GRAPH, seed=0)
    probabilities = np.random.default_rng(0).dirichlet(np.ones(3), 200)
    scores, calls = split.score(Prediction(probabilities)), probabilities.argmax(axis=1)
    test, val = split.test_mask, split.val_mask
    assert scores.metrics == {"accuracy": accuracy_score(GRAPH.y[test], calls[test])}
    assert scores.validation == pytest.approx(accuracy_score(GRAPH.y[val], calls[val]), abs=1e-4)
    probabilities[~val] = [1, 0, 0]
    rescored = split.score(Prediction(probabilities))
    assert rescored.validation == scores.validation
    assert rescored.warnings == ["gives every point the same class"]


def test_confidence_breaks_a_tie_but_never_outweighs_a_point():
    split = SSL(sizes=(10, 20, 100)).split(GRAPH, seed=0)
    sure = np.eye(3)[GRAPH.y]
    unsure, one_wrong = 0.01 * sure + 0.33, sure.copy()
    one_wrong[split.val_mask.argmax()] = np.roll(sure[split.val_mask.argmax()], 1)
    best, middle, worst = (split.score(Prediction(p)).validation for p in (sure, unsure, one_wrong))
    assert best > middle > worst


@pytest.mark.parametrize(
    ("prediction", "message"),
    [
        (Prediction(np.full(200, 0.5)), "shape"),
        (Prediction(np.full((200, 3), 0.5)), "add up to 1"),
        (Prediction(np.full((200, 3), 1 / 3), decisions=np.full(200, 3)), "classes 0 to 2"),
    ],
)
def test_a_malformed_prediction_is_not_scored(prediction, message):
    with pytest.raises(InvalidPrediction, match=message):
        SSL().split(GRAPH, seed=0).problem().checked(prediction)
