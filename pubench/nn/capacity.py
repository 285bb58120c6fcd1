"""How many seeds to train at once."""

import psutil
import torch

CPU_BUDGET = 16 << 20  # past the size of a shared cache, more seeds make each one slower
GPU_SHARE = 0.5  # of the free memory, since the estimates are rough


def free_memory(device: str) -> int:
    """The bytes that can still be had on the device."""
    if torch.device(device).type != "cuda":
        return psutil.virtual_memory().available
    # The driver counts as taken what torch has freed but keeps for reuse.
    kept = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + kept


def seeds_at_once(floats_per_seed: int, device: str) -> int:
    """The number of seeds that suit the device, given the float32 values that one step holds."""
    on_gpu = torch.device(device).type == "cuda"
    budget = GPU_SHARE * free_memory(device) if on_gpu else CPU_BUDGET
    return max(1, int(budget // (4 * floats_per_seed)))
