"""crossfit for the ssl task."""

import dataclasses

import numpy as np
import pytest
from scipy import sparse, special
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import shuffle

from pubench import Graph, SSLProblem
from pubench_crossfit import ssl_experts
from pubench_crossfit.ssl import Crossfit
from pubench_crossfit.ssl_rounds import Folds


def problem_with(x, y, train, validation=(), edges=None):
    train, validation = (np.isin(np.arange(len(y)), rows) for rows in (train, validation))
    return SSLProblem(
        graph=Graph(x, edges),
        seed=0,
        y=np.where(train | validation, y, -1),
        train_mask=train,
        val_mask=validation,
        num_classes=y.max() + 1,
    )


def first_of_each_class(y, counts):
    counts = np.broadcast_to(counts, y.max() + 1)
    return np.concatenate([np.flatnonzero(y == c)[:count] for c, count in enumerate(counts)])


def accuracy(problem, y, **params):
    calls = Crossfit(**params).fit(problem).probabilities.argmax(axis=1)
    return (calls == y)[problem.y < 0].mean()


def test_its_probabilities_are_near_the_true_posteriors():
    rng = np.random.default_rng(0)
    centers, shares = 1.5 * np.eye(3, 6), np.array([0.5, 0.3, 0.2])
    y = rng.choice(3, 2000, p=shares)
    x = centers[y] + rng.normal(size=(2000, 6))
    posteriors = special.softmax(x @ centers.T + np.log(shares), axis=1)
    prediction = Crossfit().fit(problem_with(x, y, range(500)))
    found = prediction.probabilities[500:]
    assert prediction.calibrated
    assert abs(found - posteriors[500:]).mean() < 0.08
    assert found.max(axis=1).mean() == pytest.approx((found.argmax(1) == y[500:]).mean(), abs=0.05)


def test_unlabeled_digits_take_it_far_past_a_supervised_model():
    x, y = shuffle(*load_digits(return_X_y=True), random_state=0)
    train = first_of_each_class(y, 5)
    supervised = LogisticRegression(max_iter=1000).fit(x[train] / 16, y[train]).score(x / 16, y)
    assert accuracy(problem_with(x, y, train), y) > max(0.9, supervised + 0.05)


def test_one_label_a_class_is_enough_for_clusters_but_not_for_calibration():
    x, y = make_blobs([300, 100, 50], 8, cluster_std=2.5, random_state=0)
    problem = problem_with(x, y, first_of_each_class(y, 1))
    assert accuracy(problem, y) > 0.97
    assert not Crossfit().fit(problem).calibrated


def test_held_out_labels_favour_the_graph_where_no_line_divides_the_classes():
    x, y = make_moons(600, noise=0.08, random_state=0)
    assert accuracy(problem_with(x, y, range(40)), y) > 0.98


@pytest.mark.parametrize("counts", [(20, 20, 20), (1, 3, 12)])
def test_clusters_keep_their_sizes_whatever_the_shares_of_the_labels(counts):
    x, y = make_blobs([600, 200, 100], 8, cluster_std=3, random_state=0)
    assert accuracy(problem_with(x, y, first_of_each_class(y, counts)), y) > 0.95


def test_it_reads_words_beside_a_heavy_tailed_column():
    rng, y = np.random.default_rng(0), np.arange(400) % 4
    words = rng.random((400, 120)) < np.where(np.arange(120) % 2 == y[:, None] % 2, 0.25, 0.02)
    amounts = np.exp(3 * (y[:, None] // 2) + rng.normal(size=(400, 3)))
    assert accuracy(problem_with(np.hstack([words, amounts]), y, range(80)), y) > 0.9


def test_it_uses_edges_that_help_and_ignores_those_that_do_not():
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    drawn, noise = rng.random((600, 600)) < 0.02, rng.normal(size=(600, 5))
    within = np.stack(np.nonzero(drawn & (y[:, None] == y)))
    assert accuracy(problem_with(noise, y, range(40), edges=within), y) > 0.95
    x, random = noise + 1.5 * y[:, None], np.stack(np.nonzero(drawn))
    assert accuracy(problem_with(x, y, range(40), edges=random), y) > 0.92


def test_validation_labels_are_read_only_if_allowed():
    x, y = make_blobs(150, 4, centers=3, cluster_std=4, random_state=0)
    problem = problem_with(x, y, first_of_each_class(y, 3), range(100, 150))
    changed = dataclasses.replace(problem, y=np.where(problem.val_mask, 0, problem.y))
    for used in (False, True):
        method = Crossfit(validation_labels=used)
        same = np.array_equal(*(method.fit(p).probabilities for p in (problem, changed)))
        assert same != used


def test_a_labeled_point_is_scored_without_its_label():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(400, 40)), rng.integers(2, size=400)
    found = Crossfit().fit(problem_with(x, y, range(300))).probabilities
    assert (found.argmax(axis=1) == y)[:300].mean() < 0.6
    assert found.max(axis=1).mean() < 0.6


def test_each_label_is_hidden_once_unless_its_class_has_no_other():
    y = np.array([0, -1, 1, 1, 2, 2, 2, -1, 2])
    folds = Folds(y, 3, 3, np.random.default_rng(0))
    assert (~folds.visible).sum(axis=(1, 2)).tolist() == [0, 1, 1, 1, 1, 1, 1]
    assert folds.visible[:, -1].all()
    assert folds.labels.sum(axis=0).all()


def test_the_first_regression_matches_scikit_learn():
    x, y = make_blobs(60, 5, centers=3, random_state=0)
    folds = Folds(np.where(np.arange(60) < 20, y, -1), 3, 2, np.random.default_rng(0))
    found = ssl_experts._fit_labeled(x, 0.5, folds.labeled, folds.labels)[:, :3]
    seen = np.flatnonzero(folds.visible[:, 0])
    model = Ridge(0.5 * (x[:20] ** 2).sum(axis=1).mean(), fit_intercept=False)
    targets = np.eye(3)[y[seen]]
    expected = model.fit(x[seen], targets - targets.mean(axis=0)).predict(x)
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_text_is_compared_with_the_others_alone():
    rng = np.random.default_rng(0)
    words, targets = rng.random((30, 8)).round(), rng.random((30, 3))
    likeness = (words - words.mean(axis=0)) @ (words - words.mean(axis=0)).T
    np.fill_diagonal(likeness, 0)
    found = ssl_experts._centroids(sparse.csr_array(words)).again(targets)
    assert found == pytest.approx(likeness @ (targets - targets.mean(axis=0)), abs=1e-4)


@pytest.mark.parametrize("x", [np.eye(4), np.ones((4, 1)), np.zeros((4, 150))])
def test_it_handles_four_points(x):
    found = Crossfit().fit(problem_with(x, np.array([0, 1, 0, 1]), [0, 1], [2])).probabilities
    assert found.sum(axis=1) == pytest.approx(1)
