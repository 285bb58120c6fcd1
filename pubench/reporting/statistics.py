"""Paired comparisons between the rows of a column. Runs with the same seed share a split."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from statistics import fmean

import numpy as np

from pubench.core.task import Metric
from pubench.reporting.frame import Column

LEVEL = 0.05
CLOSE = 0.01
FEWEST_SEEDS = 3  # two differences can agree by chance, and would pass any test
ENOUGH_SEEDS = 5  # with fewer, a lead that is not significant says little


@dataclass(frozen=True)
class Comparison:
    """A paired two-sided t-test, with a 95% interval. One pair gives the difference alone."""

    difference: float
    interval: tuple[float, float] | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class Verdict:
    """What a column of two rows or more shows."""

    best: list[str]
    margin: float
    """How far the next mean is behind."""
    significant: bool
    close: list[str]
    too_few_seeds: bool


def judge(column: Column, metric: Metric) -> Verdict | None:
    """A significant lead passes the test against every rival, so it needs no correction."""
    if len(column) < 2:
        return None
    sign = -1 if metric.lower_is_better else 1
    merits = {label: round(sign * fmean(values.values()), 12) for label, values in column.items()}
    first, *rivals = sorted(merits, key=lambda label: -merits[label])
    gaps = {label: round(merits[first] - merits[label], 12) for label in rivals}
    leads = {r: [sign * each for each in differences(column[first], column[r])] for r in rivals}
    tested = [label for label in rivals if len(leads[label]) >= FEWEST_SEEDS and gaps[label] > 0]
    beaten = [r for r in tested if (interval := t_test(leads[r]).interval) and interval[0] > 0]
    undecided = [label for label in rivals if label not in beaten]
    return Verdict(
        best=[first, *(label for label in rivals if not gaps[label])],
        margin=gaps[rivals[0]],
        significant=not undecided,
        close=[r for r in undecided if r in tested and metric.percent and gaps[r] <= CLOSE],
        too_few_seeds=any(len(leads[label]) < ENOUGH_SEEDS for label in undecided),
    )


def compare(column: Column, baseline: str) -> dict[str, Comparison]:
    """Each row minus the baseline. The p-values are corrected together, by Holm's method."""
    tests = {
        label: t_test(paired)
        for label, values in column.items()
        if label != baseline and (paired := differences(values, column.get(baseline, {})))
    }
    p_values = {label: test.p_value for label, test in tests.items() if test.p_value is not None}
    adjusted = dict(zip(p_values, holm(list(p_values.values())), strict=True))
    return {label: replace(test, p_value=adjusted.get(label)) for label, test in tests.items()}


def mean_ranks(columns: Iterable[Column], metric: Metric) -> dict[str, float]:
    """Each row's mean rank, best first.

    A rank is 1 plus the number of rows ahead, so each pair of rows is compared on the columns
    and seeds that both ran. A run that is missing then neither helps nor harms anyone.
    """
    sign = -1 if metric.lower_is_better else 1
    labels: dict[str, object] = {}
    losses = defaultdict(list)
    for column in columns:
        labels |= column
        for ours, theirs in permutations(column, 2):
            if paired := differences(column[ours], column[theirs]):
                lead = round(sign * sum(paired), 12)
                losses[ours, theirs].append(0.5 if lead == 0 else float(lead < 0))
    ranks = {a: 1 + sum(fmean(losses[a, b] or [0.5]) for b in labels if b != a) for a in labels}
    return dict(sorted(ranks.items(), key=lambda item: round(item[1], 9)))


def differences(ours: Mapping[int, float], theirs: Mapping[int, float]) -> list[float]:
    return [value - theirs[seed] for seed, value in ours.items() if seed in theirs]


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()


def t_test(paired: Sequence[float]) -> Comparison:
    from scipy.special import stdtr, stdtrit  # scipy.stats takes a second to import

    mean, freedom = fmean(paired), len(paired) - 1
    if freedom == 0:
        return Comparison(mean)
    error = float(np.std(paired, ddof=1) / np.sqrt(len(paired)))
    reach = error * float(stdtrit(freedom, 1 - LEVEL / 2))
    p_value = 2 * float(stdtr(freedom, -abs(mean) / error)) if error else float(mean == 0)
    return Comparison(mean, (mean - reach, mean + reach), p_value)
