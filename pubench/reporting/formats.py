"""Cells in each format: as tables with methods down and datasets across, or as data."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np

from pubench.core.task import Metric
from pubench.reporting.frame import Frame, setting_names
from pubench.reporting.published import Published, stacked
from pubench.reporting.statistics import ENOUGH_SEEDS, compare, judge
from pubench.reporting.table import STATUS_TEXT, Entry, Format, Mark, Table, to_csv
from pubench.results.cell import Cell

Entries = Callable[[Frame, str, str], dict[str, Entry]]
"""From a setting, a dataset and a metric to each row's entry."""
DATA_FORMATS = ("json", "csv")
NOT_RUN = Entry(STATUS_TEXT["not-run"])


def render(cells: Sequence[Cell], options: Format) -> str:
    """`table`, `markdown` and `latex` are for reading; `json` and `csv` hold values in 0 to 1."""
    if options.format in DATA_FORMATS:
        return as_data(summaries(cells, options.baseline), options)
    return options.render(score_tables(cells, options))


def as_data(rows: Sequence[Mapping[str, Any]], options: Format) -> str:
    """Summaries as JSON or CSV."""
    if options.format == "json":
        return json.dumps(rows, indent=1)
    return to_csv(flatten(row, options.metrics) for row in rows)


def summaries(
    cells: Sequence[Cell], baseline: str | None = None, published: Published | None = None
) -> list[dict[str, Any]]:
    """Each cell as data, with its comparison to the baseline and to the paper."""
    found = {id(cell): cell.summary() for cell in cells}
    for setting in Frame(cells).settings if baseline else ():
        for dataset, metric in product(setting.datasets, setting.metrics):
            for label, test in compare(setting.column(dataset, metric), str(baseline)).items():
                found[id(setting.on(dataset)[label])]["metrics"][metric] |= asdict(test)
    for cell in cells:
        if published and (theirs := published.of(cell)):
            both = ((m, v, theirs["metrics"].get(m)) for m, v in found[id(cell)]["metrics"].items())
            difference = {name: ours["mean"] - other["mean"] for name, ours, other in both if other}
            found[id(cell)] |= {"published": theirs, "difference": difference}
    return list(found.values())


def flatten(summary: Mapping[str, Any], metrics: Sequence[str] | None = None) -> dict[str, Any]:
    """A summary as one row, with columns such as `f1`, `f1_std` and `published_f1`."""
    nested = ("metrics", "counts", "published", "difference")
    row = {k: v for k, v in summary.items() if k not in nested} | summary.get("counts", {})
    for metric, figures in summary.get("metrics", {}).items():
        if not metrics or metric in metrics:
            row |= {metric if k == "mean" else f"{metric}_{k}": v for k, v in figures.items()}
    for part in ("published", "difference"):
        if part in summary:
            row |= {f"{part}_{k}": v for k, v in flatten(summary[part], metrics).items()}
    return row


def score_tables(
    cells: Sequence[Cell],
    options: Format,
    published: Published | None = None,
    title: str = "",
    notes: Sequence[str] = (),
) -> list[Table]:
    """For each setting: its scores, the differences from a baseline, and what tuning chose."""
    frame, tables = Frame(cells), []
    for group in frame.tasks if options.side_by_side else frame.settings:
        metrics = options.metrics or group.default_metrics
        # A bare tabular has no caption, so its head must say if the setting is not the usual one.
        grid = partial(grid_table, group, metrics, named=options.side_by_side or options.tabular)
        scores = grid(score_entries)
        remarks = [*notes, *score_notes(group, metrics), *warnings(group)]
        if published and any(map(published.of, group.cells)):
            scores = _beside_published(scores, grid, published)
            remarks += [f"Published: {published.source}."] if published.source else []
        text = " ".join(
            filter(None, [title, _titles(group), sampling(group), *dataset_notes(group)])
        )
        tables.append(replace(scores, caption=text, notes=remarks))
        if options.baseline:
            text = (
                f"{_titles(group)} Paired differences from {options.baseline}, with 95% intervals "
                "and p-values (t-test over the shared splits, Holm's correction in each column)."
            )
            tables.append(replace(grid(partial(_from_baseline, options.baseline)), caption=text))
        tables += [table for setting in group.settings if (table := choice_table(setting)).rows]
    return tables


def grid_table(
    frame: Frame, metrics: Sequence[str], entries: Entries, named: bool = False
) -> Table:
    """A column for each setting, dataset and metric. `named` puts the settings in the head."""
    columns, filled = [("", "", "Method")], []
    names = setting_names(frame.settings, in_full=True)
    for setting, name in zip(frame.settings, names, strict=True):
        for dataset, metric in product(setting.datasets, metrics):
            columns.append((name if named else "", dataset, frame.metrics[metric].title))
            filled.append(entries(setting, dataset, metric))
    rows = [[Entry(row), *(each.get(row, NOT_RUN) for each in filled)] for row in frame.labels]
    return Table("", columns, rows)


def score_entries(setting: Frame, dataset: str, metric: str) -> dict[str, Entry]:
    """The mean and deviation of each row, marked for what the data show."""
    column, marks = setting.column(dataset, metric), dict[str, Mark]()
    if verdict := judge(column, setting.metrics[metric]):
        marks |= dict.fromkeys(verdict.close, "close")
        marks |= dict.fromkeys(verdict.best, "lead" if verdict.significant else "best")
    entries = {label: Entry(status_text(cell)) for label, cell in setting.on(dataset).items()}
    for label, by_seed in column.items():
        values = list(by_seed.values())
        spread = float(np.std(values)) if len(values) > 1 else None
        entries[label] = Entry(
            mean_text(fmean(values), spread, setting.metrics[metric]), marks.get(label, "")
        )
    return entries


def choice_table(setting: Frame) -> Table:
    """What tuning chose. It has no rows if nothing was tuned."""
    texts: dict[str, dict[str, str]] = defaultdict(dict)
    for cell in setting.cells:
        chosen = (
            ",".join(f"{k}={v}" for k, v in r.chosen.items()) for r in cell.records if r.chosen
        )
        for choice, count in Counter(chosen).most_common(1):
            texts[cell.label][cell.dataset] = f"{choice} ({count}/{len(cell.seeds)})"
    rows = [[label, *(row.get(d, "") for d in setting.datasets)] for label, row in texts.items()]
    text = "The parameters that tuning chose most often, and for how many of the seeds."
    return Table.of(text, ["Method", *setting.datasets], rows)


def sampling(frame: Frame) -> str:
    """What the entries are, and how many seeds each has."""
    ran = Frame([cell for cell in frame.cells if cell.status == "ok"] or frame.cells)
    usual = Counter(len(cell.seeds) for cell in ran.cells).most_common(1)[0][0]
    others: dict[tuple[int, str], list[str]] = defaultdict(list)
    for row in ran.split(lambda cell: cell.label):
        for part in row.split(lambda cell: len(cell.seeds)):
            if (count := len(part.cells[0].seeds)) != usual:
                where = f" on {', '.join(part.datasets)}" if part.datasets != row.datasets else ""
                others[count, where] += row.labels
    exceptions = "; ".join(f"{n} for {', '.join(rows)}{at}" for (n, at), rows in others.items())
    unit = " in %" if all(metric.percent for metric in frame.metrics.values()) else ", shares in %,"
    text = f"Mean ± standard deviation{unit} over {usual} seeds"
    text = f"Scores{unit} from 1 seed" if usual == 1 else text
    text += f" ({exceptions})." if exceptions else "."
    if any(cell.tuned for cell in frame.cells):
        text += " Parameters are chosen for each seed on its validation nodes."
    return text


def score_notes(frame: Frame, metrics: Sequence[str]) -> list[str]:
    """What a reader needs to judge the marks."""
    lower = [frame.metrics[name].title for name in metrics if frame.metrics[name].lower_is_better]
    notes = [f"Lower is better for {', '.join(lower)}."] if lower else []
    unsure = {
        dataset: None
        for setting in frame.settings
        for dataset, name in product(setting.datasets, metrics)
        if (verdict := judge(setting.column(dataset, name), frame.metrics[name]))
        if verdict.too_few_seeds
    }
    if unsure:
        notes.append(
            f"Too few seeds (under {ENOUGH_SEEDS}) to tell whether a best mean without † is "
            f"ahead, on {', '.join(unsure)}."
        )
    return notes


def dataset_notes(frame: Frame) -> list[str]:
    return list({f"In {c.dataset}, {c.dataset_note}.": 0 for c in frame.cells if c.dataset_note})


def warnings(frame: Frame) -> list[str]:
    names = setting_names(frame.settings)
    return [
        f"{cell.label} on {cell.dataset}{f' ({name})' if len(names) > 1 else ''} {warning}."
        for setting, name in zip(frame.settings, names, strict=True)
        for cell in setting.cells
        for warning in cell.warnings()
    ]


def status_text(cell: Cell) -> str:
    """What stands in for a value that the cell lacks."""
    if 0 < len(cell.failures) < len(cell.seeds):
        return f"{STATUS_TEXT[cell.status]} {len(cell.failures)}/{len(cell.seeds)}"
    return STATUS_TEXT.get(cell.status, "n/a")


def number_text(value: float, metric: Metric, sign: str = "") -> str:
    return f"{100 * value:{sign}z.1f}" if metric.percent else f"{value:{sign}z.4g}"


def mean_text(mean: float, spread: float | None, metric: Metric) -> str:
    return " ± ".join(number_text(value, metric) for value in (mean, spread) if value is not None)


def _titles(frame: Frame) -> str:
    first, *others = frame.settings
    return (
        f"{first.title}. The headings say how other settings differ."
        if others
        else f"{first.title}."
    )


def _from_baseline(baseline: str, setting: Frame, dataset: str, metric: str) -> dict[str, Entry]:
    entries = dict.fromkeys(setting.on(dataset), Entry("n/a")) | {baseline: Entry("baseline")}
    signed = partial(number_text, metric=setting.metrics[metric], sign="+")
    for label, test in compare(setting.column(dataset, metric), baseline).items():
        text = signed(test.difference)
        if test.interval and test.p_value is not None:
            p_value = "p<0.001" if test.p_value < 0.001 else f"p={test.p_value:.3f}"
            text += f" [{', '.join(map(signed, test.interval))}] {p_value}"
        entries[label] = Entry(text)
    return entries


def _beside_published(ours: Table, grid: Callable[[Entries], Table], published: Published) -> Table:
    """The scores, with the paper's values and the difference under each row."""

    def entries(subtract: bool, setting: Frame, dataset: str, name: str) -> dict[str, Entry]:
        texts, metric = dict.fromkeys(setting.labels, ""), setting.metrics[name]
        for label, cell in setting.on(dataset).items():
            theirs = published.of(cell) or {"status": "ok", "metrics": {}}
            value, measured = theirs["metrics"].get(name), setting.column(dataset, name).get(label)
            if not subtract:
                absent = STATUS_TEXT.get(theirs["status"], "")
                texts[label] = mean_text(value["mean"], value["std"], metric) if value else absent
            elif value and measured:
                texts[label] = number_text(fmean(measured.values()) - value["mean"], metric, "+")
        return {label: Entry(text) for label, text in texts.items()}

    below = (grid(partial(entries, subtract)).rows for subtract in (False, True))
    rows = []
    for lines in zip(ours.rows, *below, strict=True):
        rows += stacked(lines[0][0].text, *(line[1:] for line in lines))
    return Table("", [ours.columns[0], ("", "", "Source"), *ours.columns[1:]], rows)
