import numpy as np
import pytest
from scipy import stats

from pubench.results.statistics import compare, holm, leaders, mean_ranks


@pytest.mark.parametrize("seed", range(5))
def test_a_comparison_is_scipys_paired_test_on_the_shared_seeds(make_cell, seed):
    rng = np.random.default_rng(seed)
    ours, theirs = rng.random(3 + seed), rng.random(10)
    (test,) = compare([make_cell("a", ours)], make_cell("b", theirs), "f1")
    truth = stats.ttest_rel(ours, theirs[: len(ours)])
    assert test.difference == pytest.approx(np.mean(ours - theirs[: len(ours)]))
    assert test.p_value == pytest.approx(truth.pvalue)
    assert test.interval == pytest.approx(tuple(truth.confidence_interval()))


def test_holm_rejects_what_the_step_down_procedure_rejects():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([]) == [] and holm([0.9, 0.8]) == [1, 1]
    for p in np.random.default_rng(0).random((50, 6)) ** 4:
        passes = np.sort(p) <= 0.05 / np.arange(6, 0, -1)
        assert (np.array(holm(p)) <= 0.05).sum() == np.cumprod(passes).sum()


def test_only_real_tests_count_in_the_correction(make_cell):
    values = np.random.default_rng(0).random((3, 5))
    base, a, b = (make_cell(str(at), row) for at, row in enumerate(values))
    tests = compare(
        [base, a, make_cell("one", [0.5]), make_cell("bad", [0.5, None]), b], base, "f1"
    )
    assert tests[0] is None and tests[2].p_value is None and tests[3] is None
    raw = stats.ttest_rel(values[1:], values[:1], axis=1).pvalue
    assert [tests[1].p_value, tests[4].p_value] == pytest.approx(holm(raw))


def test_leaders_use_the_pairing_and_the_metrics_direction(make_cell):
    best = make_cell("best", [0.5, 0.7, 0.9, 0.6])
    steadily_worse = make_cell("worse", [0.49, 0.689, 0.891, 0.59])
    noisy = make_cell("noisy", [0.7, 0.4, 0.9, 0.5])
    cells = [noisy, steadily_worse, best, make_cell("failed", [1, 1, 1, None])]
    assert leaders(cells, "f1") == ([best], [noisy])
    assert leaders(cells, "prior_error")[0] == [noisy]
    assert leaders([best], "f1") == ([], [])


def test_equal_means_are_all_best_whatever_the_order_of_their_values(make_cell):
    cells = [make_cell("a", [0.1, 0.2, 0.3]), make_cell("b", [0.3, 0.2, 0.1])]
    assert leaders(cells, "f1") == (cells, [])


def test_mean_ranks_of_a_full_table_are_scipys(make_cell):
    scores = np.random.default_rng(0).integers(4, size=(5, 7)) / 4
    cells = [make_cell(str(m), [value], str(d)) for (m, d), value in np.ndenumerate(scores)]
    for metric, sign in (("f1", -1), ("prior_error", 1)):
        truth = stats.rankdata(sign * scores, axis=0).mean(axis=1)
        assert list(mean_ranks(cells, metric).values()) == pytest.approx(truth)


def test_missing_cells_neither_help_nor_harm(make_cell):
    # Plain mean ranks would put "weak", which meets only "strong" on most datasets, above "rare".
    scores = {"strong": [0.9] * 9, "fair": [0.8], "rare": [0.7], "weak": [0.1] * 9}
    cells = [make_cell(m, [v], str(d)) for m, row in scores.items() for d, v in enumerate(row)]
    assert mean_ranks(cells, "f1") == {"strong": 1, "fair": 2, "rare": 3, "weak": 4}


def test_ranks_compare_only_the_seeds_that_both_rows_ran(make_cell):
    cells = [make_cell("long", [0.5, 0.9]), make_cell("short", [0.6])]
    assert mean_ranks(cells, "f1") == {"long": 2, "short": 1}
