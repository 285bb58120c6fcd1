"""Sharing a kernel's rows among torch's threads, where there is enough work to repay it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numpy as np
import torch

WORK_PER_THREAD = 10_000_000  # multiply-adds; handing over less costs more than it saves


def over_rows(
    kernel: Callable[..., None], rows: int | np.ndarray, work: int, *arguments: object
) -> None:
    """Call `kernel(first, last, *arguments)` over all the rows.

    `rows` is their number or, where their costs differ, the running total of those costs from 0.
    """
    count = rows if isinstance(rows, int) else len(rows) - 1
    threads = work // WORK_PER_THREAD
    if threads <= 1 or (threads := min(threads, torch.get_num_threads())) == 1:
        return kernel(0, count, *arguments)
    costs = np.arange(count + 1) if isinstance(rows, int) else rows
    cuts = np.searchsorted(costs, np.arange(threads, dtype=costs.dtype) * (costs[-1] // threads))
    pool = _pool(torch.get_num_threads())
    own, *others = pairwise([*cuts.tolist(), count])
    futures = [pool.submit(kernel, *span, *arguments) for span in others]
    kernel(*own, *arguments)
    for future in futures:
        future.result()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, initializer=torch.set_flush_denormal, initargs=(True,))
