"""Choosing devices, and sharing them and the CPU's threads out among slots."""

import re
from dataclasses import dataclass
from importlib.metadata import version

from pubench.errors import UsageError

WORKER_BYTES = 600 << 20  # an idle worker, with torch and Numba loaded
BYTES_PER_ITEM = 100  # for each stored feature value, node and edge of the largest graph


@dataclass(frozen=True)
class Seat:
    """What one slot may use."""

    device: str
    threads: int


def resolve_devices(device: str) -> list[str]:
    """The devices that `auto`, `cpu`, `cuda` or a list such as `cuda:0,cuda:1` stands for."""
    names = list(dict.fromkeys(name.strip() for name in str(device).lower().split(",")))
    if names == ["cpu"]:
        return names
    gpus = [f"cuda:{index}" for index in range(count_gpus())]
    if names == ["auto"] or (names == ["cuda"] and gpus):
        return gpus or ["cpu"]
    if set(names) <= set(gpus):
        return names
    wants_gpu = all(re.fullmatch(r"cuda(:\d+)?", name) for name in names)
    reason = f"torch sees {len(gpus) or 'no'} CUDA GPU here" if wants_gpu else "it is not a device"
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
    from joblib import cpu_count

    if devices != ["cpu"]:
        return len(devices)
    fitting = psutil.virtual_memory().available // (WORKER_BYTES + BYTES_PER_ITEM * largest_graph)
    return max(1, min(cpu_count(), fitting))


def assign_seats(devices: list[str], slots: int, cores: int) -> list[Seat]:
    """Deal the devices out in turn, with an equal share of the cores each."""
    return [Seat(devices[slot % len(devices)], max(1, cores // slots)) for slot in range(slots)]
