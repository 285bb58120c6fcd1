"""Running jobs on a Dask cluster, whose workers hand each job to a slot.

A plugin never runs in a Dask worker itself. One that crashed there would be sent to each of the
other workers in turn.
"""

from __future__ import annotations

import logging
import shutil
import threading
import time
import uuid
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import LifoQueue
from typing import Any

from pubench.core.errors import UsageError
from pubench.core.graph import Graph
from pubench.runner.devices import (
    allocate_on_node,
    choose_devices,
    device_type,
    probe_gpus,
    wants_gpu,
)
from pubench.runner.jobs import Job, Outcome, Report, by_device, divide
from pubench.runner.options import Options
from pubench.runner.slot import Slot, SlotClosed

try:
    from distributed import Client, KilledWorker, as_completed, get_client, get_worker
    from distributed.comm import get_address_host
except ImportError:
    raise UsageError("--scheduler needs Dask: pip install 'dask[distributed]'.") from None

CONNECT_SECONDS = 5
IDLE_SECONDS = 30  # after which a worker takes it that a command has gone without a word
CHECK_SECONDS = 0.25
DASK_LOGS = ("distributed", "distributed.client", "tornado.application", "asyncio")

log = logging.getLogger("pubench")


@contextmanager
def connect(address: str, options: Options) -> Iterator[Cluster]:
    """The cluster behind a scheduler's address or file, once it has a worker."""
    is_file = address.endswith(".json")
    if is_file and not Path(address).is_file():
        raise UsageError(f"The scheduler file {address} does not exist.")
    where: dict[str, Any] = {"scheduler_file" if is_file else "address": address}
    with _without_dask_logs():
        try:
            client = Client(**where, timeout=CONNECT_SECONDS, set_as_default=False)
        except OSError:
            raise UsageError(
                f"No Dask scheduler answered at {address} within {CONNECT_SECONDS} s."
            ) from None
        except (ValueError, TypeError) as error:
            raise UsageError(f"{address!r} is not a scheduler's address: {error}.") from None
        with client:
            yield Cluster(client, options)


@contextmanager
def _without_dask_logs() -> Iterator[None]:
    """Dask logs a traceback for each connection that ends early. We report that in a sentence."""
    with ExitStack() as restore:
        for logger in map(logging.getLogger, DASK_LOGS):
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


@dataclass(frozen=True)
class Request:
    """What one command asks of every worker."""

    id: str
    devices: list[str]
    timeout: float | None


class Cluster:
    """The command's side."""

    def __init__(self, client: Client, options: Options) -> None:
        self.client, self.timeout = client, options.timeout
        answers = self._ask(probe_gpus) if wants_gpu(options.device) else []
        faults = [max(each) for each in zip(*answers, strict=False)]  # of GPUs that all have
        self.devices = choose_devices(options.device, faults, "on some worker")

    def run(self, groups: list[Job], report: Report) -> None:
        on_cpu, on_gpu = by_device(groups)
        threads = self._ask(_count_threads)
        gpu_slots = sum(min(count, len(self.devices)) for count in threads) if on_gpu else 0
        cpu_slots = max(len(threads), sum(threads) - gpu_slots)
        jobs = _interleave(divide(on_gpu, gpu_slots), divide(on_cpu, cpu_slots))
        devices = (self.devices if on_gpu else []) + (["cpu"] if on_cpu else [])
        request = Request(uuid.uuid4().hex, devices, self.timeout)
        # Scattered data is lost with the last worker that holds it. The scheduler keeps a task.
        graphs = {id(job.graph): job.graph for job in jobs}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            sent = {
                number: self.client.submit(_keep, graph, key=f"dataset-{request.id}{number}")
                for number, graph in graphs.items()
            }
        try:
            while jobs:  # Dask gives up on a task after it has seen several workers die
                jobs = self._run_round(jobs, sent, request, report)
        finally:
            if self.client.status == "running":
                with suppress(OSError):  # a worker that we cannot reach closes its slots by itself
                    self.client.run(_close_slots, request.id, on_error="ignore")

    def _run_round(
        self, jobs: list[Job], sent: dict[int, Any], request: Request, report: Report
    ) -> list[Job]:
        """Send the jobs, report those that come back, and return those lost with a worker."""
        # The graph goes beside the job: Dask fills in only the arguments at the top level.
        futures = {
            self.client.submit(
                _run, job.without_graph(), sent[id(job.graph)], request, pure=False
            ): job
            for job in jobs
        }
        lost = []
        for future in as_completed(futures, loop=self.client.loop):
            job = futures.pop(future)
            try:
                outcomes = future.result()
            except (KilledWorker, SlotClosed) as error:
                lost.append(job)
                if len(lost) == len(jobs):
                    raise _gave_up(error) from None
            except Exception as error:
                raise _gave_up(error) from None
            else:
                report(outcomes)
        return lost

    def _ask(self, question: Callable[..., Any]) -> list[Any]:
        """Each worker's answer, once there is a worker."""
        try:
            while not (replies := self.client.run(question, on_error="return")):
                log.info("The scheduler has no worker yet. Waiting for one.")
                self.client.wait_for_workers(1)
        except Exception as error:
            raise _gave_up(error) from None
        answers = [reply for reply in replies.values() if not isinstance(reply, BaseException)]
        if not answers:
            raise _gave_up(next(iter(replies.values())))
        return answers


def _interleave(*kinds: list[Job]) -> list[Job]:
    """Spread each kind of job evenly, or those that wait for a GPU would fill every thread."""
    places = {job: number / len(jobs) for jobs in kinds for number, job in enumerate(jobs)}
    return sorted(places, key=places.__getitem__)


def _gave_up(error: BaseException) -> UsageError:
    return UsageError(
        f"The cluster failed: {type(error).__name__}: {str(error).rstrip('.')}. Check that its "
        "scheduler and workers are running, with this version of pubench. Finished runs are kept."
    )


class _Slots:
    """A Dask worker's side: one command's slots, which stay warm between its jobs."""

    def __init__(self, request: Request, worker: Any) -> None:
        host = get_address_host(worker.address)
        addresses = {*get_client().nthreads(), worker.address}
        neighbours = sorted(each for each in addresses if get_address_host(each) == host)
        rank, threads = neighbours.index(worker.address), _count_threads(worker)
        allocations = allocate_on_node(request.devices, threads, rank, len(neighbours))
        self.all = [Slot(allocation, request.timeout) for allocation in allocations]
        self.free: dict[str, LifoQueue[Slot]] = defaultdict(LifoQueue)  # the last one is warm
        for slot in self.all:
            self.free[device_type(slot.allocation.device)].put(slot)
        self.memo_folder = Path(worker.local_directory) / f"pubench-{request.id}"
        self.tasks: set[Any] = set()
        self.last_used = time.monotonic()

    def abandoned(self, worker: Any) -> bool:
        """Whether the command or the worker has gone. Dask cannot stop a task that it cancels."""
        states = {task_state(worker, key) for key in self.tasks}
        idle = not states and time.monotonic() - self.last_used > IDLE_SECONDS
        return idle or states == {"cancelled"} or worker.status.name in {"closing", "closed"}

    def close(self) -> None:
        for slot in self.all:
            slot.close()
        shutil.rmtree(self.memo_folder, ignore_errors=True)


_slots: dict[tuple[str, str], _Slots] = {}  # by request and worker
_lock = threading.Lock()


def _run(job: Job, graph: Graph, request: Request) -> list[Outcome]:
    """A Dask task: the outcomes of a job."""
    worker = get_worker()
    key, task = (request.id, worker.address), worker.get_current_task()
    with _lock:
        if key not in _slots:
            _slots[key] = _Slots(request, worker)
            threading.Thread(target=_watch, args=(key, worker), daemon=True).start()
        slots = _slots[key]
        slots.tasks.add(task)
    free = slots.free[job.device_type]
    slot = free.get()
    try:
        job = replace(job, graph=graph, memo_folder=slots.memo_folder / job.memo_folder.name)
        return [outcome for outcomes in slot.run(job) for outcome in outcomes]
    finally:
        free.put(slot)
        with _lock:
            slots.tasks.remove(task)
            slots.last_used = time.monotonic()


def _keep(graph: Graph) -> Graph:
    """A Dask task whose result is the dataset, which Dask then copies to each worker once."""
    return graph


def _count_threads(dask_worker: Any) -> int:
    return dask_worker.state.nthreads


def task_state(worker: Any, key: Any) -> str | None:
    """Dask has no public way for a task to learn that it was cancelled. A test guards this one."""
    return getattr(worker.state.tasks.get(key), "state", None)


def _close_slots(request_id: str, dask_worker: Any) -> None:
    if slots := _slots.pop((request_id, dask_worker.address), None):
        slots.close()


def _watch(key: tuple[str, str], worker: Any) -> None:
    while slots := _slots.get(key):
        with _lock:
            if slots.abandoned(worker):
                _close_slots(key[0], worker)
        time.sleep(CHECK_SECONDS)
