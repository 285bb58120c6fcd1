"""A board's results, `NAME.json`: one line a cell, so that a diff shows the cells that changed."""

import json
from typing import Any, Literal, Self

import numpy as np
from pydantic import ValidationError, field_validator, model_validator

from pubench.core.errors import UsageError
from pubench.leaderboard.definition import Board, Section, first_fault, read_text
from pubench.results.cell import Cell
from pubench.results.record import Provenance, Record, Run
from pubench.tasks import TASKS

FORMAT = 1
DIGITS = 6
Key = tuple[str, str, str, str]


class Metric(Section):
    mean: float
    values: list[float]
    """One for each of the cell's seeds."""

    @classmethod
    def of(cls, values: list[float]) -> Self:
        rounded = [round(value, DIGITS) for value in values]
        return cls(mean=round(float(np.mean(rounded)), DIGITS), values=rounded)

    @property
    def is_consistent(self) -> bool:
        return abs(self.mean - float(np.mean(self.values))) <= 10**-DIGITS


class Environment(Section):
    device: str
    hardware: str
    versions: dict[str, str]


class StoredCell(Section):
    label: str
    dataset: str
    task: str
    setting: dict[str, Any]
    status: Literal["ok", "oom", "no-data"]
    seeds: list[int]
    metrics: dict[str, Metric]
    seconds: float | None = None
    """The mean time of a run: processor time on a CPU, and wall time on a GPU."""
    method: str
    params: dict[str, Any]
    tuned: bool = False
    warnings: dict[str, list[int]]
    """Each with the seeds that gave it."""
    dataset_note: str = ""
    data: str = ""
    """A hash of the dataset's content."""
    environments: list[Environment]

    @field_validator("task")
    @classmethod
    def _known_task(cls, task: str) -> str:
        if task not in TASKS:
            raise ValueError(f"{task!r} is not a task")
        return task

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        TASKS[self.task].configure(f"the {self.task} task", self.setting)
        if not self.seeds or any(len(m.values) != len(self.seeds) for m in self.metrics.values()):
            raise ValueError(f"{self.label} on {self.dataset} must have one value for each seed")
        if self.status == "ok" and not (self.metrics and self.environments):
            raise ValueError(f"{self.label} on {self.dataset} lacks its metrics or environments")
        return self

    @classmethod
    def of(cls, cell: Cell) -> Self:
        made = [
            Environment(
                device=r.run.device_type,
                hardware=r.provenance.hardware,
                versions=r.provenance.versions,
            )
            for r in cell.records
        ]
        warnings = dict.fromkeys(w for record in cell.records for w in record.warnings)
        shared = ("label", "dataset", "task", "setting", "status", "seeds", "method", "params")
        return cls(
            **{name: getattr(cell, name) for name in (*shared, "dataset_note")},
            metrics={m: Metric.of(v) for m in TASKS[cell.task].metrics if (v := cell.values(m))},
            seconds=None if cell.cost is None else float(f"{cell.cost:.3g}"),
            tuned=any(record.run.role == "tuned" for record in cell.records),
            warnings={w: [r.run.seed for r in cell.records if w in r.warnings] for w in warnings},
            data=cell.records[0].run.data if cell.records else "",
            environments=[each for at, each in enumerate(made) if each not in made[:at]],
        )

    def to_cell(self) -> Cell:
        """The cell as the tables take it."""
        shared = self.model_dump(include={"task", "method", "params", "dataset", "setting"})
        role = "tuned" if self.tuned else "plain"
        device = self.environments[0].device if self.environments else ""
        times: dict[str, Any] = {"seconds": self.seconds or 0.0, "cpu_seconds": self.seconds or 0.0}
        records = [
            Record(
                run=Run(
                    **shared, seed=seed, role=role, data=self.data, code="", device_type=device
                ),
                status=self.status,
                metrics={name: metric.values[at] for name, metric in self.metrics.items()},
                warnings=[warning for warning, seeds in self.warnings.items() if seed in seeds],
                provenance=Provenance.model_construct(**times),
            )
            for at, seed in enumerate(self.seeds)
            if self.status != "no-data"
        ]
        return Cell(
            **shared,
            **self.model_dump(include={"label", "seeds", "dataset_note"}),
            records=records,
            missing_data="its data was absent" * (self.status == "no-data"),
        )


class Results(Section):
    format: int = FORMAT
    command: str = ""
    cells: list[StoredCell]

    def to_json(self) -> str:
        head = json.dumps(self.model_dump(exclude={"cells"}), ensure_ascii=False)[:-1]
        lines = (json.dumps(cell.model_dump(), ensure_ascii=False) for cell in self.cells)
        return head + ', "cells": [\n' + ",\n".join(lines) + "\n]}\n"


def key_of(cell: Cell | StoredCell) -> Key:
    """A cell's place on a board. It leaves out default settings, so a task can gain one."""
    setting = TASKS[cell.task](**cell.setting).changed_params
    return cell.task, json.dumps(setting, sort_keys=True), cell.label, cell.dataset


def read_results(board: Board) -> Results:
    """The stored results, which are empty before the first update."""
    path = board.file("json")
    if not path.exists():
        return Results(cells=[])
    text = read_text(path)
    try:
        content = json.loads(text)
        if content["format"] <= FORMAT:
            results = Results.model_validate(content)
            if len(set(map(key_of, results.cells))) == len(results.cells):
                return results
            reason = "it holds a cell twice"
        else:
            reason = f"it has format {content['format']}, and this pubench reads up to {FORMAT}"
    except ValidationError as error:
        reason = first_fault(error)
    except ValueError as error:
        reason = str(error)
    except (LookupError, TypeError):
        reason = "it has no format number"
    raise UsageError(f"Cannot read the board's results in {path}: {reason}.")
