import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from pubench import Edges, Graph, Prediction
from pubench.ranking import held_out
from pubench.ranking.labels import Labels
from pubench.ranking.structure import Structure

KNOWN, NOBODY = np.arange(2000) < 40, np.zeros(2000, bool)
LABELS = Labels(KNOWN, NOBODY, NOBODY, ~NOBODY)


def structure(edges=None):
    return Structure(Graph(np.ones((2000, 1)), edges))


def measure(scores_without, seed=0):
    folds = held_out.draw_folds(structure(), LABELS, seed)
    scores = [scores_without(fold) for fold in folds.hidden]
    return held_out.measure(folds, LABELS, scores, [each > 0 for each in scores])


def test_auroc_agrees_with_scikit_learn_under_ties():
    scores = (np.random.default_rng(0).normal(size=2000) + KNOWN).round()
    found = measure(lambda fold: scores)
    assert found.auroc == pytest.approx(roc_auc_score(KNOWN, scores), abs=1e-3)
    assert found.recall == (scores[KNOWN] > 0).mean() and found.signal


def test_a_learner_on_noise_is_rarely_taken_for_signal():
    def trial(seed):
        x = np.random.default_rng(seed).normal(size=(2000, 8))
        return measure(lambda fold: x @ np.delete(x[:40], fold, axis=0).mean(0), seed).signal

    assert np.mean([trial(seed) for seed in range(300)]) <= 0.02


def test_a_few_positives_at_the_very_top_are_signal():
    scores = np.random.default_rng(0).random(2000)
    scores[:40] = np.append(np.linspace(0, 1, 34), [2] * 6)
    assert measure(lambda fold: scores).signal


def test_a_large_graph_gets_one_fold(monkeypatch):
    def sizes(known):
        labels = Labels(known, NOBODY, NOBODY, ~NOBODY)
        return [len(fold) for fold in held_out.draw_folds(structure(), labels, 0).hidden]

    assert sizes(KNOWN) == [8] * 5
    monkeypatch.setattr(held_out, "SMALL_GRAPH", 100)
    assert (sizes(KNOWN), sizes(np.arange(2000) < 900)) == ([20], [180])


def test_reviewed_positives_are_never_held_out():
    labels = Labels(KNOWN, NOBODY, np.arange(2000) < 10, ~NOBODY)
    hidden = held_out.draw_folds(structure(), labels, 0).hidden
    assert sorted(np.concatenate(hidden)) == list(range(10, 40))


def test_whole_clusters_are_held_out_so_that_closeness_earns_nothing():
    rings = structure([np.arange(40), (np.arange(40) + 10) % 40])  # ten, of four nodes each
    folds = held_out.draw_folds(rings, LABELS, 0)
    assert folds.by == "cluster" and [len(set(fold % 10)) for fold in folds.hidden] == [2] * 5
    baselines = held_out.measure_baselines(folds, rings, LABELS)
    assert baselines["pagerank"].auroc == 0.5 and baselines["degree"].auroc > 0.99
    at_random = held_out.draw_random_folds(rings.graph, LABELS, 0)
    assert held_out.measure_baselines(at_random, rings, LABELS)["pagerank"].auroc > 0.95


def test_with_times_the_latest_to_appear_are_held_out():
    nodes = np.tile(np.arange(40), 2)
    timed = structure(Edges([nodes, nodes + 100], time=np.append(np.arange(40), [99] * 40)))
    folds = held_out.draw_latest(timed, LABELS, 0)
    assert folds.by == "time" and sorted(folds.hidden[0]) == list(range(32, 40))
    assert held_out.draw_latest(structure(), LABELS, 0) is None


def test_pagerank_agrees_with_a_linear_solve():
    edges = np.random.default_rng(0).integers(60, size=(2, 300))
    small = Structure(Graph(np.ones((60, 1)), edges))
    sources, links = np.arange(60) < 5, small.links.toarray()
    exact = np.linalg.solve(np.eye(60) - 0.85 * links / links.sum(0), sources)
    assert np.corrcoef(small.pagerank(sources), exact)[0, 1] > 0.99


def test_a_methods_own_folds_need_no_further_fit():
    scores = np.random.default_rng(0).normal(size=2000) + KNOWN
    artifacts = {"held_out_scores": scores, "folds": np.arange(2000) % 4}
    prediction = Prediction(KNOWN * 1.0, decisions=scores > 1, artifacts=artifacts)
    found = held_out.measure_own_folds(prediction, LABELS)
    assert found.auroc == pytest.approx(roc_auc_score(KNOWN, scores), abs=1e-3)
    assert found.recall == pytest.approx((scores[KNOWN] > 1).mean(), abs=0.03)
    assert held_out.measure_own_folds(Prediction(KNOWN * 1.0), LABELS) is None
