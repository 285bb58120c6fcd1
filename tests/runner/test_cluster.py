"""A real Dask scheduler and two worker processes, on loopback."""

import errno
import json
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import distributed
import numpy as np
import psutil
import pytest

import pubench
from pubench import UsageError
from pubench.runner.cluster import connect, task_state
from pubench.runner.options import Options

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def started(folder, workers):
    """A client of a new cluster, and the scheduler's process."""
    file = str(folder / "scheduler.json")
    # So that Dask gives up on a task at the second death of its worker, and not the fourth.
    settings = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
    commands = [
        ["scheduler", "--port", "0"],
        ["worker", f"--nworkers={workers}", "--nthreads=1", f"--local-directory={folder}"],
    ]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *LOOPBACK, "--scheduler-file", file],
            env=settings,
            start_new_session=True,
        )
        for words in commands
    ]
    try:
        with distributed.Client(scheduler_file=file, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
            yield client, processes[0]
    finally:
        for process in processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with started(tmp_path_factory.mktemp("dask"), workers=2) as (client, _):
        yield client


@pytest.fixture
def address(cluster):
    cluster.wait_for_workers(2, timeout=120)
    return cluster.scheduler.address


def datasets_received(dask_worker):
    """How often the worker has got each dataset, from the scheduler or from a peer."""
    events = [event[:2] for event in dask_worker.state.log]
    return [key for key, what in events if what == "put-in-memory" and "dataset-" in key]


def test_a_cluster_gives_the_local_numbers_as_they_finish(lab, cluster, address):
    expected = lab.uninterrupted(seeds=8)
    before = cluster.run(datasets_received)
    for seed in range(8):
        lab.hold(f"seed{seed}")
    command = lab.start("steady", "--seeds", "8", "--scheduler", address, "--device", "auto")
    lab.wait_for(lambda: len(lab.visitors("seed?")) == 2)  # both workers are at it
    for seed in range(7):
        lab.release(f"seed{seed}")
    lab.wait_for(lab.stored)
    assert command.poll() is None
    lab.release("seed7")
    status, output, _ = lab.finish(command)
    assert status == 0 and json.loads(output)[0]["metrics"]["auroc"]["values"] == expected
    assert all(np.load(path)["score"].size for path in pubench.load_results().artifacts)
    children = dict(lab.visitors("seed?"))
    assert sorted(children.values()) == sorted(cluster.run(os.getpid).values())  # one each
    lab.wait_for_end(children)
    after = cluster.run(datasets_received)
    assert [len(after[worker]) - len(before[worker]) for worker in after] == [1, 1]


def test_a_class_from_a_notebook_reaches_the_workers(lab, address):
    script = f"""
import pubench
class Mine(pubench.Method):
    def fit(self, problem):
        return pubench.Prediction(problem.labeled_mask)
print(*pubench.run(Mine, {lab.dataset!r}, seeds=1, scheduler={address!r}).status)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "ok\n"


def test_workers_leave_the_results_folder_alone(lab, cluster):
    [cell] = lab.cells("remembering", seeds=1, scheduler=cluster.scheduler_file)
    assert cell.status == "ok" and not (lab.results / "memo").exists()


def test_a_full_disk_stops_the_command(lab, address, monkeypatch, recwarn):
    def refuse(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    lab.hold("seed1")
    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(UsageError, match="No space left on device"):
        lab.cells("steady", seeds=2, scheduler=address)
    lab.wait_for_end([pid for pid, _ in lab.visitors("seed?")])
    assert not [each for each in recwarn if each.category is UserWarning]


def test_a_faulty_method_costs_only_its_own_cell(lab, cluster, address, faults):
    expected, workers = lab.uninterrupted(seeds=1), cluster.run(os.getpid)
    chosen = {name: faults[name] for name in ("exit", "crash", "not_a_number", "memory")}
    methods = f"faulty[fault={'|'.join(chosen)}],vandal,steady"
    *faulty, _, steady = lab.cells(methods, seeds=1, scheduler=address)
    for cell, (verdict, cause) in zip(faulty, chosen.values(), strict=True):
        assert cell.status == verdict and cause in cell.failures[0].error
    assert steady.values("auroc") == expected
    [hung] = lab.cells("batched[hangs_over=0]", seeds=1, scheduler=address, timeout=0.2)
    assert "past the limit" in hung.failures[0].error
    assert cluster.run(os.getpid) == workers


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_leaves_nothing_running_on_the_cluster(lab, address, how):
    lab.hold("seed1")
    command = lab.start("steady", "--seeds", "2", "--scheduler", address)
    [(held, _)] = lab.wait_for(lambda: lab.stored() and lab.visitors("seed1"))
    command.send_signal(how)
    status, _, messages = lab.finish(command)
    lab.wait_for_end([held])
    assert len(lab.stored()) == 1 and "Traceback" not in messages
    assert status == (130 if how == signal.SIGINT else -how)


def test_dask_still_shows_a_task_that_it_was_cancelled(lab, cluster):
    """This rests on the worker's `state`, which Dask does not promise to keep."""
    mark = lab.folder / "state"

    def wait_for_another_state():
        worker = distributed.get_worker()
        mark.write_text(str(first := task_state(worker, "watched")))
        while (state := task_state(worker, "watched")) == first == "executing":
            time.sleep(0.02)
        mark.write_text(f"{first} {state}")

    future = cluster.submit(wait_for_another_state, key="watched")
    lab.wait_for(mark.exists)
    future.cancel()
    states = lab.wait_for(lambda: " " in (text := mark.read_text()) and text)
    assert states == "executing cancelled", "cluster.task_state no longer fits this Dask"


def test_a_connection_that_ends_with_a_message_unsent_logs_nothing(address, caplog, monkeypatch):
    dask_log = logging.getLogger("distributed")
    monkeypatch.setattr(dask_log, "handlers", [caplog.handler])
    level = dask_log.level

    async def cut(stream):
        stream.send({"op": "heartbeat-client"})
        stream.comm.abort()
        await stream.stopped.wait()

    with connect(address, Options()) as cluster:
        cluster.client.sync(cut, cluster.client.scheduler_comm)
    assert not caplog.records and dask_log.level == level


def test_killed_workers_lose_nothing(lab, cluster, address):
    expected = lab.uninterrupted(seeds=2)
    lab.hold("seed1")
    command = lab.start("steady", "--seeds", "2", "--scheduler", address)
    [first] = lab.wait_for(lambda: lab.stored() and lab.visitors("seed1"))
    for worker in cluster.run(os.getpid).values():  # and with them every copy of the dataset
        psutil.Process(worker).kill()
    [second] = lab.wait_for(lambda: set(lab.visitors("seed1")) - {first})
    psutil.Process(second[1]).kill()
    lab.wait_for_end([first[0], second[0]])
    lab.release("seed1")
    status, output, messages = lab.finish(command)
    assert status == 0, messages
    assert json.loads(output)[0]["metrics"]["auroc"]["values"] == expected


def test_a_lost_scheduler_is_reported(lab, tmp_path):
    lab.hold("seed1")
    with started(tmp_path, workers=1) as (client, scheduler):
        command = lab.start("steady", "--seeds", "2", "--scheduler", client.scheduler.address)
        [(held, _)] = lab.wait_for(lambda: lab.visitors("seed1"))
        client.close()
        scheduler.kill()
        status, _, messages = lab.finish(command)
        lab.wait_for_end([held])
    assert status == 2 and "The cluster failed" in messages and "Traceback" not in messages


def test_a_scheduler_that_is_not_there(lab, monkeypatch):
    monkeypatch.setattr("pubench.runner.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(UsageError, match="No Dask scheduler answered"):
            lab.cells("steady", scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    with pytest.raises(UsageError, match="does not exist"):
        lab.cells("steady", scheduler=str(lab.folder / "absent.json"))
    for wrong in ("tcp://127.0.0.1:port", ""):
        with pytest.raises(UsageError, match="scheduler"):
            lab.cells("steady", scheduler=wrong)


def test_without_dask_the_package_is_named(lab, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "pubench.runner.cluster", raising=False)
    with pytest.raises(UsageError, match=r"dask\[distributed\]"):
        lab.cells("steady", scheduler=str(lab.folder / "absent.json"))
