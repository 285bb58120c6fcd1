"""Edge attributes, kinds of node, text, and the reasons that name them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from pubench import Column, Edges, Graph, PUProblem
from pubench_crossfit import flows
from pubench_crossfit.pu import Crossfit

METHOD = Crossfit(folds=4, rounds=2, dimensions=16, landmarks=40, trees=15)
NODES, EDGES = 600, 4000
TRUTH = np.arange(NODES) % 5 == 0
KNOWN = np.arange(NODES) % 15 == 0
HIDDEN = np.flatnonzero(TRUTH & ~KNOWN)


def fit(graph, known=KNOWN, **masks):
    return METHOD.fit(PUProblem(graph=graph, seed=0, labeled_mask=known, **masks))


def auroc(prediction):
    return roc_auc_score(TRUTH[~KNOWN], prediction.probabilities[:NODES][~KNOWN])


def with_cause(cause):
    """A random graph in which one thing alone tells the class."""
    rng = np.random.default_rng(0)
    x, ends = rng.normal(size=(NODES, 5)), rng.integers(NODES, size=(2, EDGES))
    if cause == "direction":
        ends = np.where(TRUTH[ends[1]] & (rng.random(EDGES) < 0.9), ends[::-1], ends)
    signal, columns = rng.normal(size=EDGES) + 2 * TRUTH[ends[0]], []
    attributes = {
        "weight": {"weight": np.exp(signal), "weight_name": "amount"},
        "time": {"time": 1e9 + 1000 * signal, "time_name": "day"},
        "type": {"type": np.where(signal > 1, "cash", "card")},
        "edge column": {"columns": {"fee": signal}},
    }.get(cause, {})
    if cause == "column":
        x[:, 3] += 3 * TRUTH
    if cause == "word":
        words = rng.random((NODES, 30)) < 0.1
        words[:, 7] = rng.random(NODES) < np.where(TRUTH, 0.95, 0.03)
        x, columns = np.c_[x, words], [Column("note", "words", 5, tuple(map(str, range(30))))]
    if cause == "neighbor":
        ends[1] = ends[1] // 5 * 5 + ends[0] % 5  # the class is the id's remainder
    directed = cause not in ("column", "word", "neighbor")
    return Graph(x, Edges(ends, directed=directed, **attributes), columns=columns)


def names(cause, reason):
    phrases = {"weight": "amount", "time": "day", "type": "with type", "edge column": "fee"}
    if cause in phrases:
        return reason.kind == "edges" and phrases[cause] in reason.subject
    if cause == "direction":
        return reason.kind == "edges" and "ing" in reason.subject  # incoming or outgoing
    if cause == "neighbor":
        return reason.kind == "neighbor" and TRUTH[reason.subject]
    return (reason.kind, reason.subject) == {"column": ("column", 3), "word": ("word", 12)}[cause]


@pytest.mark.parametrize(
    "cause", ["direction", "weight", "time", "type", "edge column", "column", "word", "neighbor"]
)
def test_finds_a_planted_cause_and_names_it(cause):
    prediction = fit(with_cause(cause))
    assert auroc(prediction) > 0.85
    best = HIDDEN[np.argsort(-prediction.probabilities[HIDDEN])[:30]]
    assert np.mean([names(cause, reasons[0]) for reasons in prediction.explain(best)]) > 0.7


def test_removing_what_a_reason_names_lowers_the_score_most():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(NODES, 4)) + 4 * (
        TRUTH[:, None] & (np.arange(NODES)[:, None] % 2 == [0, 1, 2, 2])
    )
    before = fit(Graph(x))
    nodes = HIDDEN[np.argsort(-before.probabilities[HIDDEN])[:12]]
    reasons = [each[0] for each in before.explain(nodes)]
    named = np.array([reason.subject for reason in reasons])
    assert [reason.value for reason in reasons] == pytest.approx(x[nodes, named])

    def fall(columns):
        changed = x.copy()
        changed[nodes, columns] = np.median(x, axis=0)[columns]
        return (before.probabilities - fit(Graph(changed)).probabilities)[nodes]

    assert (fall(named) > fall(1 - named) + 0.2).all()


def test_verdicts_keep_the_reasons():
    reviewed = ~KNOWN & (np.arange(NODES) % 7 == 0)
    masks = {"negative_mask": reviewed & ~TRUTH, "reviewed_mask": reviewed}
    prediction = fit(with_cause("column"), KNOWN | (reviewed & TRUTH), **masks)
    best = HIDDEN[np.argsort(-prediction.probabilities[HIDDEN])[:30]]
    assert np.mean([names("column", reasons[0]) for reasons in prediction.explain(best)]) > 0.9


def test_only_the_kind_of_the_known_positives_can_be_positive():
    rng = np.random.default_rng(0)
    users = rng.integers(NODES, size=EDGES)
    items = NODES + np.where(
        TRUTH[users], rng.integers(20, size=EDGES), rng.integers(15, 100, EDGES)
    )
    kinds = ["user"] * NODES + ["item"] * 100
    graph = Graph(np.ones((NODES + 100, 1)), np.stack([users, items]), kinds=kinds)
    prediction = fit(graph, np.r_[KNOWN, np.zeros(100, bool)])
    assert auroc(prediction) > 0.95
    assert not prediction.probabilities[NODES:].any() and not prediction.decisions[NODES:].any()
    assert prediction.prior * (NODES + 100 - KNOWN.sum()) == pytest.approx(len(HIDDEN), rel=0.3)


def test_edge_values_that_repeat_the_labels_are_ignored():
    graph, known = with_cause("column"), np.flatnonzero(KNOWN)
    ends = np.c_[graph.edges.index, [known + 1, known]]
    rating = np.r_[np.random.default_rng(0).integers(-5, 6, EDGES), np.full(len(known), -10)]
    rated = graph.with_edges(Edges(ends, directed=True, weight=rating, weight_name="rating"))
    assert flows.without_giveaways(rated, KNOWN)[0].edges.weight.min() == -5
    assert flows.without_giveaways(rated, np.roll(KNOWN, 3) | KNOWN)[0] is rated
    prediction = fit(rated)
    assert prediction.decisions[HIDDEN].mean() > 0.7 and "rating" in prediction.warnings[0]


def test_summaries_equal_a_group_by():
    graph = with_cause("weight")
    table = pd.DataFrame({"to": graph.edges.target, "amount": graph.edges.weight})
    groups, found = table.groupby("to")["amount"], flows.summaries(graph)
    expected = {"total": groups.sum(), "mean": groups.mean(), "lowest": groups.min()}
    for name, values in (expected | {"highest": groups.max(), "spread in": groups.std(0)}).items():
        ours = found[f"{name} amount of incoming edges"][values.index]
        assert ours == pytest.approx(values.to_numpy(), rel=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(16))
def test_any_mix_of_attributes_and_labels_gives_a_valid_answer(seed):
    rng = np.random.default_rng(seed)
    nodes, count = rng.choice([4, 15, 60]), rng.choice([1, 6, 150])

    def values(size):
        return rng.choice([1, -1, 1e30]) * rng.choice([np.ones(size), rng.normal(size=size)])

    options = {"weight": values(count), "time": values(count), "type": rng.integers(3, size=count)}
    options["columns"] = {"fee": values(count)}
    chosen = {name: option for name, option in options.items() if rng.random() < 0.5}
    edges = Edges(rng.integers(nodes, size=(2, count)), directed=rng.random() < 0.5, **chosen)
    x = np.column_stack([values(nodes) for _ in range(rng.choice([1, 3, 12]))])
    kinds = (np.arange(nodes) % 4 == 3) * rng.integers(2)
    columns = [Column("note", "words", x.shape[1], ("a", "b"))]
    x = np.c_[x, rng.random((nodes, 2)) < rng.choice([0, 0.5])]
    known = (rng.random(nodes) < rng.random()) & (kinds == 0)
    known[:2] = True, False
    negative, reviewed = rng.random((2, nodes)) < rng.choice([0, 0.3, 1], (2, 1))
    masks = {"negative_mask": negative & ~known, "reviewed_mask": reviewed & (known | negative)}
    graph = Graph(x, edges, kinds=kinds, columns=columns)
    problem = PUProblem(graph=graph, seed=seed, labeled_mask=known, **masks)
    prediction = Crossfit(**Crossfit.quick, dimensions=4).fit(problem)
    assert ((prediction.probabilities >= 0) & (prediction.probabilities <= 1)).all()
    assert prediction.decisions[known].all() and not prediction.decisions[negative & ~known].any()
    reasons = prediction.explain(np.arange(4))
    assert all(np.isfinite(reason.effect) for each in reasons for reason in each)
