"""A table cell: the results of one method on one dataset in one setting, over seeds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pubench.results.record import Record
from pubench.tasks import TASKS, Task


@dataclass(frozen=True, kw_only=True)
class Cell:
    task: str
    method: str
    label: str
    """The name of the row."""
    params: dict[str, Any]
    dataset: str
    setting: dict[str, Any]
    seeds: list[int]
    records: list[Record] = field(default_factory=list)
    """In the order of `seeds`, but without any run that was not attempted."""
    missing_data: str = ""
    """Why the dataset could not be loaded."""
    dataset_note: str = ""
    """What a caption should say of the dataset."""
    repeat: str = ""
    """The command that repeats the first run that failed."""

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
    def protocol(self) -> Task:
        return TASKS[self.task](**self.setting)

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

    def summary(self) -> dict[str, Any]:
        """The cell as `--format json` prints it."""
        metrics = {
            metric: {"mean": float(np.mean(values)), "std": float(np.std(values)), "values": values}
            for metric in TASKS[self.task].metrics
            if (values := self.values(metric))
        }
        optional = {
            "chosen": [record.chosen for record in self.records if record.chosen is not None],
            "warnings": self.warnings(),
            "errors": [{"seed": r.run.seed, "error": r.error} for r in self.failures],
            "missing_data": self.missing_data,
        }
        return {
            **{
                name: getattr(self, name)
                for name in ("task", "method", "label", "params", "dataset")
            },
            "status": self.status,
            **self.setting,
            "seeds": self.seeds,
            "metrics": metrics,
            "seconds": self.seconds,
            **{name: value for name, value in optional.items() if value},
        }

    def warnings(self) -> list[str]:
        seeds: dict[str, list[str]] = {}
        for record in self.records:
            for warning in record.warnings:
                seeds.setdefault(warning, []).append(str(record.run.seed))
        return [
            f"{warning} (seed{'s' * (len(at) > 1)} {', '.join(at)})"
            for warning, at in seeds.items()
        ]
