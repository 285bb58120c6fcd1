"""A slot: one supervised worker process with a fixed device.

`joblib.Parallel` gives up on every task when one worker dies. A slot has a process to itself,
so a crash or a timeout costs only the job in hand, and the next job gets a new worker.
"""

import logging
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from pubench.runner.devices import Allocation
from pubench.runner.jobs import Failure, Job, Outcome
from pubench.runner.process import Crash, Worker
from pubench.runner.worker import attempt, warm_up

log = logging.getLogger("pubench")


class SlotClosed(Exception):
    """The slot was closed before its job was done."""


class Slot:
    """Use `run` from one thread at a time."""

    def __init__(self, allocation: Allocation, timeout: float | None = None) -> None:
        self.allocation, self.timeout = allocation, timeout
        self._worker: Worker | None = None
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
            yield job.fail(result, self.allocation, time.perf_counter() - start)

    def finish(self) -> None:
        """Close, but leave the worker for a later call if it holds no GPU and no plugin's state."""
        with self._lock:
            if self._worker and self._last and self.allocation.device == "cpu":
                job, failed = self._last
                if job.built_in and not failed:
                    self._worker.leave_idle()
                    self._worker = None
        self.close()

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
            timeout = self.timeout and self.timeout * len(job.runs)
            result = self._live_worker().call(attempt, job, self.allocation, timeout=timeout)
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
        device, timed = self.allocation.device, self.timeout is not None
        arguments = (job.without_graph(), device, timed)
        try:
            self._live_worker().call(warm_up, *arguments)
        except Crash:  # it died while idle, which is no fault of the job
            self._stop_worker()
            self._live_worker().call(warm_up, *arguments)

    def _live_worker(self) -> Worker:
        with self._lock:
            if self._closed:
                raise SlotClosed
            self._worker = self._worker or Worker.take(self.allocation.threads)
            return self._worker

    def _stop_worker(self) -> None:
        with self._lock:
            worker, self._worker, self._last = self._worker, None, None
            if worker is not None:
                worker.stop()

    def _explain(self, error: Exception, system_killed: bool) -> Failure:
        if isinstance(error, TimeoutError):
            return Failure(f"it ran past the limit of {self.timeout:g} s a run", timed_out=True)
        if not isinstance(error, Crash):
            return Failure.of(error)
        if str(error) == "SIGKILL" and system_killed:
            return Failure("the system ran out of memory and killed its process", "oom")
        return Failure(f"its process crashed: {error}")


def _oom_kills() -> int:
    with suppress(OSError, IndexError):
        return int(re.findall(r"oom_kill (\d+)", Path("/proc/vmstat").read_text())[0])
    return 0
