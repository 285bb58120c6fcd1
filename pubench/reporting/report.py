"""What the HTML report shows. All of it is worked out here, and `report.js` picks and draws."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pubench.reporting import formats
from pubench.reporting.chart import row_styles
from pubench.reporting.escaping import one_line
from pubench.reporting.frame import (
    Frame,
    environment,
    machine,
    reading_order,
    setting_names,
    shared_setting,
)
from pubench.reporting.pages import render_page
from pubench.reporting.published import Published
from pubench.reporting.standings import NOTES, Standings, ranked_table, time_table
from pubench.reporting.table import Entry, Format, Table, csv_lines
from pubench.results.cell import Cell

Json = dict[str, Any]
Reproduction = tuple[str, Sequence[Cell], Published]


def render_report(cells: Sequence[Cell], reproductions: Iterable[Reproduction] = ()) -> str:
    frame, papers = arrange(cells), []
    names = {cell.records[0].run.key: _row_name(cell) for cell in cells}
    for name, matched, published in reproductions:
        renamed = [replace(c, label=names[c.records[0].run.key]) for c in matched]
        papers += formats.score_tables(renamed, Format(), published, title=f"{name}.")
    data = {
        "tasks": [_task(task) for task in frame.tasks],
        "styles": row_styles(sorted({(cell.label, cell.method) for cell in frame.cells})),
        "papers": [_exported(table) for table in papers],
    }
    machines = Counter(environment(record) for cell in cells for record in cell.records)
    context = {"data": data, "frame": frame, "notes": NOTES, "machines": machines}
    return render_page("pubench.reporting", "report.html", title="pubench report", **context)


def arrange(cells: Sequence[Cell]) -> Frame:
    """Give each cell its place. A folder holds whatever was run, under names that may clash."""
    placed = []
    for task in Frame(cells).tasks:
        settings = [setting.cells[0].protocol.params for setting in task.settings]
        for cell in task.cells:
            label = _row_name(cell)
            placed += [replace(cell, label=label, setting=s) for s in _settings_of(cell, settings)]
    newest: list[Cell] = []
    for column in Frame(placed).split(lambda cell: (cell.task, shared_setting(cell), cell.dataset)):
        # After a method's defaults change, its old runs have the name of its new ones.
        in_order = sorted(_with_distinct_data(column.cells), key=_finished)
        newest += {cell.key: cell for cell in in_order}.values()
    return Frame(sorted(newest, key=reading_order))


def _row_name(cell: Cell) -> str:
    return one_line(f"{cell.label} (tuned)" if cell.tuned else cell.label)


def _settings_of(cell: Cell, settings: Sequence[Json]) -> list[Json]:
    """A method that ignores part of a setting ran once, and belongs under each value of it."""
    own, task = cell.protocol.params, type(cell.protocol)
    defaults = {name: field.default for name, field in task.model_fields.items()}
    empty = [name for name in defaults if own.get(name) is None and defaults[name] is not None]
    # A value may also be empty because another stands in for it. Then it cannot be filled in.
    ignored = [
        k for k in empty if type(replace(cell, setting=own | {k: defaults[k]}).protocol) is task
    ]
    if not ignored:
        return [own]
    compared = own.keys() - {*ignored, *cell.protocol.per_dataset}
    found = [
        own | {name: other[name] for name in ignored}
        for other in settings
        if all(other.get(k) == own[k] for k in compared)
        and all(other.get(k) is not None for k in ignored)
    ]
    return found or [own | {name: defaults[name] for name in ignored}]


def _with_distinct_data(cells: Sequence[Cell]) -> list[Cell]:
    """Results on other split sizes, or on other data of the same name, get their own column."""
    variants = [
        {name: cell.setting.get(name) for name in cell.protocol.per_dataset}
        | {"data": cell.records[0].run.data[:8]}
        for cell in cells
    ]
    differing = [name for name in variants[0] if len({repr(v[name]) for v in variants}) > 1]
    texts = (", ".join(f"{name} {v[name] or 'default'}" for name in differing) for v in variants)
    return [
        replace(cell, dataset=one_line(f"{cell.dataset} ({text})" if text else cell.dataset))
        for cell, text in zip(cells, texts, strict=True)
    ]


def _task(task: Frame) -> Json:
    scored = {score.metric for score in task.scores} or task.default_metrics
    order = dict.fromkeys([*task.default_metrics, *task.metrics])
    metrics = {name: _overview(task, name) for name in order if name in scored}
    names = zip(task.settings, setting_names(task.settings), strict=True)
    settings = [_setting(setting, metrics) | {"name": name} for setting, name in names]
    return {"name": task.cells[0].task.upper(), "metrics": metrics, "settings": settings}


def _overview(task: Frame, name: str) -> Json:
    standings, metric = Standings(task, name), task.metrics[name]
    summary = {"headline": standings.headline(), "tables": list(map(_exported, standings.tables()))}
    return {"title": metric.title, "percent": metric.percent, **summary}


def _setting(setting: Frame, metrics: Iterable[str]) -> Json:
    title = f"{setting.title}."
    about = " ".join([title, formats.sampling(setting), *formats.dataset_notes(setting)])
    place = {id(cell): at for at, cell in enumerate(setting.cells)}
    return {
        "title": setting.title,
        "params": setting.cells[0].protocol.params,
        "datasets": setting.datasets,
        "tables": {name: _exported(ranked_table(setting, name), about) for name in metrics},
        "times": _exported(time_table(setting), title),
        "csv": csv_lines(map(formats.flatten, formats.summaries(setting.cells))),
        "cells": list(map(_cell, setting.cells)),
        "scores": [(place[id(cell)], *score) for cell, *score in setting.scores],
    }


def _cell(cell: Cell) -> Json:
    run = cell.records[0].run
    facts = {
        "Parameters": [", ".join(f"{name}={value}" for name, value in cell.params.items())],
        "Chosen by tuning": [f"seed {r.run.seed}: {r.chosen}" for r in cell.records if r.chosen],
        "Warnings": cell.warnings(),
        "Errors": [f"seed {record.run.seed}: {record.error}" for record in cell.failures],
        "Machine": sorted(set(map(environment, cell.records))),
        "Finished (UTC)": [_finished(cell)[:16].replace("T", " ")],
        "Hashes": [f"data {run.data[:12]}, code {run.code[:12]}"],
    }
    command = replace(cell, dataset=run.dataset).command()  # its column may have a longer name
    names = {"label": cell.label, "dataset": cell.dataset, "machine": machine(cell)}
    return {**names, "seconds": cell.cost, "command": command, "facts": facts}


def _exported(table: Table, about: str = "") -> Json:
    """A table with its lines of LaTeX and CSV, so that the page can save the rows that it shows."""
    table = replace(table, caption=f"{table.caption}. {about}") if about else table
    keys = [" ".join(filter(None, column)) for column in table.columns]
    notes = " ".join(table.footnotes("latex"))
    values = (dict(zip(keys, map(_csv_entry, row), strict=True)) for row in table.rows)
    header, *lines = csv_lines(row | {"Table": table.caption, "Notes": notes} for row in values)
    return {
        "caption": table.caption,
        "headings": table.headings,
        "rows": [[(entry.text, entry.mark) for entry in row] for row in table.rows],
        "notes": notes,
        "latex": table.latex_parts(),
        "csv": ([header], lines, []),
    }


def _csv_entry(entry: Entry) -> str | float:
    """As text, a signed number would get the apostrophe that guards against formulas."""
    return float(entry.text) if re.fullmatch(r"[+-]\d+\.\d+", entry.text) else entry.text


def _finished(cell: Cell) -> str:
    return max(record.provenance.finished for record in cell.records)
