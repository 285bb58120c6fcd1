"""Paired comparisons between cells. Runs with the same seed share a split."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from pubench.results.cell import Cell

LEVEL = 0.05
LOWER_IS_BETTER = {"prior_error"}


@dataclass(frozen=True)
class Comparison:
    """A paired two-sided t-test. With one pair there is no interval and no p-value."""

    difference: float
    interval: tuple[float, float] | None
    """95%, not corrected."""
    p_value: float | None
    """Corrected by Holm's method for the cells that were compared together."""


def compare(cells: Sequence[Cell], reference: Cell, metric: str) -> list[Comparison | None]:
    """Each cell minus the reference, on the seeds that they share; None where they share none."""
    theirs = dict(zip(reference.seeds, reference.values(metric), strict=False))
    tests = []
    for cell in cells:
        pairs = zip(cell.seeds, cell.values(metric), strict=False)
        differences = np.array([value - theirs[seed] for seed, value in pairs if seed in theirs])
        tests.append(_t_test(differences) if len(differences) and cell is not reference else None)
    adjusted = iter(holm([t.p_value for t in tests if t and t.p_value is not None]))
    return [
        Comparison(t.difference, t.interval, next(adjusted)) if t and t.p_value is not None else t
        for t in tests
    ]


def leaders(cells: Sequence[Cell], metric: str) -> tuple[list[Cell], list[Cell]]:
    """The cells with the best mean, and the others that are not significantly worse."""
    means = [(_merit(cell, metric), cell) for cell in cells if cell.values(metric)]
    if len(means) < 2:
        return [], []
    top = max(mean for mean, _ in means)
    best, rest = ([cell for mean, cell in means if (mean == top) == side] for side in (True, False))
    tests = zip(rest, compare(rest, best[0], metric), strict=True)
    return best, [cell for cell, t in tests if t and t.p_value is not None and t.p_value >= LEVEL]


def mean_ranks(cells: Sequence[Cell], metric: str) -> dict[str, float]:
    """Each row's mean rank over the datasets, by its label: 1 is best.

    A rank is 1 plus the number of rows ahead, so each pair of rows is compared on the datasets
    and seeds that both ran. A run that is missing then neither helps nor harms anyone.
    """
    rows: dict[str, dict[str, Cell]] = {}
    for cell in cells:
        if cell.values(metric):
            rows.setdefault(cell.label, {})[cell.dataset] = cell

    def share_lost(ours: dict[str, Cell], theirs: dict[str, Cell]) -> float:
        signs = [
            np.sign(_merit(theirs[dataset], metric, seeds) - _merit(cell, metric, seeds))
            for dataset, cell in ours.items()
            if dataset in theirs and (seeds := set(cell.seeds) & set(theirs[dataset].seeds))
        ]
        return (1 + fmean(signs or [0])) / 2

    return {
        label: 1 + sum(share_lost(row, other) for other in rows.values() if other is not row)
        for label, row in rows.items()
    }


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()


def _merit(cell: Cell, metric: str, seeds: set[int] | None = None) -> float:
    """The mean, signed so that more is better, and rounded so that equal means tie."""
    pairs = zip(cell.seeds, cell.values(metric), strict=True)
    mean = fmean(value for seed, value in pairs if seeds is None or seed in seeds)
    return (-1 if metric in LOWER_IS_BETTER else 1) * round(mean, 12)


def _t_test(differences: np.ndarray) -> Comparison:
    from scipy.special import stdtr, stdtrit  # scipy.stats takes a second to import

    mean, freedom = float(differences.mean()), len(differences) - 1
    if freedom == 0:
        return Comparison(mean, None, None)
    error = float(differences.std(ddof=1) / np.sqrt(len(differences)))
    reach = error * float(stdtrit(freedom, 1 - LEVEL / 2))
    p_value = 2 * float(stdtr(freedom, -abs(mean) / error)) if error else float(mean == 0)
    return Comparison(mean, (mean - reach, mean + reach), p_value)
