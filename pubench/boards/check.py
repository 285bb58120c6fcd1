"""`pubench leaderboard check`: recompute a board's cells, and compare them with the stored ones."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np

from pubench.boards.definition import (
    DEFAULT_FOLDER,
    Board,
    Selection,
    find_boards,
    plan_boards,
    read_text,
)
from pubench.boards.rounding import Changes, measure_rounding
from pubench.boards.stored import DIGITS, FORMAT, Results
from pubench.core.errors import UsageError
from pubench.core.registry import PluginFiles
from pubench.core.specs import format_spec
from pubench.plan.planner import PlannedCell, verify
from pubench.results.cell import Cell, CellKey
from pubench.runner.devices import resolve_devices
from pubench.runner.execute import execute
from pubench.runner.options import Options

log = logging.getLogger("pubench")
MARGIN = 2  # times the effect of rounding that was seen, since one draw understates its reach
FURTHER_DRAWS = 8
HEADINGS = {
    "unstored": "No result is stored",
    "unchecked": "Could not be checked",
    "inconsistent": "The board disagrees with itself",
    "failed": "Failed to run",
    "moved": "Moved beyond the tolerance (values in %, changes in points)",
}


@dataclass(frozen=True)
class Finding:
    board: str
    outcome: Literal["same", "unstored", "unchecked", "moved", "failed", "inconsistent"]
    detail: str
    method: str = ""
    dataset: str = ""
    setting: str = ""
    largest_change: float | None = None
    """Over the seeds and the metrics, in 0 to 1."""

    @classmethod
    def of(cls, board: Board, cell: Cell, outcome: Any, detail: str) -> "Finding":
        setting = format_spec(cell.task, cell.protocol.changed_params)
        return cls(board.name, outcome, detail, cell.label, cell.dataset, setting)

    def __str__(self) -> str:
        cell = f" {self.method} on {self.dataset}, {self.setting}:" if self.method else ""
        indent = "\n    " if self.outcome == "moved" else " "
        return f"  {self.board}:{cell}{indent}" + self.detail.replace("\n", "\n    ")


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    allow_missing: bool

    @property
    def passed(self) -> bool:
        """Something was compared, and nothing is wrong."""
        harmless = {"unstored", "unchecked"} if self.allow_missing else {"unstored"}
        return {each.outcome for each in self.findings} - harmless == {"same"}

    def render(self) -> str:
        lines = []
        for outcome, heading in HEADINGS.items():
            if found := [each for each in self.findings if each.outcome == outcome]:
                lines += [f"{heading}:", *map(str, found), ""]
        count = Counter(each.outcome for each in self.findings)
        parts = ["nothing was compared"]
        if compared := count["same"] + count["moved"]:
            largest = 100 * max(each.largest_change or 0.0 for each in self.findings)
            cells = f"{compared} {'cell' if compared == 1 else 'cells'}"
            parts = [
                f"{cells} compared, {count['moved']} moved (largest change {largest:.2f} points)"
            ]
        parts += [f"{count['failed']} failed to run"] if count["failed"] else []
        parts.append(f"{count['unchecked']} could not be checked")
        if count["unchecked"] and not self.allow_missing:
            parts[-1] += " (--allow-missing accepts that)"
        return "\n".join([*lines, f"{'Passed' if self.passed else 'Failed'}: {', '.join(parts)}."])


@dataclass(eq=False)
class Comparison:
    """A stored cell against its recomputed seeds. A rise counts too, as it may be a leak."""

    board: Board
    old: Cell
    planned: PlannedCell
    new: Cell | None = None
    rounding: Changes = field(default_factory=dict)

    def widen(self, changes: Changes) -> None:
        for metric, by_seed in changes.items():
            seen = self.rounding.setdefault(metric, {})
            seen |= {seed: max(change, seen.get(seed, 0)) for seed, change in by_seed.items()}

    def values(self) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        for metric in self.old.metrics:
            before, after = self.old.values(metric), self.new.values(metric) if self.new else []
            if before and after:
                yield metric, np.array(before[: len(after)]), np.array(after)

    def moves(self) -> Iterator[tuple[list[int], str]]:
        """Each change beyond what rounding explains, with the seeds that have a part in it."""
        seeds, tolerance = self.planned.seeds, self.board.definition.tolerance
        for metric, before, after in self.values():
            reach = MARGIN * np.array([self.rounding.get(metric, {}).get(s, 0) for s in seeds])
            rows = [
                ([seed], f"seed {seed}", before[at], after[at], tolerance + reach[at])
                for at, seed in enumerate(seeds)
            ]
            if len(seeds) > 1:  # chance averages out over seeds, and a bias does not
                limit = (tolerance * np.sqrt(len(seeds)) + np.linalg.norm(reach)) / len(seeds)
                rows.append((seeds, "mean", before.mean(), after.mean(), limit))
            for involved, what, old, new, limit in rows:
                if abs(new - old) > limit + 10**-DIGITS:
                    change = f"{100 * old:.2f} -> {100 * new:.2f} ({100 * (new - old):+.2f})"
                    yield involved, f"{metric}, {what}: {change}"

    def moved_seeds(self) -> list[int]:
        return sorted({seed for involved, _ in self.moves() for seed in involved})

    def finding(self) -> Finding:
        assert self.new
        if failures := self.new.failures:
            reason = f"seed {failures[0].run.seed}: {failures[0].error}"
            return Finding.of(self.board, self.old, "failed", reason)
        moves = [text for _, text in self.moves()]
        lost = (m for m in self.old.metrics if self.old.values(m) and not self.new.values(m))
        moves += [f"{metric} is no longer given" for metric in lost]
        detail = "\n".join([*moves, *_other_changes(self.old, self.new)]) if moves else ""
        largest = max((float(abs(new - old).max()) for _, old, new in self.values()), default=0.0)
        found = Finding.of(self.board, self.old, "moved" if moves else "same", detail)
        return replace(found, largest_change=largest)


def check(
    folder: str | Path = DEFAULT_FOLDER,
    *,
    board: str | Iterable[str] | None = None,
    methods: Any = None,
    datasets: Any = None,
    seeds: int | None = None,
    allow_missing: bool = False,
    plugins: PluginFiles = (),
    device: str | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
) -> Verdict:
    """What recomputing the selected cells shows. `seeds` keeps only the first of each cell's."""
    if seeds is not None and seeds < 1:
        raise UsageError(f"Invalid seeds={seeds}: check at least one.")
    if not Path(folder).is_dir():
        raise UsageError(f"There is no folder of leaderboards at {folder}.")
    options = Options.configure("check", {"jobs": jobs, "timeout": timeout, "scheduler": scheduler})
    selection, boards = Selection.of(methods, datasets), find_boards(Path(folder), board, plugins)
    findings: list[Finding] = []
    by_device: dict[str, list[Comparison]] = {}
    for each, planned in (plan_boards(boards, selection) if boards else {}).items():
        for found in _match(each, planned, selection, seeds):
            if isinstance(found, Finding):
                findings.append(found)
            else:
                made_on = found.old.records[0].run.device_type
                by_device.setdefault(device or made_on, []).append(found)
    for name, comparisons in by_device.items():
        if name == "cuda" and not (device or scheduler) and resolve_devices("auto") == ["cpu"]:
            reason = "it was made on a GPU, and there is none here; --device cpu checks it anyway"
            findings += [
                Finding.of(each.board, each.old, "unchecked", reason) for each in comparisons
            ]
            continue
        with TemporaryDirectory(prefix="pubench-") as empty:
            _recompute(
                comparisons, options.model_copy(update={"device": name, "results": Path(empty)})
            )
        findings += [each.finding() for each in comparisons]
    return Verdict(findings, allow_missing)


def _match(
    board: Board, planned: dict[CellKey, PlannedCell], selection: Selection, seeds: int | None
) -> Iterator[Finding | Comparison]:
    """For each selected cell, what is to be compared, or why nothing can be."""
    results = Results.read(board)
    yield from _inconsistencies(board, results)
    stored = {cell.key: cell for cell in results.to_cells(board) if cell.status == "ok"}
    for key in (key for key in planned if key not in stored):
        setting = format_spec(key.task, planned[key].protocol.changed_params)
        yield Finding(board.name, "unstored", "nothing to compare", key.label, key.dataset, setting)
    for key, cell in stored.items():
        if not board.selects(selection, cell.method, key):
            continue
        if key not in planned:
            yield Finding.of(board, cell, "unchecked", "the board's definition no longer has it")
        elif missing := planned[key].source.missing_data:
            yield Finding.of(board, cell, "unchecked", missing.splitlines()[0])
        elif cell.seeds != planned[key].seeds:
            reason = f"it holds the seeds {cell.seeds}, not {planned[key].seeds}"
            yield Finding.of(board, cell, "inconsistent", reason)
        else:
            rounding = {
                m: dict(zip(cell.seeds, row, strict=False)) for m, row in cell.rounding.items()
            }
            first_seeds = replace(planned[key], seeds=cell.seeds[:seeds])
            yield Comparison(board, cell, first_seeds, rounding=rounding)


def _recompute(comparisons: Sequence[Comparison], options: Options) -> None:
    """Run the cells. Where one seems to have moved, see first if rounding alone can do that."""
    planned = [each.planned for each in comparisons]
    verify(planned)
    recomputed = dict(zip(comparisons, execute(planned, options), strict=True))
    for each, cell in recomputed.items():
        each.new = cell
    for draw in range(1, 1 + FURTHER_DRAWS):
        suspects = {each: seeds for each in comparisons if (seeds := each.moved_seeds())}
        if not suspects:
            return
        log.info(f"Seeing whether rounding explains the changes: trial {draw} of {FURTHER_DRAWS}.")
        again = [replace(each.planned, seeds=seeds) for each, seeds in suspects.items()]
        changes = measure_rounding(again, [recomputed[each] for each in suspects], options, draw)
        for each, measured in zip(suspects, changes, strict=True):
            each.widen(measured)


def _inconsistencies(board: Board, results: Results) -> Iterator[Finding]:
    """Where the means, or the page, do not follow from the stored values."""
    for line in results.cells:
        for name, metric in line.metrics.items():
            if not metric.is_consistent:
                reason = f"its mean {name} of {metric.mean} is not the mean of its values"
                yield Finding.of(board, line.to_cell(board.registry), "inconsistent", reason)
    page = board.file("md")
    is_todays_layout = results.format == FORMAT
    if is_todays_layout and (page.exists() or results.cells):
        found = read_text(page).splitlines() if page.exists() else []
        pairs = enumerate(zip_longest(found, results.page(board).splitlines()), 1)
        if number := next((number for number, (ours, right) in pairs if ours != right), None):
            reason = f"{page.name} does not follow from {board.name}.json at line {number}"
            yield Finding(
                board.name, "inconsistent", f"{reason}; `pubench leaderboard update` writes it"
            )


def _other_changes(old: Cell, new: Cell) -> Iterator[str]:
    """What else differs, and so may be the cause."""
    if old.records[0].run.data != new.records[0].run.data:
        yield "also changed: the dataset's content"
    before, after = _circumstances(old), _circumstances(new)
    for name in before:
        if before[name] != after.get(name):
            yield f"also changed: {name}, from {before[name]} to {after.get(name)}"


def _circumstances(cell: Cell) -> dict[str, Any]:
    made = cell.records[0].provenance
    return cell.params | made.versions | {"hardware": made.hardware}
