"""Jobs: the runs that one worker fits together."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from pubench.data.graph import Graph
from pubench.results.record import Record, Run
from pubench.results.store import Store
from pubench.runner.devices import Seat
from pubench.runner.provenance import provenance

# Runs in a job finish together, so jobs on a CPU stay small: little is lost to an interruption.
CPU_RUNS, CPU_NODES = 8, 60_000
GPU_RUNS = 256


@dataclass(frozen=True, eq=False)
class Job:
    """Runs that share a method, its parameters and a graph. It holds names, never classes."""

    runs: list[Run]
    label: str
    graph: Graph
    plugin_file: Path | None
    fits_many: bool
    store: Store
    memo_folder: Path

    def split(self, parts: int) -> list["Job"]:
        cuts = [len(self.runs) * part // parts for part in range(parts + 1)]
        return [replace(self, runs=self.runs[a:b]) for a, b in pairwise(cuts)]

    def fail(self, status: str, error: str, seat: Seat, seconds: float) -> list[Record]:
        """Record that every run of the job went wrong."""
        made = provenance(seat, seconds / len(self.runs))
        fields = {"status": status, "error": error, "label": self.label, "provenance": made}
        return [self.store.put(Record.model_validate({"run": run, **fields})) for run in self.runs]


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
