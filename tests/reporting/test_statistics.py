import numpy as np
import pytest
from scipy import stats

from pubench.reporting.statistics import compare, holm, judge, mean_ranks


@pytest.fixture
def metrics(make_cell):
    return make_cell("a", [0.5]).metrics


def column(**rows):
    return {label: dict(enumerate(values)) for label, values in rows.items()}


@pytest.mark.parametrize("seed", range(5))
def test_a_comparison_is_scipys_paired_test_on_the_shared_seeds(seed):
    rng = np.random.default_rng(seed)
    ours, theirs = rng.random(3 + seed), rng.random(10)
    (test,) = compare(column(a=ours, b=theirs), "b").values()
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


def test_only_real_tests_count_in_the_correction():
    base, a, b = values = np.random.default_rng(0).random((3, 5))
    tests = compare(column(base=base, a=a, one=[0.5], b=b), "base")
    assert list(tests) == ["a", "one", "b"] and tests["one"].p_value is None
    raw = stats.ttest_rel(values[1:], values[:1], axis=1).pvalue
    assert [tests["a"].p_value, tests["b"].p_value] == pytest.approx(holm(raw))


def test_a_lead_is_significant_only_if_scipy_finds_it_against_every_rival(metrics):
    rng, found = np.random.default_rng(0), set()
    for _ in range(100):
        values = rng.normal([[0.5], [0.48], [0.46]], 0.015, (3, 6))
        best, *rivals = values[np.argsort(-values.mean(axis=1))]
        truth = all(stats.ttest_rel(best, rival).pvalue < 0.05 for rival in rivals)
        verdict = judge(column(a=values[0], b=values[1], c=values[2]), metrics["f1"])
        assert verdict.significant == truth and not verdict.too_few_seeds
        found.add(truth)
    assert found == {True, False}


def test_among_equal_methods_a_lead_is_marked_at_most_one_time_in_twenty(metrics):
    for count in (2, 5):
        draws = np.random.default_rng(count).normal(size=(1000, count, 5))
        verdicts = [
            judge(column(**dict(zip("abcde", d, strict=False))), metrics["f1"]) for d in draws
        ]
        assert np.mean([verdict.significant for verdict in verdicts]) < 0.07


def test_a_wide_gap_is_no_tie_however_weak_the_test(metrics):
    verdict = judge(column(best=[0.9, 0.1, 0.764], zero=[0, 0, 0]), metrics["f1"])
    assert (verdict.best, verdict.close, verdict.significant) == (["best"], [], False)
    assert verdict.too_few_seeds and verdict.margin == pytest.approx(0.588)


def test_a_close_tie_is_near_and_not_steadily_behind(metrics):
    rows = column(
        near=[0.52, 0.67, 0.9, 0.59], steady=[0.495, 0.694, 0.896, 0.595], best=[0.5, 0.7, 0.9, 0.6]
    )
    assert judge(rows, metrics["f1"]).close == ["near"]
    assert judge(rows, metrics["prior_error"]).best == ["near", "steady"]
    assert judge(column(alone=[0.5]), metrics["f1"]) is None


@pytest.mark.parametrize("seeds", [1, 2])
def test_one_or_two_seeds_show_neither_a_lead_nor_a_tie(metrics, seeds):
    verdict = judge(column(a=[0.9] * seeds, b=[0.895] * seeds), metrics["f1"])
    assert verdict.too_few_seeds and not verdict.significant and not verdict.close


def test_a_row_that_loses_on_the_shared_seeds_has_no_lead(metrics):
    verdict = judge(column(long=[0.5, 0.5, 0.5, 1, 1], short=[0.6, 0.61, 0.6]), metrics["f1"])
    assert verdict.best == ["long"] and not verdict.significant


def test_mean_ranks_of_a_full_table_are_scipys(metrics):
    scores = np.random.default_rng(0).integers(4, size=(5, 7)) / 4
    columns = [{row: {0: value} for row, value in enumerate(each)} for each in scores.T]
    for metric, sign in (("f1", -1), ("prior_error", 1)):
        truth = stats.rankdata(sign * scores, axis=0).mean(axis=1)
        assert mean_ranks(columns, metrics[metric]) == pytest.approx(dict(enumerate(truth)))


def test_missing_cells_neither_help_nor_harm(metrics):
    # Plain mean ranks would put "weak", which meets only "strong" on most datasets, above "rare".
    columns = [column(strong=[0.9], weak=[0.1])] * 8
    columns.append(column(strong=[0.9], fair=[0.8], rare=[0.7], weak=[0.1]))
    assert mean_ranks(columns, metrics["f1"]) == {"strong": 1, "fair": 2, "rare": 3, "weak": 4}


def test_ranks_compare_only_the_seeds_that_both_rows_ran(metrics):
    ranks = mean_ranks([column(long=[0.5, 0.9], short=[0.6])], metrics["f1"])
    assert ranks == {"short": 1, "long": 2}
