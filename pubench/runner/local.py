"""Running jobs on this machine."""

import sys
import threading
from collections import deque
from contextlib import redirect_stdout, suppress
from copy import deepcopy
from itertools import cycle, islice

from pubench.runner.devices import (
    Allocation,
    allocate,
    count_cores,
    default_jobs,
    device_type,
    resolve_devices,
)
from pubench.runner.jobs import Job, Report, by_device, divide
from pubench.runner.options import Options


class Local:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.devices = resolve_devices(options.device, in_process=options.debug)

    def run(self, groups: list[Job], report: Report) -> None:
        if self.options.debug:
            return self._run_in_process(divide(groups, 1), report)
        on_cpu, on_gpu = by_device(groups)
        largest = max(job.graph.features.size + job.graph.num_edges for job in groups)
        gpu_jobs, gpus = _share(on_gpu, self.devices, self.options.jobs or len(self.devices))
        cpu_slots = self.options.jobs or default_jobs(len(gpus), largest)
        cpu_jobs, cpus = _share(on_cpu, ["cpu"], cpu_slots)
        queues = {"cuda": deque(gpu_jobs), "cpu": deque(cpu_jobs)}
        self._run_in_slots(queues, allocate(gpus + cpus, count_cores()), report)

    def _run_in_slots(
        self, queues: dict[str, deque[Job]], allocations: list[Allocation], report: Report
    ) -> None:
        """Feed the jobs to supervised workers, each from a joblib thread of its own."""
        from joblib import Parallel, delayed  # a cached command needs none of this

        from pubench.runner.slot import Slot, SlotClosed

        slots = [Slot(allocation, self.options.timeout) for allocation in allocations]
        lock = threading.Lock()

        def next_job(slot: Slot) -> Job | None:
            queue = queues[device_type(slot.allocation.device)]
            with lock:
                return queue.popleft() if queue else None

        def feed(slot: Slot) -> None:
            with suppress(SlotClosed):
                while job := next_job(slot):
                    for outcomes in slot.run(job):
                        with lock:
                            report(outcomes)
                slot.finish()

        try:
            # With one thread joblib would use the main one, where Ctrl-C can cut any step in half.
            parallel = Parallel(max(2, len(slots)), backend="threading", batch_size=1)
            parallel(map(delayed(feed), slots))
        finally:
            for slot in slots:
                slot.close()
            with lock:  # let results that are being written reach the disk
                pass

    def _run_in_process(self, jobs: list[Job], report: Report) -> None:
        """For debugging: no worker, and errors are raised."""
        from pubench.runner.worker import run_job

        with redirect_stdout(sys.stderr):
            for job in jobs:
                device = "cpu" if job.device_type == "cpu" else self.devices[0]
                # A copy of the graph, as a worker would get.
                report(run_job(deepcopy(job), Allocation(device, count_cores())))


def _share(groups: list[Job], devices: list[str], slots: int) -> tuple[list[Job], list[str]]:
    """The jobs of the groups, and a device for each slot that they can keep busy."""
    jobs = divide(groups, slots)
    return jobs, list(islice(cycle(devices), min(slots, len(jobs))))
