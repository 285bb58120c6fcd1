"""Jobs, which are the runs that one worker fits together, and what becomes of them."""

import math
import re
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from pubench.core.graph import Graph
from pubench.core.method import Method, Prediction
from pubench.results.record import Record, Run
from pubench.runner.devices import Allocation
from pubench.runner.provenance import provenance

# Runs in a job finish together, so jobs on a CPU stay small: little is lost to an interruption.
CPU_RUNS, CPU_NODES = 8, 60_000
GPU_RUNS = 256
# torch's allocators, CUDA's libraries, C++ and the system each have words of their own.
OUT_OF_MEMORY = re.compile(
    r"out of memory|(can't|cannot) allocate memory|bad_alloc|ALLOC_FAILED", re.IGNORECASE
)


class Outcome(NamedTuple):
    """What a worker hands back. The command scores and stores it, so workers share no disk."""

    record: Record
    answer: Prediction | None = None


Report = Callable[[list[Outcome]], None]


@dataclass(frozen=True)
class Failure:
    error: str
    status: Literal["failed", "oom"] = "failed"
    timed_out: bool = False

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        """The failure that an exception stands for."""
        is_oom = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
        says_oom = isinstance(error, RuntimeError | OSError) and OUT_OF_MEMORY.search(str(error))
        return cls(explain(error), "oom" if is_oom or says_oom else "failed")


@dataclass(frozen=True, eq=False)
class Job:
    """Runs that share a method, its parameters and a graph."""

    runs: list[Run]
    label: str
    graph: Graph
    memo_folder: Path
    fits_many: bool = False
    built_in: bool = False
    """Whether it runs no code but pubench's."""
    plugin_files: Sequence[Path] = ()
    method_class: type[Method] | None = None
    """A class that no plugin offers, and that a worker cannot find by its name."""

    @property
    def device_type(self) -> str:
        return self.runs[0].device_type

    def split(self, parts: int) -> list["Job"]:
        cuts = [len(self.runs) * part // parts for part in range(parts + 1)]
        return [replace(self, runs=self.runs[a:b]) for a, b in pairwise(cuts)]

    def without_graph(self) -> "Job":
        """A light copy, for a call that does not need the graph or that gets it another way."""
        return replace(self, graph=Graph([[0]]))

    def by_cell(self) -> list["Job"]:
        cells: dict[str, list[Run]] = {}
        for run in self.runs:
            cells.setdefault(repr((run.dataset, run.setting)), []).append(run)
        return [replace(self, runs=runs) for runs in cells.values()]

    def fail(self, failure: Failure, allocation: Allocation, seconds: float) -> list[Outcome]:
        """The outcomes that say that every run of the job went wrong."""
        made = provenance(allocation, seconds / len(self.runs), name_gpu=False)
        record = partial(Record, status=failure.status, error=failure.error, label=self.label)
        return [Outcome(record(run=run, provenance=made)) for run in self.runs]


def combine(jobs: Iterable[Job]) -> list[Job]:
    """Merge the jobs that can be fitted together. Those of one method end up side by side."""
    groups: dict[str, dict[str, Job]] = {}
    for job in jobs:
        run = job.runs[0]
        method = groups.setdefault(run.method, {})
        group = method.setdefault(
            repr((run.task, run.params, run.data, run.code)), replace(job, runs=[])
        )
        group.runs.extend(job.runs)
    return [group for method in groups.values() for group in method.values()]


def by_device(jobs: Sequence[Job]) -> tuple[list[Job], list[Job]]:
    """The jobs for a CPU, and those for a GPU."""
    on_cpu = [job for job in jobs if job.device_type == "cpu"]
    return on_cpu, [job for job in jobs if job.device_type != "cpu"]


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


def explain(error: BaseException) -> str:
    """The error, and the last line outside pubench and Python's libraries that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    core, standard = Path(__file__).parents[1], Path(traceback.__file__).parent
    outside = [f for f in frames if not Path(f.filename).is_relative_to(core)]
    own = [
        frame
        for frame in outside
        if "-packages" not in frame.filename and not frame.filename.startswith((f"{standard}", "<"))
    ] or outside[:1]
    where = f" (at {own[-1].filename}:{own[-1].lineno}, in {own[-1].name})" if own else ""
    return f"{type(error).__name__}: {error}{where}"
