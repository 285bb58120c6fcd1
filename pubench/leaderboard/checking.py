"""`pubench leaderboard check`: recompute a board's cells, and compare them with the stored ones."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pubench.core.errors import UsageError
from pubench.leaderboard.definition import Board, find_boards, read_text
from pubench.leaderboard.page import render_page
from pubench.leaderboard.planning import Names, Planner, Selection, plan_boards
from pubench.leaderboard.stored import Key, Results, StoredCell, key_of, read_results
from pubench.leaderboard.updating import DEFAULT_FOLDER
from pubench.leaderboard.verdict import Finding, Verdict, compare, finding
from pubench.plan.planner import PlannedCell
from pubench.runner.execute import execute
from pubench.runner.options import Options


def check(
    folder: str | Path = DEFAULT_FOLDER,
    *,
    board: Names = None,
    methods: Names = None,
    datasets: Names = None,
    seeds: int | None = None,
    plugins: Iterable[str | Path] = (),
    device: str = "auto",
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
) -> Verdict:
    """What recomputing the selected cells shows. `seeds` keeps only the first of each cell's."""
    if seeds is not None and seeds < 1:
        raise UsageError(f"Invalid seeds={seeds}: check at least one.")
    if not Path(folder).is_dir():
        raise UsageError(f"There is no folder of leaderboards at {folder}.")
    how: dict[str, Any] = {"device": device, "jobs": jobs, "timeout": timeout, "force": True}
    plugins, selection = list(plugins), Selection.of(methods, datasets)
    planners = [Planner(each, plugins) for each in find_boards(Path(folder), board)]
    findings: list[Finding] = []
    pairs: list[tuple[Board, StoredCell, PlannedCell]] = []
    for planner, planned in (plan_boards(planners, selection) if planners else {}).items():
        results = read_results(planner.board)
        stored = {
            key_of(cell): cell
            for cell in results.cells
            if planner.selects(selection, cell.method, cell.label, cell.dataset)
        }
        findings += _inconsistencies(planner.board, results)
        for key in planned | stored:
            if reason := _obstacle(key, stored, planned):
                cell = stored.get(key) or planned[key].with_records()
                findings.append(finding(planner.board, cell, "unchecked", reason))
            elif stored[key].seeds != planned[key].seeds:
                reason = f"it holds the seeds {stored[key].seeds}, not {planned[key].seeds}"
                findings.append(finding(planner.board, stored[key], "inconsistent", reason))
            else:
                first_seeds = replace(planned[key], seeds=planned[key].seeds[:seeds])
                pairs.append((planner.board, stored[key], first_seeds))
    with TemporaryDirectory(prefix="pubench-") as empty:
        options = Options.configure("check", how | {"scheduler": scheduler, "results": empty})
        cells = execute([cell for _, _, cell in pairs], options) if pairs else []
    findings += [compare(each, old, new) for (each, old, _), new in zip(pairs, cells, strict=True)]
    return Verdict(findings)


def _obstacle(key: Key, stored: dict[Key, StoredCell], planned: dict[Key, PlannedCell]) -> str:
    """Why a cell cannot be checked, if so."""
    if key not in planned:
        return "the board's definition no longer has it"
    if planned[key].missing_data:
        return planned[key].missing_data.splitlines()[0]
    if key not in stored or stored[key].status != "ok":
        return "the board holds no result for it"
    return ""


def _inconsistencies(board: Board, results: Results) -> Iterator[Finding]:
    """Where the means, or the page, do not follow from the stored values."""
    for cell in results.cells:
        for name, metric in cell.metrics.items():
            if not metric.is_consistent:
                reason = f"its mean {name} of {metric.mean} is not the mean of its values"
                yield finding(board, cell, "inconsistent", reason)
    page = board.file("md")
    if page.exists() or results.cells:
        found = read_text(page).splitlines() if page.exists() else []
        expected = render_page(board, results).splitlines()
        if found != expected:
            same = [a == b for a, b in zip(found, expected, strict=False)]
            reason = (
                f"{page.name} does not follow from {board.name}.json at line "
                f"{[*same, False].index(False) + 1}; `pubench leaderboard update` writes it"
            )
            yield Finding(board.name, "inconsistent", reason)
