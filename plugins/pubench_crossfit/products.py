"""A sparse product for large graphs, where SciPy's waits on memory at every edge."""

import numpy as np

from pubench import nn
from pubench.nn.simd import prefetch

AHEAD = 16  # edges
LINE = 16  # floats in a cache line


@nn.kernel
def neighbor_sums(
    starts: np.ndarray, indices: np.ndarray, weights: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """`links @ values` for the rows of a CSR matrix whose bounds are `starts`."""
    width, last, flat = values.shape[1], len(indices) - 1, values.ravel()
    sums = np.zeros((len(starts) - 1, width), np.float32)
    for row in range(len(sums)):
        if width <= 4:  # so few sums stay in registers
            at1, at2, at3 = min(1, width - 1), min(2, width - 1), width - 1
            sum0 = sum1 = sum2 = sum3 = np.float32(0)
            for edge in range(starts[row], starts[row + 1]):
                prefetch(flat, indices[min(edge + 2 * AHEAD, last)] * width)
                weight, value = weights[edge], values[indices[edge]]
                sum0 += weight * value[0]
                sum1 += weight * value[at1]
                sum2 += weight * value[at2]
                sum3 += weight * value[at3]
            sums[row, 0], sums[row, at1], sums[row, at2], sums[row, at3] = sum0, sum1, sum2, sum3
            continue
        total = sums[row]
        for edge in range(starts[row], starts[row + 1]):
            for offset in range(0, width + LINE - 1, LINE):
                prefetch(flat, indices[min(edge + AHEAD, last)] * width + offset)
            weight, value = weights[edge], values[indices[edge]]
            for column in range(width):
                total[column] += weight * value[column]
    return sums
