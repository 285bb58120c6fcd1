"""What the HTML report shows. All of it is worked out here, and `report.js` picks and draws."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pubench.reporting import formats
from pubench.reporting.chart import row_styles
from pubench.reporting.frame import Frame, machine, reading_order, shared_setting
from pubench.reporting.pages import render_page
from pubench.reporting.published import Published
from pubench.reporting.standings import NOTES, Standings, environment, ranked_table, time_table
from pubench.reporting.table import STATUS_TEXT, Format, Table, csv_lines, one_line
from pubench.results.cell import Cell

Json = dict[str, Any]
Reproduction = tuple[str, Sequence[Cell], Published]


def render_report(cells: Sequence[Cell], reproductions: Iterable[Reproduction] = ()) -> str:
    frame = arrange(cells)
    names = {_first_run(cell): cell.label for cell in frame.cells}
    papers = []
    for name, matched, published in reproductions:
        renamed = [replace(c, label=names.get(_first_run(c), c.label)) for c in matched]
        papers += formats.score_tables(renamed, Format(), published, title=f"{name}.")
    records = [record for cell in cells for record in cell.records]
    data = {
        "tasks": [_task(task) for task in frame.tasks],
        "styles": row_styles(sorted({(cell.label, cell.method) for cell in frame.cells})),
        "papers": [_exported(table) for table in papers],
    }
    return render_page(
        "pubench.reporting",
        "report.html",
        title="pubench report",
        data=data,
        frame=frame,
        runs=len(records),
        notes=NOTES,
        failed=[cell for cell in cells if cell.failures],
        status_text=formats.status_text,
        machines=Counter(map(environment, records)),
    )


def arrange(cells: Sequence[Cell]) -> Frame:
    """Give each cell its place. A folder holds whatever was run, under names that may clash."""
    placed = []
    for task in Frame(cells).tasks:
        settings = [setting.cells[0].protocol.params for setting in task.settings]
        for cell in task.cells:
            label = f"{cell.label} (tuned)" if cell.records[0].run.role == "tuned" else cell.label
            placed += [
                replace(cell, label=one_line(label), setting=s)
                for s in _settings_of(cell, settings)
            ]
    columns = Frame(placed).split(lambda cell: (cell.task, shared_setting(cell), cell.dataset))
    distinct = Frame(cell for column in columns for cell in _with_distinct_data(column.cells))
    # After a method's defaults change, its old runs have the name of its new ones.
    rivals = distinct.split(
        lambda cell: (cell.task, shared_setting(cell), cell.dataset, cell.label)
    )
    newest = [max(each.cells, key=_finished) for each in rivals]
    return Frame(sorted(newest, key=reading_order))


def _settings_of(cell: Cell, settings: Sequence[Json]) -> list[Json]:
    """A method that ignores part of a setting ran once, and belongs under each value of it."""
    own, fields = cell.protocol.params, type(cell.protocol).model_fields
    ignored = [k for k, value in own.items() if value is None and fields[k].default is not None]
    if not ignored:
        return [own]
    compared = own.keys() - {*ignored, *cell.protocol.per_dataset}
    found = [
        own | {name: other[name] for name in ignored}
        for other in settings
        if all(other[k] == own[k] for k in compared) and all(other[k] is not None for k in ignored)
    ]
    return found or [own | {name: fields[name].default for name in ignored}]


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
    defaults, scored = task.cells[0].protocol.default_metrics, {s.metric for s in task.scores}
    shown = [name for name in dict.fromkeys([*defaults, *task.metrics]) if name in scored]
    metrics = {}
    for name in shown or defaults:
        standings = Standings(task, name)
        metrics[name] = {
            "title": standings.metric.title,
            "percent": standings.metric.percent,
            "headline": standings.headline(),
            "tables": [_exported(table) for table in standings.tables()],
        }
    settings = [_setting(setting, list(metrics)) for setting in task.settings]
    return {"name": task.cells[0].task.upper(), "metrics": metrics, "settings": settings}


def _setting(setting: Frame, metrics: Sequence[str]) -> Json:
    def titled(table: Table, *more: str) -> Json:
        caption = " ".join([f"{table.caption}.", f"{setting.title}.", *more])
        return _exported(replace(table, caption=caption))

    sampling = formats.sampling(setting), *formats.dataset_notes(setting)
    header, *lines = csv_lines(map(formats.flatten, formats.summaries(setting.cells)))
    place = {id(cell): at for at, cell in enumerate(setting.cells)}
    return {
        "title": setting.title,
        "params": setting.cells[0].protocol.params,
        "datasets": setting.datasets,
        "tables": {name: titled(ranked_table(setting, name), *sampling) for name in metrics},
        "times": titled(time_table(setting)),
        "csv": header,
        "cells": [
            _cell(cell) | {"csv": line} for cell, line in zip(setting.cells, lines, strict=True)
        ],
        "scores": [
            (place[id(cell)], seed, metric, round(value, 6))
            for cell, seed, metric, value in setting.scores
        ],
    }


def _cell(cell: Cell) -> Json:
    run, chosen = cell.records[0].run, [r.chosen for r in cell.records]
    versions = dict.fromkeys(map(environment, cell.records))
    facts = {
        "Parameters": ", ".join(f"{name}={value}" for name, value in cell.params.items()),
        "Chosen by tuning": [
            f"seed {s}: {c}" for s, c in zip(cell.seeds, chosen, strict=False) if c
        ],
        "Warnings": cell.warnings(),
        "Errors": [f"seed {r.run.seed}, {STATUS_TEXT[r.status]}: {r.error}" for r in cell.failures],
        "Machine": list(versions),
        "Finished": _finished(cell),
        "Hashes": f"data {run.data[:12]}, code {run.code[:12]}",
    }
    return {
        "label": cell.label,
        "dataset": cell.dataset,
        "seconds": cell.cost,
        "machine": machine(cell),
        "command": getattr(cell, "command", str)(),
        "facts": {name: fact for name, fact in facts.items() if fact},
    }


def _exported(table: Table) -> Json:
    """A table with its lines of LaTeX and CSV, so that the page can save the rows that it shows."""
    keys = [" ".join(filter(None, column)) for column in table.columns]
    texts = [dict(zip(keys, (entry.text for entry in row), strict=True)) for row in table.rows]
    header, *lines = csv_lines(row | {"Table": table.caption} for row in texts)
    return {
        "caption": table.caption,
        "headings": table.headings,
        "rows": [[(entry.text, entry.mark) for entry in row] for row in table.rows],
        "notes": " ".join(table.footnotes("latex")),
        "latex": table.latex_parts(),
        "csv": ([header], lines, []),
    }


def _first_run(cell: Cell) -> str:
    return cell.records[0].run.key


def _finished(cell: Cell) -> str:
    return max(record.provenance.finished for record in cell.records)
