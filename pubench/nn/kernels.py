"""CPU kernels behind the operators.

Arrays are C-contiguous float32, and widths are multiples of `LANES`. Each sum runs in a fixed order
within one seed, so that a result never depends on the other seeds, or on how the rows `first:last`
are shared out among threads.
"""

from typing import Any

import numpy as np
from llvmlite.binding import get_host_cpu_features
from numpy import ndarray as Array

from pubench.nn.jit import inlined, kernel
from pubench.nn.simd import LANES, add, aligned, fma, gate, load, prefetch, splat, store, total

ROW_BLOCK, INNER_BLOCK = 32, 64  # the pieces of a dense product that stay in the L1 cache
ROWS_AHEAD = 8
# Eight rows of sums keep both multipliers busy, but only AVX-512 has the registers for them.
EIGHT_ROWS = get_host_cpu_features().get("avx512f", False)
ROWS_AT_ONCE = 8 if EIGHT_ROWS else 4
CACHED_FLOATS = 1 << 20  # scattered reads from more than this wait for main memory


@kernel
def sparse_product(
    first: int, last: int, matrix: tuple[Array, ...], x: Array, bias: Array, relu: bool, out: Array
) -> None:
    """`out = matrix @ x + bias` for one seed. The i-th row stored is row `rows[i]`."""
    width, uncached = x.shape[1], x.size > CACHED_FLOATS
    if width == LANES and not uncached:  # as constants, they save a third of the instructions
        _sparse_rows(first, last, matrix, x, bias, relu, out, LANES, False)
    else:
        _sparse_rows(first, last, matrix, x, bias, relu, out, width, uncached)


@inlined
def _sparse_rows(
    first: int,
    last: int,
    matrix: tuple[Array, ...],
    x: Array,
    bias: Array,
    relu: bool,
    out: Array,
    width: int,
    uncached: bool,
) -> None:
    rows, starts, columns, values = matrix
    one = np.uint64(1)  # unsigned indices skip the test for a negative one
    for i in range(np.uint64(first), np.uint64(last)):
        start, end = starts[i], starts[i + one]
        if uncached and i + np.uint64(ROWS_AHEAD) < len(rows):
            later = i + np.uint64(ROWS_AHEAD)
            prefetch(out, rows[later] * width)
            for entry in range(starts[later], starts[later + one]):
                prefetch(x, columns[entry] * width)
        lane = 0
        while lane < width:
            # Two sums, so that one addition need not wait for the last.
            even, odd, k = load(bias, lane), splat(0), start
            while k + one < end:
                even = fma(splat(values[k]), load(x, columns[k] * width + lane), even)
                odd = fma(splat(values[k + one]), load(x, columns[k + one] * width + lane), odd)
                k += one + one
            if k < end:
                even = fma(splat(values[k]), load(x, columns[k] * width + lane), even)
            row = add(even, odd)
            store(out, rows[i] * width + lane, gate(row, row) if relu else row)
            lane += LANES


@kernel
def dense_product(
    first: int, last: int, a: Array, transposed: bool, b: Array, bias: Array, relu: bool, out: Array
) -> None:
    """`out = a @ b + bias` for one seed, or with `a.T`."""
    inner, width = b.shape
    row_step, step = (1, np.uint64(len(out))) if transposed else (inner, np.uint64(1))
    depth = INNER_BLOCK if transposed else inner  # either way, a is read once from end to end
    flat = a.reshape(-1)
    # Strips of b, copied end to end: rows a power of two apart would evict each other from L1.
    strips = aligned(depth * width)
    for low in range(0, inner, depth):
        count = min(depth, inner - low)
        for k in range(count):
            for lane in range(0, width, LANES):
                store(strips, lane * depth + k * LANES, load(b, (low + k) * width + lane))
        done = relu and low + count == inner
        for block in range(first, last, ROW_BLOCK):
            for lane in range(0, width, LANES):
                for row in range(block, min(block + ROW_BLOCK, last), ROWS_AT_ONCE):
                    upper, lower = _four_rows(row, last), _four_rows(row + 4, last)
                    s = t = _four_times(load(bias, lane))
                    if low:
                        s, t = _load_rows(out, upper, lane), _load_rows(out, lower, lane)
                    ahead = (
                        (low + depth) * len(out) + row * depth
                        if transposed
                        else (row + ROWS_AHEAD) * inner
                    )
                    for k in range(count):
                        prefetch(flat, ahead + ROWS_AT_ONCE * k)
                        v, at = load(strips, lane * depth + k * LANES), np.uint64(low + k) * step
                        s = _add_products(s, flat, upper, row_step, at, v)
                        if EIGHT_ROWS:
                            t = _add_products(t, flat, lower, row_step, at, v)
                    _store_rows(out, upper, lane, s, done)
                    if EIGHT_ROWS:
                        _store_rows(out, lower, lane, t, done)


@inlined
def _four_rows(row: int, last: int) -> tuple[int, ...]:
    """Past the end, the last row is just computed again."""
    return (
        min(row, last - 1),
        min(row + 1, last - 1),
        min(row + 2, last - 1),
        min(row + 3, last - 1),
    )


@inlined
def _four_times(v: Any) -> Any:
    return v, v, v, v


@inlined
def _load_rows(x: Array, rows: Any, lane: int) -> Any:
    width, (i0, i1, i2, i3) = x.shape[1], rows
    return (
        load(x, i0 * width + lane),
        load(x, i1 * width + lane),
        load(x, i2 * width + lane),
        load(x, i3 * width + lane),
    )


@inlined
def _add_products(sums: Any, a: Array, rows: Any, row_step: int, at: Any, v: Any) -> Any:
    return (
        fma(splat(a[np.uint64(rows[0] * row_step) + at]), v, sums[0]),
        fma(splat(a[np.uint64(rows[1] * row_step) + at]), v, sums[1]),
        fma(splat(a[np.uint64(rows[2] * row_step) + at]), v, sums[2]),
        fma(splat(a[np.uint64(rows[3] * row_step) + at]), v, sums[3]),
    )


@inlined
def _store_rows(out: Array, rows: Any, lane: int, sums: Any, relu: bool) -> None:
    for i in range(4):
        store(out, rows[i] * out.shape[1] + lane, gate(sums[i], sums[i]) if relu else sums[i])


@kernel
def activation_gradient(grad: Array, out: Array, relu: bool, gated: Array, bias: Array) -> None:
    """For one seed, pass `grad` back through the ReLU that gave `out`; sum its rows in `bias`."""
    rows, width = grad.shape
    bias[:] = 0
    for block in range(0, rows, ROW_BLOCK):
        for lane in range(0, width, LANES):
            rows_sum = splat(0)
            for row in range(block, min(block + ROW_BLOCK, rows)):
                v = load(grad, row * width + lane)
                if relu:
                    v = gate(v, load(out, row * width + lane))
                store(gated, row * width + lane, v)
                rows_sum = add(rows_sum, v)
            store(bias, lane, add(load(bias, lane), rows_sum))


@kernel
def readout(x: Array, weight: Array, bias: float, out: Array) -> None:
    """`out = x @ weight + bias` for one seed, with one number a row."""
    rows, width = x.shape
    for row in range(rows):
        v = fma(load(x, row * width), load(weight, 0), splat(0))
        lane = LANES
        while lane < width:
            v = fma(load(x, row * width + lane), load(weight, lane), v)
            lane += LANES
        out[row] = total(v) + bias


@kernel
def readout_gradient(
    grad: Array, x: Array, weight: Array, x_grad: Array, weight_grad: Array, bias_grad: Array
) -> None:
    """Fill `x_grad`, `weight_grad` and `bias_grad[0]` for one seed."""
    rows, width = x.shape
    weight_grad[:] = bias_grad[0] = 0
    for block in range(0, rows, ROW_BLOCK):
        for lane in range(0, width, LANES):
            w, weight_sum, bias_sum = load(weight, lane), splat(0), np.float32(0)
            for row in range(block, min(block + ROW_BLOCK, rows)):
                g, at = grad[row], row * width + lane
                store(x_grad, at, fma(splat(g), w, splat(0)))
                weight_sum = fma(splat(g), load(x, at), weight_sum)
                bias_sum += g
            store(weight_grad, lane, add(load(weight_grad, lane), weight_sum))
        bias_grad[0] += bias_sum


@kernel
def sigmoid_risk(odds: Array, positive: Array, negative: Array) -> tuple[Array, Array]:
    """Each seed's risk, and its derivative by each logit."""
    positive = np.broadcast_to(positive, odds.shape)
    negative = np.broadcast_to(negative, odds.shape)
    risks, slope = np.empty(len(odds), np.float32), np.empty(odds.shape, np.float32)
    for seed in range(len(odds)):
        risk = 0.0
        for node in range(odds.shape[1]):
            no = np.float32(1) / (np.float32(1) + odds[seed, node])
            yes = odds[seed, node] * no
            missed, false_alarm = positive[seed, node] * no, negative[seed, node] * yes
            slope[seed, node] = false_alarm * no - missed * yes
            risk += missed + false_alarm
        risks[seed] = risk
    return risks, slope


@kernel
def adam(grad: Array, weight: Array, mean: Array, square: Array, constants: Array) -> None:
    """One step of Adam over flat arrays."""
    beta1, beta2, rate, epsilon, decay = constants
    one = np.float32(1)
    for i in range(len(weight)):
        g = grad[i] + decay * weight[i]
        m = beta1 * mean[i] + (one - beta1) * g
        v = beta2 * square[i] + (one - beta2) * g * g
        mean[i], square[i] = m, v
        weight[i] -= rate * m / (np.sqrt(v) + epsilon)
