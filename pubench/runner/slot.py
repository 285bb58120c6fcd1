"""A slot: one supervised worker process with a fixed device.

`joblib.Parallel` gives up on every task when one worker dies. A slot has an executor to itself,
so a crash or a timeout costs only the job in hand, and the next job gets a new worker.
"""

import ctypes
import os
import re
import signal
import sys
import threading
import time
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from pathlib import Path

from joblib.externals.loky import ProcessPoolExecutor

from pubench.results.record import Record
from pubench.runner.devices import Seat
from pubench.runner.jobs import Job
from pubench.runner.worker import retry_in_halves, run_job

PR_SET_PDEATHSIG = 1
THREAD_VARIABLES = ("OMP", "MKL", "OPENBLAS", "NUMBA")
ENVIRONMENT = {
    # Keep freed memory: faulting large temporaries in again takes up to half of a step.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    # So that loky does not take that memory for a leak, and replace the worker.
    "LOKY_MAX_MEMORY_LEAK_SIZE": str(1 << 40),
}


class Slot:
    """Call `run` from one thread, and keep it alive until `close`: the worker ends with it."""

    def __init__(self, seat: Seat, timeout: float | None = None) -> None:
        self.seat, self.timeout = seat, timeout
        self._executor: ProcessPoolExecutor | None = None
        self._lock = threading.Lock()
        self._closed = False

    def run(self, job: Job) -> list[Record]:
        """The job's records, whatever becomes of the worker."""
        oom_kills, start = _oom_kills(), time.perf_counter()
        try:
            future = self._ready().submit(run_job, job, self.seat)
            return future.result(self.timeout and self.timeout * len(job.runs))
        except TimeoutError:
            self._stop_worker()
            error = f"it ran past the limit of {self.timeout:g} s a run"
            return job.fail("failed", error, self.seat, time.perf_counter() - start)
        except BrokenExecutor as crash:
            if self._closed:
                raise
            self._stop_worker()
            codes = "".join(re.findall(r"exit codes of the workers are \{(.*)\}", str(crash)))
        status, error = "failed", f"its process crashed: {codes or 'no exit code'}"
        if "SIGKILL" in codes and _oom_kills() > oom_kills:
            status, error = "oom", "the system ran out of memory and killed its process"
        seconds = time.perf_counter() - start
        return retry_in_halves(job, self.run) or job.fail(status, error, self.seat, seconds)

    def close(self) -> None:
        """End the worker at once. Any thread may call this."""
        self._closed = True
        self._stop_worker()

    def _ready(self) -> ProcessPoolExecutor:
        """An executor whose worker has started, so that start-up never counts against a timeout."""
        with self._lock:
            if self._closed:
                raise BrokenExecutor("the slot is closed")
            if self._executor is not None:
                return self._executor
            threads = {f"{name}_NUM_THREADS": str(self.seat.threads) for name in THREAD_VARIABLES}
            executor = self._executor = ProcessPoolExecutor(
                1, initializer=_start_worker, initargs=(os.getpid(),), env=ENVIRONMENT | threads
            )
            started = executor.submit(_warm_up, self.seat.device)
        started.result()
        return executor

    def _stop_worker(self) -> None:
        with self._lock:
            executor, self._executor = self._executor, None
            if executor is not None:
                executor.shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    os.dup2(2, 1)  # what a plugin prints must not get into the results
    sys.stdout = sys.stderr
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):  # when memory runs out, the kernel should pick us, not the parent
            Path("/proc/self/oom_score_adj").write_text("1000")
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()


def _exit_with_parent(parent: int) -> None:
    """For other systems, and for a parent that died before the signal was set."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _warm_up(device: str) -> None:
    import torch

    if device != "cpu":
        torch.cuda.set_device(device)


def _oom_kills() -> int:
    with suppress(OSError, IndexError):
        return int(re.findall(r"oom_kill (\d+)", Path("/proc/vmstat").read_text())[0])
    return 0
