"""A slot: one supervised worker process with a fixed device.

`joblib.Parallel` gives up on every task when one worker dies. A slot has an executor to itself,
so a crash or a timeout costs only the job in hand, and the next job gets a new worker.
"""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from pubench.core.files import WriteError
from pubench.runner.devices import Seat
from pubench.runner.failure import Failure
from pubench.runner.jobs import Job, Outcome
from pubench.runner.process import start_process
from pubench.runner.worker import attempt, warm_up

log = logging.getLogger("pubench")


class SlotClosed(Exception):
    """The slot was closed before its job was done."""


class Slot:
    """Use `run` from one thread at a time, and keep those threads alive until `close`."""

    def __init__(self, seat: Seat, timeout: float | None = None) -> None:
        self.seat, self.timeout = seat, timeout
        self._executor: Any = None
        self._last: tuple[Job, bool] | None = None  # the worker's last job, and whether it failed
        self._lock = threading.Lock()
        self._closed = False
        self._said: set[str] = set()

    def run(self, job: Job) -> Iterator[list[Outcome]]:
        """An outcome for each of the job's runs, as they finish, whatever becomes of the worker."""
        start = time.perf_counter()
        result = self._attempt(job)
        if not isinstance(result, Failure):
            yield result
        elif len(job.runs) > 1 and len(parts := self._smaller(job, result)) > 1:
            statuses: set[str] = set()
            for outcomes in chain.from_iterable(map(self.run, parts)):
                statuses.update(outcome.record.status for outcome in outcomes)
                yield outcomes
            if statuses == {"ok"} and result.status == "failed" and result.error not in self._said:
                self._said.add(result.error)
                log.warning(
                    f"Warning: {job.label} failed with several seeds at once, and then ran with "
                    f"fewer. The failure: {result.error}"
                )
        else:
            yield job.fail(result, self.seat, time.perf_counter() - start)

    def close(self) -> None:
        """End the worker at once. Any thread may call this."""
        self._closed = True
        self._stop_worker()

    def _smaller(self, job: Job, failure: Failure) -> list[Job]:
        # Fewer seeds at once may fit in memory, and one bad seed should not fail the others.
        # Each retry of a hung job costs the whole limit, so it is only told apart from other cells.
        return job.by_cell() if failure.timed_out else job.split(2)

    def _attempt(self, job: Job) -> list[Outcome] | Failure:
        if self._last and not self._may_follow(job, *self._last):
            self._stop_worker()
        oom_kills = _oom_kills()
        try:
            self._warm_up(job)
            future = self._submit(attempt, job, self.seat)
            result = future.result(self.timeout and self.timeout * len(job.runs))
        except WriteError:
            raise
        except Exception as error:
            self._stop_worker()
            if self._closed:
                raise SlotClosed from None
            return self._explain(error, _oom_kills() > oom_kills)
        self._last = job, isinstance(result, Failure)
        return result

    def _may_follow(self, job: Job, last: Job, failed: bool) -> bool:
        """Whether the worker is fit for the job. A plugin, or an error, can leave global state."""
        new, old = job.runs[0], last.runs[0]
        if failed:
            return (new.code, new.params, new.data) == (old.code, old.params, old.data)
        return last.built_in or new.code == old.code

    def _warm_up(self, job: Job) -> None:
        """Wait for a live worker, so that start-up never counts against a timeout."""
        arguments = (job.runs[0], job.plugin_file, self.seat.device, self.timeout is not None)
        try:
            self._submit(warm_up, *arguments).result()
        except BrokenExecutor:  # it died while idle, which is no fault of the job
            self._stop_worker()
            self._submit(warm_up, *arguments).result()

    def _submit(self, function: Callable[..., Any], *arguments: object) -> Future:
        with self._lock:
            if self._closed:
                raise SlotClosed
            self._executor = self._executor or start_process(self.seat.threads)
            return self._executor.submit(function, *arguments)

    def _stop_worker(self) -> None:
        with self._lock:
            executor, self._executor, self._last = self._executor, None, None
            if executor is not None:
                executor.shutdown(kill_workers=True)

    def _explain(self, error: Exception, system_killed: bool) -> Failure:
        if isinstance(error, TimeoutError):
            return Failure(f"it ran past the limit of {self.timeout:g} s a run", timed_out=True)
        if not isinstance(error, BrokenExecutor):
            return Failure.of(error)
        codes = "".join(re.findall(r"exit codes of the workers are \{(.*)\}", str(error)))
        if "SIGKILL" in codes and system_killed:
            return Failure("the system ran out of memory and killed its process", "oom")
        return Failure(f"its process crashed: {codes or 'no exit code'}")


def _oom_kills() -> int:
    with suppress(OSError, IndexError):
        return int(re.findall(r"oom_kill (\d+)", Path("/proc/vmstat").read_text())[0])
    return 0
