"""The Python twins of `pubench leaderboard update` and `check`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pubench.leaderboard.checking import check
from pubench.leaderboard.updating import DEFAULT_FOLDER, update
from pubench.reporting.formats import flatten

if TYPE_CHECKING:
    from pandas import DataFrame


class LeaderboardError(AssertionError):
    """A board failed its check. `findings` has a row for each cell."""

    def __init__(self, message: str, findings: DataFrame) -> None:
        super().__init__(message)
        self.findings = findings


def update_leaderboard(folder: str | Path = DEFAULT_FOLDER, **options: Any) -> DataFrame:
    """Compute and write boards, and return one row for each selected cell.

    The options are the command's, such as `board="smoke"` and `plugins=["mine.py"]`. A failed run
    does not raise: see the `status` column.
    """
    from pandas import DataFrame

    return DataFrame(
        {"board": board, **flatten(cell.summary())}
        for board, cells in update(folder, **options).items()
        for cell in cells
    )


def check_leaderboard(folder: str | Path = DEFAULT_FOLDER, **options: Any) -> DataFrame:
    """Recompute boards, and return one row a cell, with its `outcome`.

    Where the command would fail, this raises `LeaderboardError`, so a call of it is a whole test.
    """
    from pandas import DataFrame

    verdict = check(folder, **options)
    findings = DataFrame(map(asdict, verdict.findings))
    if not verdict.passed:
        raise LeaderboardError(verdict.render(), findings)
    return findings
