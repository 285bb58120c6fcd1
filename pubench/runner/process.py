"""The life of a worker process: how it starts, and why it never outlives its parent."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from pathlib import Path

from joblib.externals.loky import ProcessPoolExecutor, process_executor

PR_SET_PDEATHSIG = 1
THREAD_VARIABLES = ("OMP", "MKL", "OPENBLAS", "NUMBA")
ENVIRONMENT = {
    # Keep freed memory: faulting large temporaries in again takes up to half of a step.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
}


def start_process(threads: int) -> ProcessPoolExecutor:
    """An executor with one worker. On Linux the worker ends with the thread that calls this."""
    multiprocessing.current_process().daemon = False  # a daemon, as under Dask, may have no child
    limits = {f"{name}_NUM_THREADS": str(threads) for name in THREAD_VARIABLES}
    executor = ProcessPoolExecutor(
        1, initializer=_initialize, initargs=(os.getpid(),), env=ENVIRONMENT | limits
    )
    with _ctrl_c_blocked():
        executor.submit(os.getpid)
    return executor


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """A child inherits the block, so Ctrl-C cannot reach it even while Python starts."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # loky would do this inside the block, and it unblocks
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _initialize(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    os.dup2(2, 1)  # what a plugin prints must not get into the results
    sys.stdout = sys.stderr
    # Loky takes 300 MB of growth, such as importing PyG, for a leak and replaces the worker.
    process_executor._MAX_MEMORY_LEAK_SIZE = 1 << 40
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
