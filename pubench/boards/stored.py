"""A board's results, `NAME.json`: one line a cell, so that a diff shows the cells that changed."""

import json
from statistics import fmean
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, ValidationError, model_validator

from pubench.boards.definition import Board, Section, first_fault, read_text
from pubench.core.errors import UsageError, unknown
from pubench.core.registry import Registry
from pubench.reporting.board import board_page
from pubench.reporting.published import Published
from pubench.results.cell import Cell, protocol_of
from pubench.results.record import Provenance, Record, Run

FORMAT = 2
DIGITS = 6
SHARED = ("task", "method", "params", "dataset", "setting")  # by a cell and each of its runs
CELL_ONLY = ("label", "tuned", "seeds", "dataset_note")


class Values(Section):
    mean: float
    values: list[float]
    """One for each of the cell's seeds."""
    rounding: list[NonNegativeFloat] = Field(default_factory=list)
    """How far rounding alone moved each of the first seeds."""

    @classmethod
    def of(cls, values: list[float], rounding: list[float]) -> Self:
        values, rounding = ([round(each, DIGITS) for each in row] for row in (values, rounding))
        return cls(mean=round(fmean(values), DIGITS), values=values, rounding=rounding)

    @property
    def is_consistent(self) -> bool:
        return abs(self.mean - fmean(self.values)) <= 10**-DIGITS


class Environment(Section):
    device: str
    hardware: str
    versions: dict[str, str]


class Line(Section):
    """A cell as the file holds it."""

    label: str
    dataset: str
    task: str
    setting: dict[str, Any]
    status: Literal["ok", "oom", "no-data"]
    seeds: list[int]
    metrics: dict[str, Values]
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

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        if not self.seeds or any(len(m.values) != len(self.seeds) for m in self.metrics.values()):
            raise ValueError(f"{self.label} on {self.dataset} must have one value for each seed")
        if (self.status == "ok" and not self.metrics) or (
            self.status != "no-data" and not self.environments
        ):
            raise ValueError(f"{self.label} on {self.dataset} lacks its metrics or environments")
        return self

    @classmethod
    def of(cls, cell: Cell) -> Self:
        made = [
            Environment(
                device=r.run.device_type,
                **r.provenance.model_dump(include={"hardware", "versions"}),
            )
            for r in cell.records
        ]
        measured = {name: values for name in cell.metrics if (values := cell.values(name))}
        return cls(
            **{name: getattr(cell, name) for name in (*SHARED, *CELL_ONLY, "status")},
            metrics={m: Values.of(v, cell.rounding.get(m, [])) for m, v in measured.items()},
            seconds=None if cell.cost is None else float(f"{cell.cost:.3g}"),
            warnings=cell.warned_seeds(),
            data=cell.records[0].run.data if cell.records else "",
            environments=[each for at, each in enumerate(made) if each not in made[:at]],
        )

    def to_cell(self, registry: Registry) -> Cell:
        shared = self.model_dump(include=set(SHARED))
        shared["setting"] = protocol_of(registry, self.task, self.setting).params

        def record(at: int, seed: int) -> Record:
            made = self.environments[min(at, len(self.environments) - 1)]
            seconds = self.seconds or 0
            role = "tuned" if self.tuned else "plain"
            return Record(
                run=Run(
                    **shared, seed=seed, role=role, data=self.data, code="", device_type=made.device
                ),
                status=self.status,
                metrics={name: metric.values[at] for name, metric in self.metrics.items()},
                warnings=[warning for warning, seeds in self.warnings.items() if seed in seeds],
                provenance=Provenance(
                    finished="",
                    peak_memory_mb=0,
                    threads=0,
                    seconds=seconds,
                    cpu_seconds=seconds,
                    hardware=made.hardware,
                    versions=made.versions,
                ),
            )

        is_absent = self.status == "no-data"
        return Cell(
            **shared,
            **self.model_dump(include=set(CELL_ONLY)),
            records=[] if is_absent else [record(*each) for each in enumerate(self.seeds)],
            missing_data="its data was absent" if is_absent else "",
            rounding={name: each.rounding for name, each in self.metrics.items() if each.rounding},
            registry=registry,
        )


class Results(Section):
    format: int = FORMAT
    command: str = ""
    cells: list[Line] = Field(default_factory=list)

    @classmethod
    def read(cls, board: Board) -> Self:
        """The stored results, which are empty before the first update."""
        if not (path := board.file("json")).exists():
            return cls()
        text = read_text(path)
        try:
            content = json.loads(text)
            if content["format"] > FORMAT:
                raise ValueError(
                    f"it has format {content['format']}, and this pubench reads up to {FORMAT}"
                )
            results = cls.model_validate(content)
            if len({cell.key for cell in results.to_cells(board)}) < len(results.cells):
                raise ValueError("it holds a cell twice")
            return results
        except ValidationError as error:
            reason = first_fault(error)
        except ValueError as error:
            reason = str(error)
        except (LookupError, TypeError):
            reason = "it has no format number"
        raise UsageError(f"Cannot read the board's results in {path}: {reason}.")

    def to_cells(self, board: Board) -> list[Cell]:
        return [line.to_cell(board.registry) for line in self.cells]

    def to_json(self) -> str:
        head = json.dumps(self.model_dump(exclude={"cells"}), ensure_ascii=False)[:-1]
        lines = (json.dumps(cell.model_dump(), ensure_ascii=False) for cell in self.cells)
        return head + ', "cells": [\n' + ",\n".join(lines) + "\n]}\n"

    def page(self, board: Board) -> str:
        """The Markdown page, which follows from the definition and these results alone."""
        about = board.definition.model_dump(include={"title", "description", "metrics"})
        return board_page(
            self.to_cells(board), command=self.command, published=records_of(board), **about
        )


def records_of(board: Board) -> Published | None:
    """The published records that the board's page shows."""
    file = board.definition.published
    return Published.read(board.path.parent / file) if file else None


def require_known_metrics(board: Board) -> None:
    known = {
        e.name for task in board.registry.tasks for e in board.registry.catalog("metric", task.name)
    }
    for metric in board.definition.metrics:
        if metric not in known:
            raise unknown(f"metric in {board.path}:", metric, known)
