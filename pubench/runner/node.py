"""A Dask worker's side of a cluster run: it hands each job to a slot, and keeps the slots warm.

A plugin never runs in the Dask worker itself. One that crashed there would be sent to each of
the other workers in turn.
"""

import shutil
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from queue import LifoQueue
from typing import Any

from distributed import get_worker
from distributed.comm import get_address_host
from distributed.utils import sync

from pubench.core.graph import Graph
from pubench.runner.devices import cluster_seats
from pubench.runner.jobs import Job, Outcome
from pubench.runner.slot import Slot

IDLE_SECONDS = 30  # after which a worker takes it that a command has gone without a word
CHECK_SECONDS = 0.25


@dataclass(frozen=True)
class Request:
    """What one command asks of every worker."""

    id: str
    devices: list[str]
    timeout: float | None


class _Slots:
    """One command's slots on one Dask worker."""

    def __init__(self, request: Request, worker: Any) -> None:
        host = get_address_host(worker.address)
        addresses = {*sync(worker.loop, worker.scheduler.ncores), worker.address}
        neighbours = sorted(each for each in addresses if get_address_host(each) == host)
        rank, threads = neighbours.index(worker.address), worker.state.nthreads
        seats = cluster_seats(request.devices, threads, rank, len(neighbours))
        self.all = [Slot(seat, request.timeout) for seat in seats]
        self.free: LifoQueue[Slot] = LifoQueue()  # the last one used is warm
        for slot in self.all:
            self.free.put(slot)
        self.memo_folder = Path(worker.local_directory) / f"pubench-{request.id}"
        self.tasks: set[Any] = set()
        self.last_used = time.monotonic()

    def abandoned(self, worker: Any) -> bool:
        """Whether the command or the worker has gone. Dask cannot stop a task that it cancels."""
        states = {getattr(worker.state.tasks.get(key), "state", None) for key in self.tasks}
        idle = not states and time.monotonic() - self.last_used > IDLE_SECONDS
        return idle or states == {"cancelled"} or worker.status.name in {"closing", "closed"}

    def close(self) -> None:
        for slot in self.all:
            slot.close()
        shutil.rmtree(self.memo_folder, ignore_errors=True)


_slots: dict[tuple[str, str], _Slots] = {}  # by request and worker
_lock = threading.Lock()


def run(number: int, job: Job, graph: Graph, request: Request) -> tuple[int, list[Outcome]]:
    """A Dask task: the outcomes of a job, with its number."""
    worker = get_worker()
    key, task = (request.id, worker.address), worker.get_current_task()
    with _lock:
        if key not in _slots:
            _slots[key] = _Slots(request, worker)
            threading.Thread(target=_watch, args=(key, worker), daemon=True).start()
        slots = _slots[key]
        slots.tasks.add(task)
    slot = slots.free.get()
    try:
        job = replace(job, graph=graph, memo_folder=slots.memo_folder)
        return number, [outcome for outcomes in slot.run(job) for outcome in outcomes]
    finally:
        slots.free.put(slot)
        with _lock:
            slots.tasks.remove(task)
            slots.last_used = time.monotonic()


def keep(graph: Graph) -> Graph:
    """A Dask task whose result is the dataset, which Dask then copies to each worker once."""
    return graph


def count_threads(dask_worker: Any) -> int:
    return dask_worker.state.nthreads


def close_slots(request_id: str, dask_worker: Any) -> None:
    if slots := _slots.pop((request_id, dask_worker.address), None):
        slots.close()


def _watch(key: tuple[str, str], worker: Any) -> None:
    while slots := _slots.get(key):
        with _lock:
            if slots.abandoned(worker):
                close_slots(key[0], worker)
        time.sleep(CHECK_SECONDS)
