"""Choosing devices, and sharing them and the CPU's threads out among slots."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version

from pubench.core.errors import UsageError

WORKER_BYTES = 600 << 20  # an idle worker, with torch and Numba loaded
BYTES_PER_ITEM = 100  # for each stored feature value, node and edge of the largest graph


@dataclass(frozen=True)
class Seat:
    """What one slot may use."""

    device: str
    threads: int


def resolve_devices(device: str, count: Callable[[], int] | None = None) -> list[str]:
    """The devices that `auto`, `cpu`, `cuda` or a list such as `cuda:0,cuda:1` stands for.

    `count` gives the number of GPUs, where they are not this machine's.
    """
    names = list(dict.fromkeys(name.strip() for name in str(device).lower().split(",")))
    if names == ["cpu"]:
        return names
    gpus = [f"cuda:{index}" for index in range((count or count_gpus)())]
    if names == ["auto"] or (names == ["cuda"] and gpus):
        return gpus or ["cpu"]
    if set(names) <= set(gpus):
        return names
    wants_gpu = all(re.fullmatch(r"cuda(:\d+)?", name) for name in names)
    seen = f"torch sees {len(gpus) or 'no'} CUDA GPU{'s' * (len(gpus) > 1)}"
    reason = (
        f"{seen} {'on some worker' if count else 'here'}" if wants_gpu else "it is not a device"
    )
    choices = ["auto", "cpu", *["cuda"] * bool(gpus), *gpus]
    raise UsageError(
        f"Cannot use the device {device!r}: {reason}. Choose from: {', '.join(choices)}."
    )


def count_gpus() -> int:
    if version("torch").endswith("+cpu"):  # spares a cached command the import of torch
        return 0
    import torch

    return torch.cuda.device_count()


def default_jobs(devices: list[str], largest_graph: int) -> int:
    """One slot a GPU, or one a core as far as memory allows."""
    import psutil

    if devices != ["cpu"]:
        return len(devices)
    fitting = psutil.virtual_memory().available // (WORKER_BYTES + BYTES_PER_ITEM * largest_graph)
    return max(1, min(count_cores(), fitting))


def count_cores() -> int:
    """The cores that this process may use, under any container or job limit."""
    from joblib import cpu_count

    return cpu_count()


def assign_seats(devices: list[str], slots: int, cores: int) -> list[Seat]:
    """Deal the devices out in turn, with an equal share of the cores each."""
    threads = max(1, cores // slots)
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        threads = min(threads, max(1, int(limit)))
    return [Seat(devices[slot % len(devices)], threads) for slot in range(slots)]


def cluster_seats(devices: list[str], threads: int, rank: int, neighbours: int) -> list[Seat]:
    """The seats of the `rank`-th of a node's Dask workers: one a thread, or one a GPU."""
    if devices == ["cpu"]:
        return assign_seats(devices, threads, threads)
    share = devices[rank::neighbours] or [devices[rank % len(devices)]]
    return assign_seats(share, min(threads, len(share)), threads)
