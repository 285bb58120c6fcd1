"""Laying cells out as the papers do: methods down, and datasets with their metrics across."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from pubench.plan.specs import format_spec
from pubench.reporting.table import Entry, Mark, Table
from pubench.results.cell import Cell
from pubench.results.statistics import Comparison, compare, leaders
from pubench.tasks import TASKS

HEADINGS = {"f1": "F1", "auroc": "AUROC", "average_precision": "AP"}
STATUS_TEXT = {"oom": "OOM", "failed": "failed", "no-data": "no data", "not-run": "not run"}


def by_setting(cells: Iterable[Cell]) -> list[list[Cell]]:
    """The cells of each table: those that share a task and a setting."""
    groups = defaultdict(list)
    for cell in cells:
        shared = {k: v for k, v in cell.setting.items() if k not in TASKS[cell.task].per_dataset}
        groups[cell.task, repr(shared)].append(cell)
    return list(groups.values())


def reading_order(cell: Cell) -> tuple[Any, ...]:
    """A sort key: the default setting first, then high values before low ones, then by name."""
    task = cell.protocol
    shared = [(k, v) for k, v in task.changed_params.items() if k not in task.per_dataset]
    values = [(k, -v, "") if isinstance(v, int | float) else (k, 0, str(v)) for k, v in shared]
    return cell.task, len(values), values, cell.dataset.casefold(), cell.label.casefold()


def score_table(cells: Sequence[Cell], metrics: Sequence[str] | None = None) -> Table:
    """The mean and deviation of each cell of one setting, with the leaders marked."""

    def column(cells: list[Cell], metric: str) -> list[Entry]:
        best, tied = leaders(cells, metric)
        marks: dict[int, Mark] = {id(cell): "best" for cell in best}
        marks |= {id(cell): "tied" for cell in tied}
        return [Entry(score_text(cell, metric), marks.get(id(cell), "")) for cell in cells]

    return grid_table(caption(cells), cells, metrics, column, warnings(cells))


def warnings(cells: Sequence[Cell]) -> list[str]:
    return [f"{cell.label} on {cell.dataset} {w}." for cell in cells for w in cell.warnings()]


def choice_tables(cells: Sequence[Cell]) -> list[Table]:
    """What tuning chose in the cells of one setting: one table, or none if nothing was tuned."""
    texts = {}
    for cell in cells:
        choices = Counter(format_spec("", r.chosen)[1:-1] for r in cell.records if r.chosen)
        for choice, count in choices.most_common(1):
            texts[cell.label, cell.dataset] = f"{choice} ({count}/{len(cell.seeds)})"
    labels, datasets = (dict.fromkeys(key[side] for key in texts) for side in (0, 1))
    rows = [
        [Entry(label), *(Entry(texts.get((label, d), "")) for d in datasets)] for label in labels
    ]
    text = "The parameters that tuning chose most often, and for how many of the seeds."
    return [Table(text, [("", name) for name in ("Method", *datasets)], rows)] if rows else []


def baseline_table(cells: Sequence[Cell], baseline: str, metrics: Sequence[str] | None) -> Table:
    """The paired difference of each row from the row named `baseline`."""

    def column(cells: list[Cell], metric: str) -> list[Entry]:
        tests = against_baseline(cells, baseline, metric)
        return [
            Entry("baseline" if cell.label == baseline else _difference_text(test))
            for cell, test in zip(cells, tests, strict=True)
        ]

    text = (
        f"Paired differences from {baseline} in points, with 95% intervals and p-values "
        "(t-test over the shared splits, Holm's correction in each column)."
    )
    return grid_table(text, cells, metrics, column)


def against_baseline(cells: Sequence[Cell], baseline: str, metric: str) -> list[Comparison | None]:
    """Compare the cells of one column with the one named `baseline`."""
    reference = next((cell for cell in cells if cell.label == baseline), None)
    return compare(cells, reference, metric) if reference else [None] * len(cells)


def by_dataset(cells: Iterable[Cell]) -> dict[str, list[Cell]]:
    columns = defaultdict(list)
    for cell in cells:
        columns[cell.dataset].append(cell)
    return columns


def grid_table(
    text: str,
    cells: Sequence[Cell],
    metrics: Sequence[str] | None,
    column: Callable[[list[Cell], str], list[Entry]],
    notes: Iterable[str] = (),
) -> Table:
    """A table whose `column` gives the entries for one dataset's cells and one metric."""
    rows = {cell.label: [Entry(cell.label)] for cell in cells}
    columns = [("", "Method")]
    for dataset, members in by_dataset(cells).items():
        for metric in metrics or TASKS[cells[0].task].default_metrics:
            columns.append((dataset, heading(metric)))
            entries = dict(
                zip((cell.label for cell in members), column(members, metric), strict=True)
            )
            for label, row in rows.items():
                row.append(entries.get(label, Entry(STATUS_TEXT["not-run"])))
    return Table(text, columns, list(rows.values()), list(notes))


def caption(cells: Sequence[Cell]) -> str:
    """The protocol that the cells of one setting share, and where one departs from it."""
    ran = [cell for cell in cells if cell.status == "ok"] or cells
    tuned = any(record.run.role == "tuned" for cell in cells for record in cell.records)
    notes = {cell.dataset: cell.dataset_note for cell in cells if cell.dataset_note}
    return " ".join(
        [
            f"{cells[0].task.upper()}: {cells[0].protocol.describe()}.",
            f"Mean ± standard deviation in % over {_seed_counts(ran)}.",
            *["Parameters are chosen for each seed on its validation nodes."] * tuned,
            *(f"In {dataset}, {note}." for dataset, note in notes.items()),
        ]
    )


def _seed_counts(cells: Sequence[Cell]) -> str:
    """The commonest number of seeds, and the rows or cells that have another."""
    usual = Counter(len(cell.seeds) for cell in cells).most_common(1)[0][0]
    others: dict[tuple[int, str], list[str]] = defaultdict(list)
    for label in dict.fromkeys(cell.label for cell in cells):
        counts = {cell.dataset: len(cell.seeds) for cell in cells if cell.label == label}
        for count in sorted(set(counts.values()) - {usual}):
            datasets = [dataset for dataset in counts if counts[dataset] == count]
            where = f" on {', '.join(datasets)}" * (len(datasets) < len(counts))
            others[count, where].append(label)
    exceptions = "; ".join(f"{n} for {', '.join(rows)}{at}" for (n, at), rows in others.items())
    return f"{usual} seed{'s' * (usual > 1)}" + f" ({exceptions})" * bool(exceptions)


def heading(metric: str) -> str:
    return HEADINGS.get(metric, metric.replace("_", " ").capitalize())


def score_text(cell: Cell, metric: str) -> str:
    if values := cell.values(metric):
        return f"{100 * np.mean(values):.1f} ± {100 * np.std(values):.1f}"
    if 0 < len(cell.failures) < len(cell.seeds):
        return f"{STATUS_TEXT[cell.status]} {len(cell.failures)}/{len(cell.seeds)}"
    return STATUS_TEXT.get(cell.status, "n/a")


def _difference_text(test: Comparison | None) -> str:
    if test is None:
        return "n/a"
    text = f"{100 * test.difference:+.1f}"
    if test.interval is None or test.p_value is None:
        return text
    p_value = "p<0.001" if test.p_value < 0.001 else f"p={test.p_value:.3f}"
    return f"{text} [{100 * test.interval[0]:+.1f}, {100 * test.interval[1]:+.1f}] {p_value}"
