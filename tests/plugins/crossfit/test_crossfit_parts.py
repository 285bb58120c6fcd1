import numpy as np
import pytest
from scipy import sparse, special, stats
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from pubench import Graph
from pubench_crossfit.algebra import gaussian_map
from pubench_crossfit.description import Description
from pubench_crossfit.embedding import normal_scores
from pubench_crossfit.experts import Experts, Opinion
from pubench_crossfit.fits import sharp_fit
from pubench_crossfit.folds import Folds
from pubench_crossfit.link import Link
from pubench_crossfit.model import best_cut
from pubench_crossfit.products import neighbor_sums
from pubench_crossfit.ridge import Ridge
from pubench_crossfit.stacking import stack
from pubench_crossfit.trees import Trees
from pubench_crossfit.walks import ONWARD, Walks


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_ridge_equals_refitting_without_each_node(rng):
    x = rng.normal(size=(40, 5)).astype(np.float32)
    labeled = x[:, 0] + rng.normal(size=40) > 0.5
    ridge = Ridge(x, penalty=0.3)
    x, y = x - x.mean(axis=0), labeled - labeled.mean()
    penalty = np.linalg.norm(x, 2) ** 2 * 0.3 * np.eye(5)
    for node, score in enumerate(ridge(labeled[:, None].astype(np.float32))[:, 0]):
        a, b = np.delete(x, node, axis=0), np.delete(y, node)
        assert score == pytest.approx(
            x[node] @ np.linalg.solve(a.T @ a + penalty, a.T @ b), abs=1e-4
        )


def test_gaussian_features_reproduce_the_kernel(rng):
    x = rng.normal(size=(30, 4)).astype(np.float32)
    distances, features = cdist(x, x, "sqeuclidean"), gaussian_map(x, sharpness=2)(x)
    assert features @ features.T == pytest.approx(
        np.exp(-2 * distances / distances.mean()), abs=1e-3
    )


def test_gaussian_features_do_not_depend_on_the_origin(rng):
    x = 0.01 * rng.normal(size=(60, 3)).astype(np.float32)
    near, far = (gaussian_map(rows[:30], 1)(rows) for rows in (x, x + 10))
    np.testing.assert_allclose(far @ far.T, near @ near.T, atol=2e-3)


def test_pagerank_equals_the_dense_series(rng):
    graph = Graph(np.ones((20, 1)), rng.integers(18, size=(2, 30)))
    links = graph.adjacency().toarray() + np.eye(20)
    step = ONWARD * links / np.sqrt(np.outer(links.sum(0), links.sum(0)))
    series = sum(np.linalg.matrix_power(step, k) for k in (1, 2, 3))
    values = rng.random((20, 2), np.float32)
    expected = series @ values / series.sum(axis=1, keepdims=True)
    assert Walks(graph).pagerank(values, steps=3) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 33])
def test_the_compiled_product_equals_scipy(rng, width):
    links = sparse.random_array((50, 50), density=0.05, format="csr", dtype=np.float32, rng=rng)
    values = rng.random((50, width), np.float32)
    sums = neighbor_sums(links.indptr[10:], links.indices, links.data, values)
    assert sums == pytest.approx((links @ values)[10:], abs=1e-5)


def test_normal_scores_follow_the_mean_ranks(rng):
    x = rng.poisson(2, (50, 2))
    expected = stats.norm.ppf((stats.rankdata(x, axis=0) - 0.5) / 50)
    assert normal_scores(x) == pytest.approx(expected - expected.mean(axis=0), abs=1e-5)


def test_trees_learn_an_interaction_and_little_of_the_noise(rng):
    x = rng.normal(size=(6000, 4))
    box = (abs(x[:, 0]) < 0.5) & (x[:, 1] > 0)
    noise = rng.random(6000) < 0.2
    targets = np.stack([box, noise], axis=1).astype(np.float32)
    scores, _ = Trees(x.astype(np.float32)).fit(targets, 30, rng)
    assert roc_auc_score(box, scores[:, 0]) > 0.99
    assert roc_auc_score(noise, scores[:, 1]) < 0.57


def opinions_of(*scores, folds=3):
    return [Opinion(np.tile(x[:, None], folds).astype(np.float32), None) for x in scores]


def test_stacking_ignores_noise_and_never_reverses_an_expert(rng):
    signal, noise = rng.normal(size=(2, 3000))
    labeled = rng.random(3000) < 0.3 * special.expit(3 * signal - 2)
    telltale = -1.0 * labeled  # what leaving a node out does to its neighbourhood's count
    opinions, folds = opinions_of(signal, noise, telltale), Folds.at_random(labeled, 3, rng)
    total = stack(opinions, np.empty((3000, 0)), folds, rng, cross_fitted=True).opinion.scores
    assert np.corrcoef(total[:, 0], signal)[0, 1] > 0.98


@pytest.mark.parametrize("bias", [0, 1.5])
def test_stacking_recovers_the_bias_along_a_covariate(rng, bias):
    signal, covariate = rng.normal(size=(2, 6000))
    chances = special.expit(3 * signal - 2) * special.expit(bias * covariate - 1.5)
    folds = Folds.at_random(rng.random(6000) < chances, 3, rng)
    stacked = stack(opinions_of(signal), covariate[:, None], folds, rng, cross_fitted=False)
    assert stacked.bias[0] == pytest.approx(bias, abs=0.3)


def test_no_round_shows_a_fold_its_own_labels(rng, monkeypatch):
    labeled = rng.random(200) < 0.2
    graph = Graph(rng.normal(size=(200, 3)), rng.integers(200, size=(2, 400)))
    experts = Experts(Description(graph, np.arange(200), 8), labeled, rng, 20, 0)
    shown, opinions, folds = [], experts.opinions, Folds.at_random(labeled, 4, rng)
    monkeypatch.setattr(experts, "opinions", lambda x: shown.append(x) or opinions(x))
    sharp_fit(experts, np.empty((200, 0)), folds, 3, rng)
    assert len(shown) == 3
    for targets in shown:
        assert np.array_equal(targets == 1, labeled[:, None] & (folds.of[:, None] != np.arange(4)))


def test_blocks_hold_out_a_cluster_with_its_surroundings(rng):
    stars = np.stack([np.arange(40) // 10 * 10, np.arange(40)])
    description = Description(Graph(np.ones((40, 1)), stars), np.arange(40), 4)
    by_star = Folds.in_blocks(description, np.arange(40) % 10 < 3, 4, rng).of.reshape(4, 10)
    assert (by_star == by_star[:, :1]).all() and set(by_star[:, 0]) == {0, 1, 2, 3}


def test_link_recovers_a_known_posterior_and_covers_the_prior(rng):
    covered, errors, grid = 0, [], np.linspace(-1.5, 2, 8)
    p = special.expit(4 * grid - 3)
    for _ in range(20):
        score = rng.normal(size=4000)
        truth = rng.random(4000) < special.expit(4 * score - 3)
        labeled = truth & (rng.random(4000) < 0.3)
        link = Link(score, np.zeros(4000), labeled)
        covered += link.fewest < truth[~labeled].sum() < link.most
        errors.append(link.posterior(np.tile(grid, (4000, 1)))[0] - 0.7 * p / (1 - 0.3 * p))
    assert covered >= 17
    assert abs(np.mean(errors, axis=0)).max() < 0.09  # the ceiling takes a little off the top


def test_best_cut_equals_trying_every_threshold(rng):
    chances = (rng.random(200) ** 3).round(2)

    def f1(cut):
        called = chances >= cut
        return 2 * chances[called].sum() / (called.sum() + chances.sum())

    assert best_cut(chances, chances) == max(chances, key=f1)
