"""Comparing a recomputed cell with a stored one, and saying what a check found."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pubench.leaderboard.definition import Board
from pubench.leaderboard.stored import DIGITS, StoredCell
from pubench.plan.specs import format_spec
from pubench.results.cell import Cell
from pubench.tasks import TASKS

Outcome = Literal["same", "unchecked", "moved", "failed", "inconsistent"]
HEADINGS = {
    "unchecked": "Could not be checked",
    "inconsistent": "The board disagrees with itself",
    "failed": "Failed to run",
    "moved": "Moved beyond the tolerance (values in %, changes in points)",
}


@dataclass(frozen=True)
class Finding:
    board: str
    outcome: Outcome
    detail: str
    method: str = ""
    dataset: str = ""
    setting: str = ""
    largest_change: float | None = None
    """Over the seeds and the metrics, in 0 to 1."""


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        """Something was compared, and nothing is wrong."""
        return {each.outcome for each in self.findings} - {"unchecked"} == {"same"}

    def render(self) -> str:
        lines = []
        for outcome, heading in HEADINGS.items():
            if found := [each for each in self.findings if each.outcome == outcome]:
                lines += [f"{heading}:", *map(_line, found), ""]
        count = Counter(each.outcome for each in self.findings)
        compared = count["same"] + count["moved"]
        changes = [each.largest_change or 0.0 for each in self.findings]
        summary = (
            f"{compared} cell{'s' * (compared != 1)} compared, {count['moved']} moved "
            f"(largest change {100 * max(changes):.2f} points)"
            if compared
            else "nothing was compared"
        )
        rest = f"{count['failed']} failed to run, " * bool(count["failed"])
        rest += f"{count['unchecked']} could not be checked."
        return "\n".join([*lines, f"{'Passed' if self.passed else 'Failed'}: {summary}, {rest}"])


def finding(board: Board, cell: Cell | StoredCell, outcome: Outcome, detail: str) -> Finding:
    setting = format_spec(cell.task, TASKS[cell.task](**cell.setting).changed_params)
    return Finding(board.name, outcome, detail, cell.label, cell.dataset, setting)


def compare(board: Board, old: StoredCell, cell: Cell) -> Finding:
    """Every metric, seed by seed and in the mean. A rise fails too, as it may be a leak."""
    if cell.status != "ok":
        first = cell.failures[0]
        return finding(board, old, "failed", f"seed {first.run.seed}: {first.error}")
    new, moves, largest = StoredCell.of(cell), [], 0.0
    for name, metric in old.metrics.items():
        if name not in new.metrics:
            moves.append(f"{name} is no longer given")
            continue
        before, after = (
            np.array(metric.values[: len(new.seeds)]),
            np.array(new.metrics[name].values),
        )
        largest = max(largest, float(np.abs(after - before).max()))
        moves += _moves(name, new.seeds, before, after, board.definition.tolerance)
    moves += [f"{name} is not on the board" for name in new.metrics if name not in old.metrics]
    detail = "\n".join([*moves, *_other_changes(old, new)]) if moves else ""
    return replace(
        finding(board, old, "moved" if moves else "same", detail), largest_change=largest
    )


def _moves(
    metric: str, seeds: list[int], before: np.ndarray, after: np.ndarray, tolerance: float
) -> Iterator[str]:
    # Chance averages out over seeds, and a bias does not, so the mean is held closer.
    pairs = zip(seeds, before, after, strict=True)
    rows = [(f"seed {seed}", old, new, tolerance) for seed, old, new in pairs]
    if len(seeds) > 1:
        rows.append(("mean", before.mean(), after.mean(), tolerance / np.sqrt(len(seeds))))
    for what, old, new, limit in rows:
        if abs(new - old) > limit + 10**-DIGITS:
            yield f"{metric}, {what}: {100 * old:.2f} -> {100 * new:.2f} ({100 * (new - old):+.2f})"


def _other_changes(old: StoredCell, new: StoredCell) -> Iterator[str]:
    """What else differs, and so may be the cause."""
    if old.data != new.data:
        yield "also changed: the dataset's content"
    before, after = (
        cell.params | cell.environments[0].versions | {"hardware": cell.environments[0].hardware}
        for cell in (old, new)
    )
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"also changed: {name}, from {before.get(name)} to {after.get(name)}"


def _line(found: Finding) -> str:
    cell = f" {found.method} on {found.dataset}, {found.setting}:" * bool(found.method)
    indent = "\n    " if found.outcome == "moved" else " "
    return f"  {found.board}:{cell}{indent}" + found.detail.replace("\n", "\n    ")
