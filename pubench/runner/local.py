"""Running jobs on this machine."""

import sys
from collections import deque
from collections.abc import Callable
from contextlib import redirect_stdout

from joblib import Parallel, cpu_count, delayed

from pubench.results.record import Record
from pubench.runner.devices import Seat, assign_seats
from pubench.runner.jobs import Job
from pubench.runner.slot import Slot
from pubench.runner.worker import run_job

Report = Callable[[list[Record]], None]


def run_in_slots(
    jobs: list[Job], devices: list[str], slots: int, timeout: float | None, report: Report
) -> None:
    """Feed the jobs to supervised workers, each from a joblib thread of its own."""
    queue = deque(jobs)
    seats = assign_seats(devices, min(slots, len(jobs)), cpu_count())
    workers = [Slot(seat, timeout) for seat in seats]

    def feed(slot: Slot) -> None:
        try:
            while job := _next(queue):
                report(slot.run(job))
        finally:
            slot.close()

    try:
        Parallel(len(workers), backend="threading")(delayed(feed)(slot) for slot in workers)
    finally:
        queue.clear()
        for slot in workers:
            slot.close()


def run_in_process(jobs: list[Job], device: str, report: Report) -> None:
    """For debugging: no worker, and errors are raised."""
    with redirect_stdout(sys.stderr):
        for job in jobs:
            report(run_job(job, Seat(device, cpu_count()), debug=True))


def _next(queue: deque[Job]) -> Job | None:
    try:
        return queue.popleft()
    except IndexError:
        return None
