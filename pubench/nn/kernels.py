"""CPU kernels behind the operators.

Arrays are C-contiguous float32 with the seeds first, and widths are multiples of `LANES`. Each sum
runs in a fixed order within one seed, so that a result never depends on the other seeds, or on how
the rows `first:last` are shared out among threads.
"""

import numpy as np
from numpy import ndarray as Array

from pubench.nn.simd import LANES, add, fma, gate, kernel, load, splat, store, total

INNER_BLOCK = 128  # with ROW_BLOCK, keeps both factors of a dense product in the L1 cache
ROW_BLOCK = 32


@kernel
def sparse_product(
    first: int,
    last: int,
    rows: Array,
    starts: Array,
    columns: Array,
    values: Array,
    x: Array,
    bias: Array,
    relu: bool,
    out: Array,
) -> None:
    """`out[s] = matrix @ x[s] + bias[s]`, for a CSR matrix whose i-th stored row is `rows[i]`."""
    seeds, inner, width = x.shape
    for seed in range(seeds):
        for i in range(first, last):
            start, end = starts[i], starts[i + 1]
            for lane in range(0, width, LANES):
                at = seed * inner * width + lane
                # Two sums, so that one addition need not wait for the last.
                even, odd = load(bias, seed * width + lane), splat(0)
                k = start
                while k + np.uint64(1) < end:
                    even = fma(splat(values[k]), load(x, at + columns[k] * width), even)
                    k += np.uint64(1)
                    odd = fma(splat(values[k]), load(x, at + columns[k] * width), odd)
                    k += np.uint64(1)
                if k < end:
                    even = fma(splat(values[k]), load(x, at + columns[k] * width), even)
                row = add(even, odd)
                to = (seed * out.shape[1] + rows[i]) * width + lane
                store(out, to, gate(row, row) if relu else row)


@kernel
def dense_product(
    first: int, last: int, a: Array, transposed: bool, b: Array, bias: Array, relu: bool, out: Array
) -> None:
    """`out[s] = a[s] @ b[s] + bias[s]`, or with `a[s].T`. An `a` of one seed serves them all."""
    seeds, inner, width = b.shape
    rows = out.shape[1]
    row_step, step = (1, np.uint64(rows)) if transposed else (inner, np.uint64(1))
    flat = a.reshape(-1)
    for seed in range(seeds):
        base = (seed % len(a)) * rows * inner
        for low in range(0, inner, INNER_BLOCK):
            high = min(low + INNER_BLOCK, inner)
            for block in range(first, last, ROW_BLOCK):
                for lane in range(0, width, LANES):
                    for i0 in range(block, min(block + ROW_BLOCK, last), 4):
                        # Four rows at once. Past the end, the last row is just computed again.
                        i1, i2, i3 = (
                            min(i0 + 1, last - 1),
                            min(i0 + 2, last - 1),
                            min(i0 + 3, last - 1),
                        )
                        to = seed * rows * width + lane
                        to0, to1, to2, to3 = (
                            to + i0 * width,
                            to + i1 * width,
                            to + i2 * width,
                            to + i3 * width,
                        )
                        if low == 0:
                            s0 = s1 = s2 = s3 = load(bias, seed * width + lane)
                        else:
                            s0, s1, s2, s3 = (
                                load(out, to0),
                                load(out, to1),
                                load(out, to2),
                                load(out, to3),
                            )
                        a0, a1 = np.uint64(base + i0 * row_step), np.uint64(base + i1 * row_step)
                        a2, a3 = np.uint64(base + i2 * row_step), np.uint64(base + i3 * row_step)
                        for k in range(low, high):
                            v, at = load(b, (seed * inner + k) * width + lane), np.uint64(k) * step
                            s0 = fma(splat(flat[a0 + at]), v, s0)
                            s1 = fma(splat(flat[a1 + at]), v, s1)
                            s2 = fma(splat(flat[a2 + at]), v, s2)
                            s3 = fma(splat(flat[a3 + at]), v, s3)
                        if relu and high == inner:
                            s0, s1, s2, s3 = gate(s0, s0), gate(s1, s1), gate(s2, s2), gate(s3, s3)
                        store(out, to0, s0)
                        store(out, to1, s1)
                        store(out, to2, s2)
                        store(out, to3, s3)


@kernel
def activation_gradient(grad: Array, out: Array, relu: bool, gated: Array, bias: Array) -> None:
    """Pass `grad` back through the ReLU that gave `out`, and add its rows to `bias`."""
    seeds, rows, width = grad.shape
    for seed in range(seeds):
        for block in range(0, rows, ROW_BLOCK):
            for lane in range(0, width, LANES):
                rows_sum = splat(0)
                for row in range(block, min(block + ROW_BLOCK, rows)):
                    at = (seed * rows + row) * width + lane
                    v = load(grad, at)
                    if relu:
                        v = gate(v, load(out, at))
                        store(gated, at, v)
                    rows_sum = add(rows_sum, v)
                store(bias, seed * width + lane, add(load(bias, seed * width + lane), rows_sum))


@kernel
def readout(x: Array, weight: Array, bias: Array, out: Array) -> None:
    """`out[s] = x[s] @ weight[s] + bias[s]`, with one number a row."""
    seeds, rows, width = x.shape
    for seed in range(seeds):
        for row in range(rows):
            at = (seed * rows + row) * width
            v = fma(load(x, at), load(weight, seed * width), splat(0))
            lane = LANES
            while lane < width:
                v = fma(load(x, at + lane), load(weight, seed * width + lane), v)
                lane += LANES
            out[seed, row] = total(v) + bias[seed]


@kernel
def readout_gradient(
    grad: Array, x: Array, weight: Array, x_grad: Array, weight_grad: Array, bias_grad: Array
) -> None:
    """Fill `x_grad`, and add to the other two gradients."""
    seeds, rows, width = x.shape
    for seed in range(seeds):
        for block in range(0, rows, ROW_BLOCK):
            for lane in range(0, width, LANES):
                at = seed * width + lane
                w, weight_sum, bias_sum = load(weight, at), splat(0), np.float32(0)
                for row in range(block, min(block + ROW_BLOCK, rows)):
                    g, to = grad[seed, row], (seed * rows + row) * width + lane
                    store(x_grad, to, fma(splat(g), w, splat(0)))
                    weight_sum = fma(splat(g), load(x, to), weight_sum)
                    bias_sum += g
                store(weight_grad, at, add(load(weight_grad, at), weight_sum))
            bias_grad[seed] += bias_sum


@kernel
def adam(weight: Array, grad: Array, mean: Array, square: Array, constants: Array) -> None:
    """One step of Adam over flat arrays."""
    beta1, beta2, rate, epsilon, decay = constants
    one = np.float32(1)
    for i in range(len(weight)):
        g = grad[i] + decay * weight[i]
        m = beta1 * mean[i] + (one - beta1) * g
        v = beta2 * square[i] + (one - beta2) * g * g
        mean[i], square[i] = m, v
        weight[i] -= rate * m / (np.sqrt(v) + epsilon)
