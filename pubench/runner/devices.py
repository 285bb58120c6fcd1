"""Choosing devices, and sharing them and the CPU's threads out among slots."""

import logging
import os
import re
import shutil
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from pubench.core.errors import UsageError

WORKER_BYTES = 600 << 20  # an idle worker, with torch and Numba loaded
BYTES_PER_ITEM = 100  # for each stored feature value, node and edge of the largest graph
DRIVER_FILES = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")  # NVIDIA's, WSL's and AMD's
PROBE_SECONDS = 120

log = logging.getLogger("pubench")


@dataclass(frozen=True)
class Allocation:
    """What one slot may use."""

    device: str
    threads: int


def resolve_devices(device: str, in_process: bool = False) -> list[str]:
    """This machine's devices that `auto`, `cpu`, `cuda` or a list such as `cuda:0,cuda:1` means."""
    return choose_devices(device, probe_gpus(in_process) if wants_gpu(device) else [], "here")


def wants_gpu(device: str) -> bool:
    return _names(device) != ["cpu"]


def choose_devices(device: str, faults: Sequence[str], where: str) -> list[str]:
    """The devices that a request means, given why each listed GPU cannot start, if it cannot."""
    names = _names(device)
    working = [f"cuda:{index}" for index, fault in enumerate(faults) if not fault]
    broken = {f"cuda:{index}": fault for index, fault in enumerate(faults) if fault}
    if names == ["cpu"] or set(names) <= set(working):
        return names
    if names == ["auto"] or (names == ["cuda"] and working):
        if broken:
            log.warning(f"Using {', '.join(working) or 'the CPU'}: {_explain(broken, where)}.")
        return working or ["cpu"]
    if not all(re.fullmatch(r"cuda(:\d+)?", name) for name in names):
        reason = "it is not a device"
    elif asked := {gpu: broken[gpu] for gpu in broken if gpu in names or "cuda" in names}:
        reason = _explain(asked, where)
    else:
        seen = {0: "no CUDA GPU", 1: "1 CUDA GPU"}.get(len(faults), f"{len(faults)} CUDA GPUs")
        reason = f"torch sees {seen} {where}"
    choices = ["auto", "cpu", "cuda", *working] if working else ["auto", "cpu"]
    raise UsageError(
        f"Cannot use the device {device!r}: {reason}. Choose from: {', '.join(choices)}."
    )


def _names(device: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in str(device).lower().split(",")))


def _explain(broken: dict[str, str], where: str) -> str:
    faults = "; ".join(dict.fromkeys(broken.values()))
    return f"{', '.join(broken)} cannot start {where} ({faults})"


def probe_gpus(in_process: bool = False) -> list[str]:
    """For each GPU that torch lists, why it cannot start, or nothing if it can.

    A probe holds some of each GPU's memory until its process ends, so by default it has its own.
    """
    if not _may_have_gpus():
        return []
    return _try_gpus() if in_process else _try_gpus_in_worker()


def _may_have_gpus() -> bool:
    """Most machines can be ruled out without the second that it takes to import torch."""
    if torch := sys.modules.get("torch"):
        return torch.cuda.device_count() > 0
    has_driver = any(Path(file).exists() for file in DRIVER_FILES) or shutil.which("nvidia-smi")
    return bool(has_driver) and not version("torch").endswith("+cpu")


@cache
def _try_gpus_in_worker() -> list[str]:
    from pubench.runner.process import Crash, Worker

    worker = Worker(threads=1)
    try:
        return worker.call(_try_gpus, timeout=PROBE_SECONDS)
    except Crash as crash:
        return [f"its process crashed: {crash}"]
    except TimeoutError:
        return [f"no answer in {PROBE_SECONDS} s"]
    finally:
        worker.stop()


def _try_gpus() -> list[str]:
    import torch

    def fault(index: int) -> str:
        try:
            with warnings.catch_warnings(action="ignore"):  # they say it again, at length
                torch.ones(2, device=f"cuda:{index}").sum().item()
        except Exception as error:
            return (str(error).strip() or repr(error)).splitlines()[0].rstrip(".")
        return ""

    return [fault(index) for index in range(torch.cuda.device_count())]


def count_cores() -> int:
    """The cores that this process may use, under any container or job limit."""
    from joblib import cpu_count

    return cpu_count()


def default_jobs(gpu_slots: int, largest_graph: int) -> int:
    """CPU slots: one for each core that no GPU's slot takes, as far as memory allows."""
    import psutil

    fitting = psutil.virtual_memory().available // (WORKER_BYTES + BYTES_PER_ITEM * largest_graph)
    return max(1, min(count_cores(), fitting) - gpu_slots)


def allocate(devices: list[str], cores: int) -> list[Allocation]:
    """For the device of each slot, an equal share of the cores."""
    threads = max(1, cores // len(devices))
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        threads = min(threads, max(1, int(limit)))
    return [Allocation(device, threads) for device in devices]


def allocate_on_node(devices: list[str], threads: int, rank: int, workers: int) -> list[Allocation]:
    """For the `rank`-th of a node's Dask workers: its GPUs, and the CPU for its other threads."""
    gpus = [device for device in devices if device != "cpu"]
    if gpus:
        gpus = (gpus[rank::workers] or [gpus[rank % len(gpus)]])[:threads]
    cpus = max(1, threads - len(gpus)) if "cpu" in devices else 0
    return allocate(gpus + ["cpu"] * cpus, threads)


def device_type(device: str) -> str:
    return device.partition(":")[0]
