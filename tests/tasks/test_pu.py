import numpy as np
import pytest
from sklearn import metrics

from pubench import Graph, Prediction, UsageError
from pubench.core.method import InvalidPrediction
from pubench.tasks.pu import PU


def test_the_labeled_set_is_the_one_that_grabs_authors_draw(communities):
    split = PU(label_rate=0.3, split_seed=7).split(communities, seed=1)
    drawn = np.random.RandomState(7).choice(np.flatnonzero(communities.y == 2), 19, replace=False)
    np.testing.assert_array_equal(np.flatnonzero(split.labeled_mask), np.sort(drawn))


def test_each_seed_draws_its_own_split_whatever_the_prior(communities):
    def labeled(seed, prior):
        return PU(prior=prior).split(communities, seed).labeled_mask.tobytes()

    assert labeled(0, "known") == labeled(0, "unknown") != labeled(1, "unknown")


def test_priors_and_unknown_truth():
    graph = Graph(np.ones((20, 1)), y=[1] * 4 + [0] * 6 + [-1] * 10)
    known, unknown = (PU(prior=prior).split(graph, 0) for prior in ("known", "unknown"))
    assert (known.problem().prior, unknown.problem().prior) == (2 / 8, 2 / 20)
    assert known.score(Prediction((graph.y != 0) * 1.0)).metrics["accuracy"] == 1


def test_a_problem_holds_no_truth(communities):
    problem = PU(prior=None).split(communities, 0).problem()
    assert problem.graph.y is problem.graph.positive is problem.prior is None
    assert set(problem.to_pyg().keys()) == {"x", "edge_index", "labeled_mask"}


@pytest.mark.parametrize("seed", range(5))
def test_metrics_equal_scikit_learns(seed, communities):
    split = PU().split(communities, seed)
    scores = np.random.default_rng(seed).random(communities.num_nodes).round(seed + 1)  # with ties
    truth, hidden = (communities.y == 2)[~split.labeled_mask], scores[~split.labeled_mask]
    assert split.score(Prediction(scores, prior=0.3)).metrics == pytest.approx(
        {
            "f1": metrics.f1_score(truth, hidden > 0.5),
            "accuracy": metrics.accuracy_score(truth, hidden > 0.5),
            "precision": metrics.precision_score(truth, hidden > 0.5),
            "recall": metrics.recall_score(truth, hidden > 0.5),
            "auroc": metrics.roc_auc_score(truth, hidden),
            "average_precision": metrics.average_precision_score(truth, hidden),
            "prior_error": abs(0.3 - truth.mean()) / truth.mean(),
        }
    )


@pytest.mark.parametrize(
    "validation, sizes", [("positives", (27, 6, 0)), ("negatives", (33, 6, 17))]
)
def test_validation_nodes_are_unlabeled_and_not_tested(validation, sizes, communities):
    split = PU(validation=validation).split(communities, 0)
    held_out = split.truth[split.val_mask]
    assert (split.labeled_mask.sum(), held_out.sum(), (~held_out).sum()) == sizes
    assert (split.labeled_mask * 1 + split.val_mask + split.test_mask == 1).all()


@pytest.mark.parametrize("validation", ["positives", "negatives"])
def test_the_validation_score_ignores_test_labels_and_prefers_the_truth(validation, communities):
    split = PU(validation=validation).split(communities, 0)
    right, everything = Prediction(split.truth * 1.0), Prediction(np.ones(len(split.truth)))
    score = split.score(right).validation
    assert score > split.score(everything).validation
    assert split.score(everything).warnings == ["calls every node positive"]
    split.truth[split.test_mask] ^= True
    assert split.score(right).validation == score


def test_biased_labeling_favours_hubs_and_neighbours(communities):
    adjacency = communities.adjacency()

    def mean_of(labeling, measure):
        task = PU(label_rate=0.2, labeling=labeling)
        masks = [task.split(communities, seed).labeled_mask for seed in range(30)]
        assert all(mask.sum() == 13 and (communities.y[mask] == 2).all() for mask in masks)
        return np.mean([measure(mask) for mask in masks])

    for labeling, measure, factor in [
        ("degree", lambda mask: adjacency[mask].sum(), 1.04),
        ("cluster", lambda mask: adjacency[mask][:, mask].sum(), 1.5),
    ]:
        assert mean_of(labeling, measure) > factor * mean_of("random", measure)


def test_a_rate_that_labels_nothing_names_one_that_does(communities):
    with pytest.raises(UsageError, match=r"at least 0\.0152"):
        PU(label_rate=0.01).split(communities, 0)
    assert PU(label_rate=0.0152).split(communities, 0).labeled_mask.sum() == 1


@pytest.mark.parametrize(
    "prediction, message",
    [
        (Prediction(np.full(151, np.nan)), "NaN"),
        (Prediction(np.zeros((151, 2))), "shape"),
        (Prediction(np.full(151, 1.5)), "outside 0 to 1"),
        (Prediction(np.zeros(151), decisions=np.full(151, -1)), "true or false"),
        (Prediction(np.zeros(151), prior=np.nan), "prior"),
        (Prediction(np.zeros(151), warnings="Careful"), "list of strings"),
        (Prediction(np.zeros(151), warnings=[None]), "list of strings"),
    ],
)
def test_invalid_predictions_are_not_scored(prediction, message, communities):
    with pytest.raises(InvalidPrediction, match=message):
        PU().split(communities, 0).problem().checked(prediction)
