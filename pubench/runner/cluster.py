"""Running jobs on a Dask cluster, through joblib. This is the command's side; see `node`."""

from __future__ import annotations

import logging
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pubench.core.errors import UsageError
from pubench.runner.devices import count_gpus, resolve_devices
from pubench.runner.jobs import Job, Report, divide
from pubench.runner.options import Options

try:
    from distributed import Client, KilledWorker
except ImportError:
    raise UsageError("--scheduler needs Dask: pip install 'dask[distributed]'.") from None

from joblib import Parallel, delayed
from joblib._dask import DaskDistributedBackend

from pubench.runner import node
from pubench.runner.slot import SlotClosed

CONNECT_SECONDS = 5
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


class Cluster:
    def __init__(self, client: Client, options: Options) -> None:
        self.client, self.timeout = client, options.timeout
        self.devices = resolve_devices(options.device, lambda: min(self._ask(count_gpus)))

    def run(self, groups: list[Job], report: Report) -> None:
        threads = self._ask(node.count_threads)
        per_worker = len(self.devices) if self.devices != ["cpu"] else max(threads)
        jobs = divide(groups, sum(min(count, per_worker) for count in threads))
        request = node.Request(uuid.uuid4().hex, self.devices, self.timeout)
        graphs = {job.graph.digest: job.graph for job in jobs}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # Scattered data is lost with the last worker that holds it. The scheduler keeps a task.
            sent = {
                digest: self.client.submit(node.keep, graph, key=f"dataset-{request.id}{digest}")
                for digest, graph in graphs.items()
            }
        pending = dict(enumerate(jobs))
        try:
            while pending:  # Dask gives up on a task after it has seen several workers die
                self._run_round(pending, sent, request, report)
        finally:
            if self.client.status == "running":
                with suppress(OSError):  # a worker that we cannot reach closes its slots by itself
                    self.client.run(node.close_slots, request.id, on_error="ignore")

    def _run_round(
        self, pending: dict[int, Job], sent: dict[str, Any], request: node.Request, report: Report
    ) -> None:
        """Send the pending jobs, and remove from them those that come back."""
        no_graph: Any = None  # Dask fills in only the arguments at the top level
        calls = [
            delayed(node.run)(number, replace(job, graph=no_graph), sent[job.graph.digest], request)
            for number, job in pending.items()
        ]
        parallel = Parallel(
            2,  # any number but 1, for which joblib would run the jobs here
            backend=_Backend(client=self.client),
            batch_size=1,
            pre_dispatch="all",
            return_as="generator_unordered",
        )
        with warnings.catch_warnings(), closing(parallel(calls)) as results:
            warnings.filterwarnings("ignore", module="joblib")  # on leaving early, for an error
            for result in results:
                if not isinstance(result, BaseException):
                    report(result[1])
                    del pending[result[0]]
                elif not isinstance(result, KilledWorker | SlotClosed):
                    raise _gave_up(result)
        if len(pending) == len(calls):
            raise _gave_up(result)

    def _ask(self, question: Callable[..., int]) -> list[int]:
        """Each worker's answer, once there is a worker."""
        try:
            while not (answers := self.client.run(question, on_error="return")):
                log.info("The scheduler has no worker yet. Waiting for one.")
                self.client.wait_for_workers(1)
        except Exception as error:
            raise _gave_up(error) from None
        numbers = [answer for answer in answers.values() if isinstance(answer, int)]
        if not numbers:
            raise _gave_up(next(iter(answers.values())))
        return numbers


class _Backend(DaskDistributedBackend):
    """Gives the error of a task that Dask lost as its result. joblib would wait for it for ever."""

    def effective_n_jobs(self, n_jobs: int) -> int:
        return n_jobs

    def submit(self, func: Any, callback: Any = None) -> Any:
        future = super().submit(func, callback)
        future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        return [out] if isinstance(out, BaseException) else super().retrieve_result_callback(out)


def _gave_up(error: BaseException) -> UsageError:
    return UsageError(
        f"The cluster failed: {type(error).__name__}: {str(error).rstrip('.')}. Check that its "
        "scheduler and workers are running, with this version of pubench. Finished runs are kept."
    )
