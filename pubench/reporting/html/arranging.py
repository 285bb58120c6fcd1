"""Giving each cell of a results folder its own place in a table.

A store holds whatever was run, under names that one command's table would have kept apart.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pubench.reporting.layout import by_setting, reading_order
from pubench.results.cell import Cell
from pubench.tasks import TASKS


def arrange(cells: Sequence[Cell]) -> list[list[Cell]]:
    """The cells of each table."""
    named = [replace(c, label=f"{c.label} (tuned)") if _is_tuned(c) else c for c in cells]
    ordered = sorted(_under_each_prior(named), key=reading_order)
    return [_newest(_distinct_columns(group)) for group in by_setting(ordered)]


def _under_each_prior(cells: Sequence[Cell]) -> list[Cell]:
    """A method that ignores the prior ran once, and belongs in the table of each prior."""
    priors = defaultdict(set)
    for cell in cells:
        if prior := cell.setting.get("prior"):
            priors[repr(cell.setting | {"prior": None})].add(prior)
    placed = []
    for cell in cells:
        if cell.setting.get("prior", "") is None:
            tables = priors[repr(cell.setting)] or {"unknown"}
            placed += [replace(cell, setting=cell.setting | {"prior": prior}) for prior in tables]
        else:
            placed.append(cell)
    return placed


def _distinct_columns(cells: list[Cell]) -> list[Cell]:
    """Results on other split sizes, or on other data of the same name, are not comparable."""

    def variant(cell: Cell) -> dict[str, Any]:
        own = {name: cell.setting.get(name) for name in TASKS[cell.task].per_dataset}
        return own | {"data": cell.records[0].run.data[:8]}

    seen = defaultdict(set)
    for cell in cells:
        for name, value in variant(cell).items():
            seen[cell.dataset, name].add(repr(value))

    def column(cell: Cell) -> str:
        differing = [
            f"{name} {value or 'default'}"
            for name, value in variant(cell).items()
            if len(seen[cell.dataset, name]) > 1
        ]
        return cell.dataset + f" ({', '.join(differing)})" * bool(differing)

    return [replace(cell, dataset=column(cell)) for cell in cells]


def _newest(cells: list[Cell]) -> list[Cell]:
    """After a method's defaults change, its old runs have the name of its new ones."""
    places: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in cells:
        places[cell.label, cell.dataset].append(cell)
    return [
        max(rivals, key=lambda cell: max(record.provenance.finished for record in cell.records))
        for rivals in places.values()
    ]


def _is_tuned(cell: Cell) -> bool:
    return cell.records[0].run.role == "tuned"
