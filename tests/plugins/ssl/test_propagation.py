import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_moons

from pubench import Graph
from pubench.tasks.ssl import SSL
from pubench_ssl.propagation import LabelSpread, Poisson

K = 6
X, Y = make_blobs([40, 25, 15], 3, cluster_std=5, random_state=0)
PROBLEM = SSL(sizes=(9, 9, 50)).split(Graph(X, y=Y), seed=0).problem()
LABELS = np.eye(3)[Y] * PROBLEM.train_mask[:, None]


def dense_weights():
    distances = cdist(X, X)
    scales = np.sort(distances, axis=1)[:, K]
    near = (distances <= scales[:, None]) & (distances > 0)
    return (near | near.T) * np.exp(-4 * np.minimum(distances**2 / np.outer(scales, scales), 4))


def test_label_spreading_matches_its_closed_form():
    weights = dense_weights()
    roots = np.sqrt(weights.sum(axis=1))
    expected = np.linalg.solve(np.eye(len(X)) - 0.8 * weights / np.outer(roots, roots), LABELS)
    expected /= expected.sum(axis=1, keepdims=True)
    expected *= LABELS.sum(axis=0) ** 0.5 / expected.sum(axis=0)
    found = LabelSpread(k=K, alpha=0.8, mass=0.5, scaling="none").fit(PROBLEM).probabilities
    assert found == pytest.approx(expected / expected.sum(axis=1, keepdims=True), abs=1e-3)


def test_poisson_learning_matches_the_papers_iteration():
    weights, train = dense_weights(), PROBLEM.train_mask
    degrees = weights.sum(axis=1, keepdims=True)
    sources, u = LABELS - np.outer(train, LABELS[train].mean(axis=0)), np.zeros_like(LABELS)
    for _ in range(20_000):
        u = (sources + weights @ u) / degrees
    logs = np.log(Poisson(k=K, leak=1e-8, scaling="none").fit(PROBLEM).probabilities)
    assert logs - logs.mean(axis=1, keepdims=True) == pytest.approx(u / u.std(), abs=1e-3)


@pytest.mark.parametrize("method", [LabelSpread(alpha=0.98), Poisson()])
def test_one_label_spreads_over_a_whole_moon(method):
    x, y = make_moons(300, noise=0.05, random_state=0)
    split = SSL(sizes=(2, 2, 290)).split(Graph(x, y=y), seed=0)
    assert split.score(method.fit(split.problem())).metrics["accuracy"] > 0.97
