"""Graph attention over nested neighbourhoods on the CPU, with nothing stored for a pair.

A pair's weight exp(LeakyReLU(aᵢ + bⱼ)) is exp(aᵢ) exp(bⱼ) on the steep side of the kink, and
exp(0.2 aᵢ) exp(0.2 bⱼ) on the flat side. So `a` and `b` come as those two factors, `[nodes, 2]`,
and the gradients need only separate sums for the two sides. The conventions are those of `kernels`.
"""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from pubench.nn.jit import inlined, kernel
from pubench.nn.simd import LANES, add, aligned, dot, fma, if_above, load, splat, store, total

SLOPE = 0.2
STEEP, FLAT = 0, 1


@kernel
def forward(
    first: int, last: int, starts: Array, members: Array, a: Array, b: Array, values: Array,
    out: Array, by_a: Array, totals: Array,
) -> None:  # fmt: skip
    """Fill `out[node, hop]`, its derivative by the node's aᵢ, and the softmax's totals."""
    nodes, hops, width = out.shape
    sums, ones = aligned(2 * width), np.ones(nodes, np.float32)
    for node in range(first, last):
        sums[:] = steep_total = flat_total = np.float32(0)
        for ring in range(node * hops, (node + 1) * hops):
            span, limit = (starts[ring], starts[ring + 1]), np.float32(1) / a[node, STEEP]
            steep, flat = _add_ring(members, span, limit, b, values, ones, sums)
            steep_total += a[node, STEEP] * steep
            flat_total += a[node, FLAT] * flat
            totals[ring] = steep_total + flat_total
            scale = np.float32(1) / totals[ring]
            for lane in range(0, width, LANES):
                steep_part = fma(splat(a[node, STEEP] * scale), load(sums, lane), splat(0))
                mean = fma(splat(a[node, FLAT] * scale), load(sums, width + lane), steep_part)
                store(out, ring * width + lane, mean)
                change = fma(splat(-steep_total * scale), mean, steep_part)
                store(by_a, ring * width + lane, fma(splat(1 - SLOPE), change, splat(0)))


@kernel
def backward_at_receivers(
    grad: Array, out: Array, by_a: Array, totals: Array, a_grad: Array, table: Array, scalars: Array
) -> None:
    """Fill `a_grad`, and what each node sends back to the members of each ring: `[hop, node]`."""
    nodes, hops, width = out.shape
    for node in range(nodes):
        a_grad[node] = scalar = np.float32(0)
        for hop in range(hops - 1, -1, -1):  # a ring is part of every wider neighbourhood
            at, to = (node * hops + hop) * width, (hop * nodes + node) * width
            scale = np.float32(1) / totals[node * hops + hop]
            a_grad[node] += dot(grad, at, by_a, at, width)
            scalar += dot(grad, at, out, at, width) * scale
            scalars[hop, node] = scalar
            for lane in range(0, width, LANES):
                wider = load(table, to + nodes * width + lane) if hop + 1 < hops else splat(0)
                store(table, to + lane, fma(splat(scale), load(grad, at + lane), wider))


@kernel
def backward_at_senders(
    first: int, last: int, starts: Array, members: Array, a: Array, b: Array, values: Array,
    table: Array, scalars: Array, b_grad: Array, values_grad: Array,
) -> None:  # fmt: skip
    """Fill the gradients of bⱼ and the values. Rings are symmetric, so this pass gathers too."""
    hops, _, width = table.shape
    sums = aligned(2 * width)
    b_grad[first:last] = values_grad[first:last] = 0
    for hop in range(hops):  # one hop's table at a time stays in the cache
        rows, row_scalars = table[hop], scalars[hop]
        for node in range(first, last):
            sums[:] = 0
            ring, at = node * hops + hop, node * width
            span, limit = (starts[ring], starts[ring + 1]), np.float32(1) / b[node, STEEP]
            steep, flat = _add_ring(members, span, limit, a, rows, row_scalars, sums)
            b_grad[node] += b[node, STEEP] * (dot(values, at, sums, 0, width) - steep)
            b_grad[node] += SLOPE * b[node, FLAT] * (dot(values, at, sums, width, width) - flat)
            for lane in range(0, width, LANES):
                row = fma(splat(b[node, STEEP]), load(sums, lane), load(values_grad, at + lane))
                row = fma(splat(b[node, FLAT]), load(sums, width + lane), row)
                store(values_grad, at + lane, row)


@inlined
def _add_ring(
    members: Array, span: tuple[int, int], limit: float, factors: Array, rows: Array,
    scalars: Array, sums: Array,
) -> tuple[float, float]:  # fmt: skip
    """Add the members' rows, times their factors, to the steep or the flat half of `sums`.

    Return the same two sums of their scalars. Both sides are computed for every member, one with a
    factor of zero: a branch would be mispredicted.
    """
    width, lane = rows.shape[1], 0
    steep_sum = flat_sum = splat(0)
    while lane + 4 * LANES <= width:
        s0 = s1 = s2 = s3 = f0 = f1 = f2 = f3 = steep_sum = flat_sum = splat(0)
        for k in range(np.uint64(span[0]), np.uint64(span[1])):
            member = members[k]
            (s, f), at = _sides(factors, member, limit), member * width + lane
            v0, v1 = load(rows, at), load(rows, at + LANES)
            v2, v3 = load(rows, at + 2 * LANES), load(rows, at + 3 * LANES)
            s0, s1, s2, s3 = fma(s, v0, s0), fma(s, v1, s1), fma(s, v2, s2), fma(s, v3, s3)
            f0, f1, f2, f3 = fma(f, v0, f0), fma(f, v1, f1), fma(f, v2, f2), fma(f, v3, f3)
            scalar = splat(scalars[member])
            steep_sum, flat_sum = fma(s, scalar, steep_sum), fma(f, scalar, flat_sum)
        for part, sides in enumerate(((s0, f0), (s1, f1), (s2, f2), (s3, f3))):
            _add_sides(sums, width, lane + part * LANES, sides[0], sides[1])
        lane += 4 * LANES
    while lane < width:
        s0 = f0 = steep_sum = flat_sum = splat(0)
        for k in range(np.uint64(span[0]), np.uint64(span[1])):
            member = members[k]
            s, f = _sides(factors, member, limit)
            v0, scalar = load(rows, member * width + lane), splat(scalars[member])
            s0, f0 = fma(s, v0, s0), fma(f, v0, f0)
            steep_sum, flat_sum = fma(s, scalar, steep_sum), fma(f, scalar, flat_sum)
        _add_sides(sums, width, lane, s0, f0)
        lane += LANES
    return total(steep_sum) / np.float32(LANES), total(flat_sum) / np.float32(LANES)


@inlined
def _sides(factors: Array, member: int, limit: float) -> tuple[Any, Any]:
    steep, flat, zero = splat(factors[member, STEEP]), splat(factors[member, FLAT]), splat(0)
    return if_above(steep, splat(limit), steep, zero), if_above(steep, splat(limit), zero, flat)


@inlined
def _add_sides(sums: Array, width: int, lane: int, steep: Any, flat: Any) -> None:
    store(sums, lane, add(load(sums, lane), steep))
    store(sums, width + lane, add(load(sums, width + lane), flat))
