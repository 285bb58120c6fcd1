"""A table cell: the results of one method on one dataset in one setting, over seeds."""

import json
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import ConfigDict

from pubench.core.errors import UsageError
from pubench.core.graph import Graph
from pubench.core.registry import Registry, current
from pubench.core.task import Metric, Split, Task
from pubench.results.record import Record


class CellKey(NamedTuple):
    """The identity of a cell, in a plan, a results folder, a board or a table."""

    task: str
    setting: str
    """As JSON, and without default values, so that a task can gain a setting."""
    label: str
    dataset: str
    tuned: bool

    @classmethod
    def of(cls, task: str, protocol: Task, label: str, dataset: str, tuned: bool) -> Self:
        return cls(task, json.dumps(protocol.changed_params, sort_keys=True), label, dataset, tuned)


class AbsentTask(Task):
    """Stands in for a task whose plugin is not loaded, so that its results still open."""

    model_config = ConfigDict(extra="allow")

    def split(self, graph: Graph, seed: int) -> Split:
        raise UsageError("The plugin of this task is not loaded.")

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


def protocol_of(registry: Registry, task: str, setting: dict[str, Any]) -> Task:
    """A stored setting as an instance of its task."""
    with suppress(UsageError):
        return registry.tasks[task].value.configure(task, setting)
    return AbsentTask.model_construct(**setting)


@dataclass(frozen=True, kw_only=True)
class Cell:
    task: str
    method: str
    label: str
    """The name of the row."""
    params: dict[str, Any]
    dataset: str
    setting: dict[str, Any]
    tuned: bool = False
    seeds: list[int]
    records: list[Record] = field(default_factory=list)
    """In the order of `seeds`, but without any run that was not attempted."""
    missing_data: str = ""
    """Why the dataset could not be loaded."""
    dataset_note: str = ""
    """What a caption should say of the dataset."""
    rounding: dict[str, list[float]] = field(default_factory=dict)
    """On a board: how far rounding alone moved each metric, for the seeds that were tried."""
    registry: Registry = field(default_factory=current, repr=False, compare=False)

    @cached_property
    def protocol(self) -> Task:
        return protocol_of(self.registry, self.task, self.setting)

    @cached_property
    def key(self) -> CellKey:
        return CellKey.of(self.task, self.protocol, self.label, self.dataset, self.tuned)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The task's metrics, and any other that the records hold."""
        with self.registry.in_use():
            known = self.protocol.metrics()
        stored = (name for record in self.records for name in record.metrics if name not in known)
        return known | {name: Metric(lambda *_: None, name) for name in stored}

    @property
    def status(self) -> str:
        """`ok`, `oom`, `failed`, `no-data`, or `not-run` if runs were left out on request."""
        if self.missing_data:
            return "no-data"
        statuses = {record.status for record in self.records}
        for status in ("failed", "oom"):
            if status in statuses:
                return status
        return "ok" if self.records and len(self.records) == len(self.seeds) else "not-run"

    @property
    def failures(self) -> list[Record]:
        return [record for record in self.records if record.status != "ok"]

    @property
    def seconds(self) -> float | None:
        """The mean time of a run."""
        times = [record.provenance.seconds for record in self.records]
        return float(np.mean(times)) if self.status == "ok" else None

    @property
    def cost(self) -> float | None:
        """`seconds`, but in processor time on a CPU, which a busy machine hardly inflates."""
        if self.status != "ok" or self.records[0].run.device_type != "cpu":
            return self.seconds
        return float(np.mean([record.provenance.cpu_seconds for record in self.records]))

    def values(self, metric: str) -> list[float]:
        """One value a seed, or none at all: a mean never leaves out a seed that failed."""
        if self.status != "ok" or any(metric not in record.metrics for record in self.records):
            return []
        return [record.metrics[metric] for record in self.records]

    def command(self, seed: int | None = None) -> str:
        """The command that repeats the cell, or one of its seeds."""
        spec = self.records[0].label if self.records else ""
        plugins = self.records[0].plugins if self.records else []
        words = ["pubench", "run", "--methods", spec or self.label, "--datasets", self.dataset]
        words += ["--task", self.task, *(["--tune"] if self.tuned else [])]
        for name, value in self.protocol.changed_params.items():
            if value is not None:
                text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
                words += [f"--{name.replace('_', '-')}", text]
        words += [word for file in plugins for word in ("--plugin", file)]
        if seed is None and self.seeds == list(range(len(self.seeds))):
            return shlex.join([*words, "--seeds", str(len(self.seeds))])
        seeds = self.seeds if seed is None else [seed]
        return shlex.join([*words, *(word for each in seeds for word in ("--seed", str(each)))])

    def summary(self) -> dict[str, Any]:
        """The cell as `--format json` prints it."""
        metrics = {
            metric: {
                "mean": float(np.mean(values)),
                "std": float(np.std(values)) if len(values) > 1 else None,
                "values": values,
            }
            for metric in self.metrics
            if (values := self.values(metric))
        }
        optional = {
            "chosen": [record.chosen for record in self.records if record.chosen is not None],
            "warnings": self.warnings(),
            "errors": [{"seed": r.run.seed, "error": r.error} for r in self.failures],
            "missing_data": self.missing_data,
        }
        names = ("task", "method", "label", "params", "dataset", "status")
        return {
            **{name: getattr(self, name) for name in names},
            **self.setting,
            "seeds": self.seeds,
            "metrics": metrics,
            "seconds": self.seconds,
            **{name: value for name, value in optional.items() if value},
        }

    def warned_seeds(self) -> dict[str, list[int]]:
        """Each warning, with the seeds that gave it."""
        seeds: dict[str, list[int]] = {}
        for record in self.records:
            for warning in record.warnings:
                seeds.setdefault(warning, []).append(record.run.seed)
        return seeds

    def warnings(self) -> list[str]:
        return [f"{text} ({name_seeds(seeds)})" for text, seeds in self.warned_seeds().items()]


def name_seeds(seeds: Sequence[int]) -> str:
    return f"{'seeds' if len(seeds) > 1 else 'seed'} {', '.join(map(str, seeds))}"
