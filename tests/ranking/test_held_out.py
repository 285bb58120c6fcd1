import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from pubench import Graph
from pubench.ranking import held_out

KNOWN = np.arange(2000) < 40
GRAPH = Graph(np.ones((2000, 1)))


def measure(scores_without, seed=0):
    folds = held_out.draw_folds(GRAPH, KNOWN, seed)
    outputs = [(scores := scores_without(fold), scores > 0) for fold in folds]
    return held_out.measure(folds, outputs, KNOWN)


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


def test_folds(monkeypatch):
    folds = held_out.draw_folds(GRAPH, KNOWN, 0)
    assert len(folds) == 5 and sorted(np.concatenate(folds)) == list(range(40))
    monkeypatch.setattr(held_out, "SMALL_GRAPH", 100)
    assert [len(fold) for fold in held_out.draw_folds(GRAPH, KNOWN, 0)] == [20]
    assert [len(fold) for fold in held_out.draw_folds(GRAPH, np.arange(2000) < 900, 0)] == [180]
