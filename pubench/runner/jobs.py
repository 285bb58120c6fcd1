"""Jobs: the runs that one worker fits together."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pubench.core.graph import Graph
from pubench.results.record import Record, Run
from pubench.runner.devices import Seat
from pubench.runner.failure import Failure
from pubench.runner.provenance import provenance

# Runs in a job finish together, so jobs on a CPU stay small: little is lost to an interruption.
CPU_RUNS, CPU_NODES = 8, 60_000
GPU_RUNS = 256


class Outcome(NamedTuple):
    """What a worker hands back for a run. The command stores it, so workers need no shared disk."""

    record: Record
    artifacts: dict[str, np.ndarray]


Report = Callable[[list[Outcome]], None]


@dataclass(frozen=True, eq=False)
class Job:
    """Runs that share a method, its parameters and a graph. It holds names, never classes."""

    runs: list[Run]
    label: str
    graph: Graph
    plugin_file: Path | None
    fits_many: bool
    built_in: bool
    memo_folder: Path

    def split(self, parts: int) -> list["Job"]:
        cuts = [len(self.runs) * part // parts for part in range(parts + 1)]
        return [replace(self, runs=self.runs[a:b]) for a, b in pairwise(cuts)]

    def by_cell(self) -> list["Job"]:
        cells: dict[str, list[Run]] = {}
        for run in self.runs:
            cells.setdefault(repr((run.dataset, run.setting)), []).append(run)
        return [replace(self, runs=runs) for runs in cells.values()]

    def fail(self, failure: Failure, seat: Seat, seconds: float) -> list[Outcome]:
        """The outcomes that say that every run of the job went wrong."""
        made = provenance(seat, seconds / len(self.runs))
        record = partial(Record, status=failure.status, error=failure.error, label=self.label)
        return [Outcome(record(run=run, provenance=made), {}) for run in self.runs]


def combine(jobs: Iterable[Job]) -> list[Job]:
    """Merge the jobs that can be fitted together. Those of one method end up side by side."""
    groups: dict[str, dict[str, Job]] = {}
    for job in jobs:
        run = job.runs[0]
        method = groups.setdefault(run.method, {})
        group = method.setdefault(repr((run.task, run.params, run.data)), replace(job, runs=[]))
        group.runs.extend(job.runs)
    return [group for method in groups.values() for group in method.values()]


def divide(groups: Iterable[Job], slots: int) -> list[Job]:
    """Cut groups of runs into jobs, so that every method can keep every slot busy."""
    groups = list(groups)
    totals = Counter(run.method for group in groups for run in group.runs)
    jobs = []
    for group in groups:
        first = group.runs[0]
        on_cpu = first.device_type == "cpu"
        limit = min(CPU_RUNS, math.ceil(CPU_NODES / group.graph.num_nodes)) if on_cpu else GPU_RUNS
        size = min(limit, math.ceil(totals[first.method] / slots)) if group.fits_many else 1
        jobs += group.split(math.ceil(len(group.runs) / size))
    return jobs
