"""A run, and the record of what happened in it. This is the stored format."""

import hashlib
import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

FORMAT = 2
PARTS = ("unscored", "train", "validation", "test")  # the codes of saved predictions' `part`


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Run(Stored):
    """Everything that decides a result."""

    task: str
    method: str
    params: dict[str, Any]
    """Every parameter. In a tuned run, those that were searched hold lists."""
    dataset: str
    setting: dict[str, Any]
    seed: int
    role: Literal["plain", "candidate", "tuned"] = "plain"
    """Tuning runs each candidate, and keeps the best one's scores as a tuned run."""
    data: str
    """A hash of the dataset's content."""
    code: str
    """A hash of the source of the method, the task and the runner, and of libraries' versions."""
    device_type: str

    @property
    def key(self) -> str:
        canonical = json.dumps(self.model_dump(), sort_keys=True)
        return hashlib.sha256(canonical.encode()).hexdigest()[:32]


class Provenance(Stored):
    finished: str
    """The time, in UTC and ISO 8601."""
    seconds: float
    """The wall time of the fit. Runs that trained together share theirs equally."""
    cpu_seconds: float
    """Its processor time over all threads, which other work on the machine hardly inflates."""
    peak_memory_mb: float
    """The most that the worker had held so far."""
    hardware: str
    threads: int
    versions: dict[str, str]


class Record(Stored):
    format: int = FORMAT
    run: Run
    status: Literal["ok", "oom", "failed"] = "ok"
    error: str = ""
    label: str = ""
    """The method with the parameters that are searched, or differ from its defaults."""
    metrics: dict[str, float] = {}
    metric_code: dict[str, str] = {}
    """A hash of the source of each metric that was applied."""
    validation: float | None = None
    prior_estimate: float | None = None
    trace: list[dict[str, float | None]] = []
    warnings: list[str] = []
    chosen: dict[str, Any] | None = None
    """In a tuned run, the values that won."""
    artifacts: str | None = None
    """The name of an .npz file in the same folder."""
    predictions: str | None = None
    """The path of an .npz file in the results folder, under `--save-predictions`."""
    plugins: list[str] = []
    """The plugin files that the run needs."""
    reads: dict[str, str] = {}
    """A hash of each other file that the method read."""
    provenance: Provenance
