from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from pubench.ranking import counting
from pubench.ranking.labels import Labels
from pubench.ranking.review_queue import draw_queue

SIZE = 3000
NOBODY = np.zeros(SIZE, bool)
START = Labels(NOBODY, NOBODY, NOBODY, ~NOBODY)


def judge(labels, nodes, truth):
    reviewed = labels.reviewed | np.isin(np.arange(SIZE), nodes)
    return replace(labels, positive=reviewed & truth, negative=reviewed & ~truth, reviewed=reviewed)


def loop(seed, share, skill, answered=lambda queue, truth: queue.nodes):
    """Three rounds with a ranking whose `skill` is given for each round and node."""
    rng = np.random.default_rng(seed)
    truth, noise = rng.random(SIZE) < share, rng.normal(size=SIZE)
    labels, queues = START, []
    for done in range(3):
        queues.append(draw_queue(labels.best_first(skill(done) * truth + noise), 100, seed))
        labels = judge(labels, answered(queues[-1], truth), truth)
    return labels, queues, truth


def holds(count, left):
    return (count.low or 0) <= left <= (SIZE if count.high is None else count.high)


@pytest.mark.parametrize(("length", "size"), [(5000, 100), (101, 100), (40, 100), (9, 3), (1, 1)])
def test_a_queue_takes_one_node_from_each_stratum(length, size):
    queue = draw_queue(np.arange(length)[::-1], size, seed=0)
    ends = queue.one_in.cumsum()
    assert (
        len(set(queue.nodes)) == min(size, length) and (queue.nodes == length - queue.ranks).all()
    )
    assert ((ends - queue.one_in < queue.ranks) & (queue.ranks <= ends)).all()
    assert ends[-1] == length or size < 3
    assert (queue.one_in[: int(0.8 * size)] == 1).all()


def test_the_recorded_chances_are_the_true_ones():
    queues = [draw_queue(np.arange(60), 12, seed) for seed in range(3000)]
    seen = np.bincount(np.concatenate([queue.nodes for queue in queues])) / len(queues)
    assert seen == pytest.approx(1 / np.repeat(queues[0].one_in, queues[0].one_in), abs=0.025)


@pytest.mark.parametrize("hits", [0, 1, 4, 20])
def test_with_equal_weights_the_interval_is_poissons_mid_p(hits):
    low, high = counting.gamma_interval(np.full(30, 7.0), np.arange(30) < hits)

    def mid_p(total):
        return stats.poisson.sf(hits, total / 7) + stats.poisson.pmf(hits, total / 7) / 2

    assert mid_p(high) == pytest.approx(0.95)
    assert low == 0 if hits == 0 else mid_p(low) == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("share", "skill"),
    [
        (0.1, lambda done: 2),
        (0.01, lambda done: 0),
        (0.3, lambda done: 1),
        (0.1, lambda done: -3),
        (0.1, lambda done: 2 * done),
        (0.1, lambda done: np.where(np.arange(SIZE) % 2, 4, -2)),
    ],
    ids=["good", "rare", "common", "backwards", "learning", "blind to half"],
)
def test_the_interval_holds_however_good_the_ranking(share, skill):
    loops = [loop(seed, share, skill) for seed in range(100)]
    counts = [counting.count_from_reviews(queues, labels) for labels, queues, _ in loops]
    left = [truth[labels.listed].sum() for labels, _, truth in loops]
    assert np.mean(list(map(holds, counts, left))) >= 0.85
    assert np.median([count.high or SIZE for count in counts]) < 2 * np.mean(left) + SIZE / 6


def test_the_estimate_is_unbiased():
    loops = [loop(seed, 0.3, lambda done: done) for seed in range(150)]
    estimates = [
        counting.count_from_reviews(queues, labels).estimate for labels, queues, _ in loops
    ]
    left = [truth[labels.listed].sum() for labels, _, truth in loops]
    assert np.mean(estimates) == pytest.approx(np.mean(left), rel=0.06)


def test_the_interval_holds_when_the_drawn_positives_are_the_rows_that_were_skipped():
    def without_drawn_positives(queue, truth):
        return queue.nodes[~truth[queue.nodes] | (queue.one_in == 1)]

    loops = [loop(seed, 0.2, lambda done: 0.5, without_drawn_positives) for seed in range(40)]
    results = [
        holds(counting.count_from_reviews(queues, labels), truth[labels.listed].sum())
        for labels, queues, truth in loops
    ]
    assert np.mean(results) >= 0.85


def test_the_best_rows_alone_give_no_count():
    labels, queues, _ = loop(0, 0.1, lambda done: 2, lambda queue, truth: queue.nodes[:85])
    assert counting.count_from_reviews(queues, labels) is None


def test_the_last_verdicts_foretell_the_next_yield():
    expected, found = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        truth = rng.random(SIZE) < 0.1
        scores = 1.5 * truth + rng.normal(size=SIZE)
        queue = draw_queue(START.best_first(scores), 100, seed)
        labels = judge(START, queue.nodes, truth)
        ranked = labels.best_first(scores)
        chances, basis = counting.chances_by_rank(scores[ranked], False, [queue], labels)
        expected.append(chances[:100].sum())
        found.append(truth[ranked[:100]].sum())
    assert basis == "reviews" and np.mean(expected) == pytest.approx(np.mean(found), rel=0.15)


def test_verdicts_on_picked_rows_foretell_nothing():
    labels, queues, _ = loop(0, 0.1, lambda done: 1, lambda q, truth: q.nodes[truth[q.nodes]])
    assert (
        counting.chances_by_rank(np.zeros(labels.listed.sum()), False, queues[:1], labels) is None
    )
