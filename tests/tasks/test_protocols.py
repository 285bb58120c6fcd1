"""Priors, thresholds, counts of labels, labelings, and a dataset's own splits and edges."""

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score
from torch_geometric.data import Data

import pubench
from pubench import PU, SSL, Graph, Prediction, UsageError
from pubench.boards.rounding import nudged


def test_each_prior(communities):
    def prior(given):
        return PU(prior=given).split(communities, 0).problem().prior

    truth = 33 / 118
    assert [
        prior(each) for each in ("unknown", "known", "0.1", 0.1, "0.50x", "9x")
    ] == pytest.approx([33 / 151, truth, 0.1, 0.1, truth / 2, 0.99])
    assert prior("estimated") == pytest.approx(truth, abs=0.1)


@pytest.mark.parametrize("prior", ["0", "1", "-1x", "x", "nan", "infx", "half"])
def test_a_prior_that_is_none_of_them_is_refused(prior):
    with pytest.raises(UsageError, match="unknown, known, estimated"):
        PU.configure("pu", {"prior": prior})


@pytest.mark.parametrize("seed", range(5))
def test_thresholds_against_brute_force(seed, communities):
    rng = np.random.default_rng(seed)
    scores = (0.3 * communities.positive_mask() + 0.7 * rng.random(151)).round(1)  # with ties
    answer = Prediction(scores).checked(151)
    split = PU(threshold="oracle").split(communities, seed)
    test = split.test_mask
    best = max(f1_score(split.truth[test], scores[test] >= cut) for cut in scores)
    assert split.score(answer).metrics["f1"] == pytest.approx(best)
    called = PU(threshold="prior", prior=0.25).split(communities, seed).calls(answer)[test]
    assert (
        called.sum() == round(0.25 * 118)
        and scores[test][called].min() >= scores[test][~called].max()
    )


def test_the_oracle_is_labelled_and_never_reaches_tuning(communities):
    answer = Prediction(
        np.random.default_rng(0).random(151) * (1 + communities.positive_mask()) / 2
    )
    oracle, plain = (PU(threshold=each, validation="negatives") for each in ("oracle", "method"))
    scores = [task.split(communities, 0).score(answer) for task in (oracle, plain)]
    assert scores[0].validation == scores[1].validation and "oracle" in oracle.describe()
    assert scores[0].metrics["f1"] > scores[1].metrics["f1"]


def test_only_validation_nodes_reveal_their_labels(communities):
    split = PU(validation="negatives").split(communities, 0)
    revealed = split.problem().validation_labels
    assert np.array_equal(revealed >= 0, split.val_mask)
    assert np.array_equal(revealed == 1, split.val_mask & split.truth)
    assert PU(validation="positives").split(communities, 0).problem().validation_labels is None


def test_a_count_of_labels_and_merged_classes(communities):
    split = PU(labeled=70).split(communities.with_positive([0, 1]), 0)
    assert split.labeled_mask.sum() == 70 and np.array_equal(split.truth, communities.y < 2)
    with pytest.raises(UsageError, match="66 positives, too few to label 70"):
        PU(labeled=70).split(communities, 0)
    with pytest.raises(UsageError, match="either label_rate or labeled"):
        pubench.run(labeled=5, label_rate=0.1)


@pytest.mark.parametrize("words", [False, True])
def test_a_rule_catches_positives_that_stand_out_whatever_the_rounding(words):
    graph = pubench.testing.generate_graph(words=words)
    positive = graph.positive_mask()
    marks = graph.x[:, np.arange(graph.num_features) % 3 == graph.positive].sum(axis=1)
    masks = [PU(label_rate=0.3, labeling="rule").split(graph, s).labeled_mask for s in range(40)]
    gain = np.mean([marks[mask].mean() for mask in masks]) - marks[positive].mean()
    assert gain > 0.15 * marks[positive].std()
    for seed, mask in enumerate(masks):
        again = PU(label_rate=0.3, labeling="rule").split(nudged(graph, seed), seed)
        assert np.array_equal(again.labeled_mask, mask)


@pytest.fixture
def with_masks(communities):
    part = torch.tensor(np.stack([np.arange(151) % 3, (np.arange(151) + 1) % 3], axis=1))
    tensors = {name: torch.tensor(getattr(communities, name)) for name in ("x", "edge_index", "y")}
    return Data(**tensors, train_mask=part == 0, val_mask=part == 1, test_mask=part == 2)


@pytest.mark.parametrize("task", [PU(splits="fixed", validation="negatives"), SSL(splits="fixed")])
def test_a_datasets_own_splits_are_used_in_turn(task, with_masks):
    graph = Graph.from_pyg(with_masks)
    for seed in range(3):
        split = task.split(graph, seed)
        assert with_masks.train_mask[split.train_mask, seed % 2].all()
        assert np.array_equal(split.val_mask, with_masks.val_mask[:, seed % 2])
        assert np.array_equal(split.test_mask, with_masks.test_mask[:, seed % 2])
        assert not split.problem().graph.splits
    with_masks.test_mask[0] ^= True
    assert task.data_digest(graph) != task.data_digest(Graph.from_pyg(with_masks))


def test_what_a_run_leaves_unused_is_said(with_masks, caplog):
    with_masks.edge_weight = torch.rand(with_masks.num_edges)
    pubench.run("logreg", with_masks, edges="given", dry_run=True)
    assert (
        "has splits of its own" in caplog.text
        and "logreg does not use the direction, weights" in caplog.text
    )
    with pytest.raises(UsageError, match="no splits of its own"):
        pubench.run("logreg", "wine", splits="fixed")


def test_ssl_labels_and_edges(communities):
    def counts(mask):
        return list(np.bincount(communities.y[mask]))

    split = SSL(per_class=10).split(communities, 0)
    assert counts(split.train_mask) == [10, 10, 10]
    assert counts(split.val_mask) == pytest.approx(60 * np.array([30, 35, 56]) / 121, abs=1)
    drawn = [
        counts(SSL(labeled=15, stratified=False).split(communities, s).train_mask)
        for s in range(20)
    ]
    assert np.min(drawn) >= 1 and set(map(sum, drawn)) == {15} and np.ptp(drawn, axis=0).min() > 2
    assert SSL().split(communities, 0).problem().graph.num_edges == 0
    assert (
        SSL(edges="given").split(communities, 0).problem().graph.num_edges == communities.num_edges
    )
