"""Workers: how they end, and when one may serve a later call."""

import os
import subprocess
import sys
from importlib import import_module

import psutil
import pytest

from pubench.runner import process
from pubench.runner.process import Crash, Worker


@pytest.fixture
def worker():
    worker = Worker(threads=1)
    yield worker
    worker.stop()


def test_a_call_gives_its_value_its_error_or_its_exit_code(worker):
    assert worker.call(os.getenv, "OMP_NUM_THREADS") == "1"
    with pytest.raises(ZeroDivisionError):
        worker.call(lambda: 1 / 0)
    with pytest.raises(Crash, match="exit code 3"):
        worker.call(os._exit, 3)


def test_stopping_ends_the_workers_children_too(worker, lab):
    command = [sys.executable, "-c", "import time; time.sleep(600)"]
    pids = worker.call(lambda: [os.getpid(), subprocess.Popen(command).pid])
    worker.stop()
    lab.wait_for_end(pids)


def test_a_worker_ends_with_its_parent_where_an_orphan_keeps_the_parents_id(worker):
    def watch_as_on_windows(parent):
        os.getppid = lambda: parent
        process.exit_with(parent)

    command = [sys.executable, "-c", "input()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as parent:
        worker.call(os.getpid)
        with pytest.raises(TimeoutError):
            worker.call(watch_as_on_windows, parent.pid, timeout=0.2)
        parent.kill()
    with pytest.raises(Crash, match="exit code 1"):
        worker.call(os.getpid, timeout=120)


@pytest.mark.parametrize("change", ["nothing", "threads", "environment", "folder", "source"])
def test_an_idle_worker_serves_again_only_if_nothing_changed(change, tmp_path, monkeypatch):
    (source := tmp_path / "loaded.py").write_text("VALUE = 1")
    monkeypatch.syspath_prepend(tmp_path)
    first = Worker(threads=1)
    pid = first.call(lambda: import_module("loaded") and os.getpid())
    first.leave_idle()
    match change:
        case "environment":
            monkeypatch.setenv("ANYTHING", "else")
        case "folder":
            monkeypatch.chdir(tmp_path)
        case "source":
            source.write_text("VALUE = 2")
    second = Worker.take(threads=2 if change == "threads" else 1)
    assert (second is first) == psutil.pid_exists(pid) == (change == "nothing")
    second.stop()


def test_an_idle_worker_ends_by_itself(worker, lab, monkeypatch):
    monkeypatch.setattr(process, "IDLE_SECONDS", 0.01)
    pid = worker.call(os.getpid)
    worker.leave_idle()
    lab.wait_for_end([pid])


def test_later_calls_share_a_worker_until_it_has_run_a_plugin(lab, monkeypatch):
    started, start = [], Worker.__init__
    monkeypatch.setattr(Worker, "__init__", lambda *given: started.append(start(*given)))
    for seed in range(2):
        lab.cells("logreg", task="ssl", seeds=[seed])
    lab.cells("steady", seeds=[0])
    assert len(started) == 1
    lab.cells("steady", seeds=[1])
    assert len(started) == 2
