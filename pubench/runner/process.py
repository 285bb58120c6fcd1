"""A worker process: it answers calls, never outlives its parent, and may wait for later work."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NoReturn

import cloudpickle
import psutil
from joblib.externals.loky.backend import get_context
from joblib.externals.loky.backend import resource_tracker as loky_tracker

IDLE_SECONDS = 60
PR_SET_PDEATHSIG = 1
THREAD_VARIABLES = ("OMP", "MKL", "OPENBLAS", "NUMBA")
ENVIRONMENT = {
    # Keep freed memory: faulting large temporaries in again takes up to half of a step.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
}

_idle: dict["Worker", threading.Timer] = {}
_lock = threading.RLock()  # also keeps two threads from collecting one exit code
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)


class Crash(Exception):
    """The worker's process ended during a call. The text is its signal or exit code."""


class Worker:
    """Use `call` from one thread at a time. Any thread may use `stop`."""

    def __init__(self, threads: int) -> None:
        self._inherited, self._started = _inherited(threads), time.time()
        self._stopped = threading.Event()
        self._connection, theirs = multiprocessing.Pipe()
        limits = {f"{name}_NUM_THREADS": str(threads) for name in THREAD_VARIABLES}
        # Unlike the standard library's, loky's processes do not run the user's script again.
        self._process = get_context("loky").Process(
            target=_serve, args=(theirs, os.getpid()), env=ENVIRONMENT | limits, daemon=True
        )
        running: Future[None] = Future()
        threading.Thread(target=self._start, args=(running,), daemon=True).start()
        with theirs:
            running.result()

    @classmethod
    def take(cls, threads: int) -> "Worker":
        """An idle worker if it would act as a new one does, which spares its imports."""
        while worker := _pop_idle():
            with suppress(Crash):
                same = worker._inherited == _inherited(threads)
                if same and not worker.call(_source_changed_since, worker._started):
                    return worker
            worker.stop()
        return cls(threads)

    def call(self, function: Callable[..., Any], *args: Any, timeout: float | None = None) -> Any:
        """What the function returns or raises in the worker, or else `Crash` or `TimeoutError`."""
        message = cloudpickle.dumps((function, args))
        try:
            self._connection.send_bytes(message)
            ready = wait([self._connection, self._process.sentinel], timeout)
            reply = self._connection.recv_bytes() if self._connection in ready else None
        except (OSError, EOFError):
            self._crashed()
        if not ready:
            raise TimeoutError
        if reply is None:
            self._crashed()
        value, error = cloudpickle.loads(reply)
        if error is not None:
            raise error
        return value

    def leave_idle(self) -> None:
        """Give the worker up. It ends unless `take` wants it soon."""
        timer = threading.Timer(IDLE_SECONDS, self._expire)
        timer.daemon = True
        with _lock:
            _idle[self] = timer
        timer.start()

    def stop(self) -> None:
        """End the process, and any that it started."""
        with _lock:
            if self._process.is_alive():
                with suppress(psutil.NoSuchProcess):
                    process = psutil.Process(self._process.pid)
                    for each in [process, *process.children(recursive=True)]:
                        with suppress(psutil.NoSuchProcess):
                            each.kill()
            self._process.join()
        self._stopped.set()

    def _start(self, running: Future[None]) -> None:
        try:
            multiprocessing.current_process().daemon = False  # as Dask's are, it may have no child
            with _lock:
                if sys.platform != "win32":
                    resource_tracker.ensure_running()  # their start would undo the block below
                    loky_tracker.ensure_running()
                    # The child inherits the block, so Ctrl-C cannot reach it as Python starts.
                    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                self._process.start()
        except Exception as error:
            return running.set_exception(error)
        running.set_result(None)
        self._stopped.wait()  # on Linux, the worker ends with the thread that started it

    def _expire(self) -> None:
        with _lock:
            if _idle.get(self) is threading.current_thread():
                del _idle[self]
                self.stop()

    def _crashed(self) -> NoReturn:
        self.stop()
        code = self._process.exitcode
        signals = {-each.value: each.name for each in signal.Signals}
        raise Crash(signals.get(code, f"exit code {code}")) from None


def _inherited(threads: int) -> tuple:
    """What a new process would take from this one."""
    return threads, dict(os.environ), Path.cwd(), list(sys.path)


def _pop_idle() -> Worker | None:
    with _lock:
        if not _idle:
            return None
        worker, timer = _idle.popitem()
    timer.cancel()
    return worker


def _source_changed_since(moment: float) -> bool:
    modules = [module for module in list(sys.modules.values()) if hasattr(module, "__dict__")]
    files = [Path(file) for module in modules if (file := vars(module).get("__file__"))]
    stats = (file.stat() for file in files if file.is_absolute() and file.exists())
    return any(max(stat.st_mtime, stat.st_ctime) >= moment for stat in stats)


def _serve(connection: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    multiprocessing.current_process().daemon = False  # a method may start processes of its own
    os.dup2(2, 1)  # what a plugin prints must not get into the results
    sys.stdout = sys.stderr
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):  # when memory runs out, the kernel should pick us, not the parent
            Path("/proc/self/oom_score_adj").write_text("1000")
    threading.Thread(target=exit_with, args=(parent,), daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(_answer(connection.recv_bytes()))


def _answer(message: bytes) -> bytes:
    try:
        function, args = cloudpickle.loads(message)
        return cloudpickle.dumps((function(*args), None))
    except Exception as error:
        return cloudpickle.dumps((None, error))


def exit_with(parent: int) -> None:
    """End this process once `parent` has. On Windows an orphan keeps its parent's id."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while os.getppid() == parent and process.is_running():
            time.sleep(0.5)
    os._exit(1)
