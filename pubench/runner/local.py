"""Running jobs on this machine."""

import sys
import threading
from collections import deque
from contextlib import redirect_stdout, suppress
from copy import deepcopy

from pubench.runner.devices import Seat, assign_seats, count_cores, default_jobs, resolve_devices
from pubench.runner.jobs import Job, Report, divide
from pubench.runner.options import Options


class Local:
    def __init__(self, options: Options) -> None:
        self.options, self.devices = options, resolve_devices(options.device)

    def run(self, groups: list[Job], report: Report) -> None:
        if self.options.debug:
            return _run_in_process(divide(groups, 1), Seat(self.devices[0], count_cores()), report)
        largest = max(job.graph.features.size + job.graph.num_edges for job in groups)
        slots = self.options.jobs or default_jobs(self.devices, largest)
        jobs = divide(groups, slots)
        seats = assign_seats(self.devices, min(slots, len(jobs)), count_cores())
        _run_in_slots(jobs, seats, self.options.timeout, report)


def _run_in_slots(
    jobs: list[Job], seats: list[Seat], timeout: float | None, report: Report
) -> None:
    """Feed the jobs to supervised workers, each from a joblib thread of its own."""
    from joblib import Parallel, delayed  # a cached command needs none of this

    from pubench.runner.slot import Slot, SlotClosed

    slots = [Slot(seat, timeout) for seat in seats]
    queue: deque[Job | None] = deque([*jobs, *[None] * len(slots)])
    reporting = threading.Lock()

    def feed(slot: Slot) -> None:
        with suppress(SlotClosed):
            while job := queue.popleft():
                for outcomes in slot.run(job):
                    with reporting:
                        report(outcomes)
        slot.close()

    try:
        # With one thread joblib would use the main one, where Ctrl-C can cut any step in half.
        Parallel(max(2, len(slots)), backend="threading", batch_size=1)(map(delayed(feed), slots))
    finally:
        for slot in slots:
            slot.close()
        with reporting:  # let results that are being written reach the disk
            pass


def _run_in_process(jobs: list[Job], seat: Seat, report: Report) -> None:
    """For debugging: no worker, and errors are raised."""
    from pubench.runner.worker import run_job

    with redirect_stdout(sys.stderr):
        for job in jobs:
            report(run_job(deepcopy(job), seat))  # a copy of the graph, as a worker would get
