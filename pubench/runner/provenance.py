"""Where, when and with what a result was made."""

import platform
import re
import sys
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path

from pubench.plan.source_files import NUMERICAL_LIBRARIES
from pubench.results.record import Provenance
from pubench.runner.devices import Allocation


def provenance(
    allocation: Allocation, seconds: float, cpu_seconds: float = 0.0, name_gpu: bool = True
) -> Provenance:
    """Naming a GPU starts CUDA, which only a process that has used it may risk."""
    device = allocation.device
    return Provenance(
        finished=datetime.now(UTC).isoformat(timespec="microseconds"),
        seconds=seconds,
        cpu_seconds=cpu_seconds,
        peak_memory_mb=round(peak_memory_mb(), 1),
        hardware=hardware(device) if name_gpu or device == "cpu" else device,
        threads=allocation.threads,
        versions=versions(),
    )


def peak_memory_mb() -> float:
    """The most memory that this process has held."""
    if sys.platform == "linux":  # getrusage would count the parent's memory before the exec
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 2**10
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset / 2**20
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


@cache
def hardware(device: str = "cpu") -> str:
    if device != "cpu":
        import torch

        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    return models[0] if models else platform.processor() or platform.machine()


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("pubench", *NUMERICAL_LIBRARIES)}
    return {"python": platform.python_version()} | libraries
