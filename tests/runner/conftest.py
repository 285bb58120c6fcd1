import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from pubench.api import benchmark

PATIENCE = 120  # seconds; only a failing test waits this long


class Lab:
    """A folder with a dataset, the faulty plugin and a results folder, and commands run on them."""

    def __init__(self, folder, graph):
        self.folder, self.results, self.commands = folder, folder / "results", []
        self.plugin = shutil.copy(Path(__file__).with_name("faulty_plugin.py"), folder)
        self.dataset = str(folder / "graph.npz")
        np.savez(self.dataset, x=graph.x, edge_index=graph.edge_index, y=graph.y)

    def cells(self, methods, **options):
        defaults = {"datasets": self.dataset, "seeds": 4, "jobs": 1, "device": "cpu"}
        return benchmark(methods, plugins=[self.plugin], **defaults | options).cells

    def uninterrupted(self, **options):
        """The scores of `steady`, worked out in this process."""
        [cell] = self.cells("steady", debug=True, **options)
        for mark in self.folder.glob("at-*"):
            mark.unlink()
        return cell.values("auroc")

    def start(self, methods, *more):
        words = ["run", "--methods", methods, "--datasets", self.dataset, "--plugin", self.plugin]
        words += ["--seeds", "4", "--jobs", "1", "--device", "cpu", "--format", "json", *more]
        command = subprocess.Popen(
            [sys.executable, "-m", "pubench", *words],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # CI may ignore it
        )
        self.commands.append(command)
        return command

    def finish(self, command):
        """The status, output and messages. It returns only when no child holds the pipes."""
        output, messages = command.communicate(timeout=PATIENCE)
        return command.returncode, output, messages

    def hold(self, place):
        (self.folder / f"hold-{place}").touch()

    def release(self, place):
        (self.folder / f"hold-{place}").unlink()

    def visitors(self, place):
        """The process, and its parent, of each arrival at a checkpoint of the plugin."""
        marks = self.folder.glob(f"at-{place}-*")
        return [tuple(map(int, mark.name.split("-")[-2:])) for mark in marks]

    def stored(self):
        return {path: path.read_bytes() for path in self.results.glob("runs/*.json")}

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)
        return value

    def wait_for_end(self, pids):
        assert pids
        self.wait_for(lambda: not any(map(_is_running, pids)))


def _is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def lab(tmp_path, communities):
    lab = Lab(tmp_path, communities)
    yield lab
    for hold in tmp_path.glob("hold-*"):
        hold.unlink()
    for command in lab.commands:
        if command.poll() is None:
            os.killpg(command.pid, signal.SIGKILL)


@pytest.fixture
def faults():
    """For each fault of the plugin, the status of its cell and a part of its message."""
    return {
        "raise": ("failed", "ValueError: no good (at "),
        "exit": ("failed", "SystemExit"),
        "interrupt": ("failed", "KeyboardInterrupt"),
        "own_timeout": ("failed", "TimeoutError: my own"),
        "crash": ("failed", "its process crashed"),
        "not_a_number": ("failed", "hold NaN"),
        "shape": ("failed", "shape (152,), not (151,)"),
        "artifact": ("failed", "must be an array of numbers or text"),
        "memory": ("oom", "MemoryError"),
    }
