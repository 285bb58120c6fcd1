"""Graph attention over nested neighbourhoods on the CPU, with nothing stored for a pair.

A pair's weight exp(LeakyReLU(aᵢ + bⱼ)) is the larger of exp(aᵢ) exp(bⱼ), on the steep side, and
exp(0.2 aᵢ) exp(0.2 bⱼ), on the flat side. So `a` and `b` come as those two factors, `[nodes, 2]`,
and the gradients need only separate sums for the two sides.

A table has one row a node, with a whole number of vectors. Its column `width` carries a scalar
beside the `width` values, so that one weighted sum serves both.
"""

import numpy as np
from numpy import ndarray as Array

from pubench.nn.simd import LANES, fma, gate, kernel, load, splat, store, total

SLOPE = 0.2
STEEP, FLAT = 0, 1


@kernel
def forward(
    starts: Array, members: Array, a: Array, b: Array, values: Array, out: Array, by_a: Array
) -> Array:
    """Fill `out[hop, node]` and its derivative by the node's aᵢ. Return the softmax's totals."""
    hops, nodes, width = out.shape
    table, sums, lists = _workspace(1, nodes, width)
    totals = np.empty((hops, nodes), np.float32)
    for node in range(nodes):
        for f in range(width):
            table[0, node, f] = values[node, f]
        table[0, node, width] = 1
    for node in range(nodes):
        sums[:] = 0
        for hop in range(hops):
            ring = members[starts[node * hops + hop] : starts[node * hops + hop + 1]]
            _add_ring(ring, a[node], b, table[0], sums, lists)
            totals[hop, node] = sums[STEEP, width] + sums[FLAT, width]
            scale = np.float32(1) / totals[hop, node]
            steep_total, kink = sums[STEEP, width], np.float32(1 - SLOPE) * scale
            for f in range(width):
                mean = (sums[STEEP, f] + sums[FLAT, f]) * scale
                out[hop, node, f] = mean
                by_a[hop, node, f] = (sums[STEEP, f] - mean * steep_total) * kink
    return totals


@kernel
def backward(arguments: tuple, totals: Array, grad: Array) -> tuple[Array, Array, Array]:
    """The gradients of aᵢ, bⱼ and the values, given the `arguments` and totals of `forward`.

    Rings are symmetric, so this pass gathers too.
    """
    starts, members, a, b, values, out, by_a = arguments
    hops, nodes, width = out.shape
    table, sums, lists = _workspace(hops, nodes, width)
    a_grad, b_grad = np.zeros(nodes, np.float32), np.empty(nodes, np.float32)
    values_grad = np.empty((nodes, width), np.float32)
    for node in range(nodes):
        sums[:] = 0
        for hop in range(hops - 1, -1, -1):  # a ring is part of every wider neighbourhood
            g, scale = grad[hop, node], np.float32(1) / totals[hop, node]
            a_grad[node] += _dot(g, by_a[hop, node])
            for f in range(width):
                sums[0, f] += g[f] * scale
            sums[0, width] += _dot(g, out[hop, node]) * scale
            for lane in range(0, table.shape[2], LANES):
                store(table[hop, node], lane, load(sums, lane))
    for node in range(nodes):
        sums[:] = 0
        for hop in range(hops):
            ring = members[starts[node * hops + hop] : starts[node * hops + hop + 1]]
            _add_ring(ring, b[node], a, table[hop], sums, lists)
        for f in range(width):
            values_grad[node, f] = sums[STEEP, f] + sums[FLAT, f]
        steep = _dot(values[node], sums[STEEP]) - sums[STEEP, width]
        b_grad[node] = steep + SLOPE * (_dot(values[node], sums[FLAT]) - sums[FLAT, width])
    return a_grad, b_grad, values_grad


@kernel
def _add_ring(
    ring: Array, own: Array, other: Array, table: Array, sums: Array, lists: Array
) -> None:
    """Add the ring's weighted rows of the table to the sum of their side. `lists` is scratch."""
    stride, own_steep, own_flat = table.shape[1], own[STEEP], own[FLAT]
    if stride == LANES:  # both sums fit in registers, so the ring need not be split
        steep_sum, flat_sum = load(sums, STEEP * LANES), load(sums, FLAT * LANES)
        for m in range(len(ring)):
            steep = splat(own_steep * other[ring[m], STEEP])
            flat = splat(own_flat * other[ring[m], FLAT])
            excess, row = fma(flat, splat(-1), steep), load(table, ring[m] * LANES)
            steep_sum = fma(gate(steep, excess), row, steep_sum)
            flat_sum = fma(fma(gate(flat, excess), splat(-1), flat), row, flat_sum)
        store(sums, STEEP * LANES, steep_sum)
        store(sums, FLAT * LANES, flat_sum)
        return
    on_steep = on_flat = np.uint64(0)
    steep_list, flat_list = lists[STEEP], lists[FLAT]
    for m in range(len(ring)):  # written to both lists and kept in one: a branch would mispredict
        member = ring[m]
        is_steep = np.uint64(own_steep * other[member, STEEP] > own_flat * other[member, FLAT])
        steep_list[on_steep] = flat_list[on_flat] = member
        on_steep, on_flat = on_steep + is_steep, on_flat + np.uint64(1) - is_steep
    for side, count in ((STEEP, on_steep), (FLAT, on_flat)):
        lane, to, factor = 0, side * stride, splat(own[side])
        while lane + 5 * LANES <= stride:  # the default width with its scalar, in one pass
            s0 = s1 = s2 = s3 = s4 = splat(0)
            for m in range(count):
                w, at = splat(other[lists[side, m], side]), lists[side, m] * stride + lane
                s0, s1 = fma(w, load(table, at), s0), fma(w, load(table, at + LANES), s1)
                s2 = fma(w, load(table, at + 2 * LANES), s2)
                s3 = fma(w, load(table, at + 3 * LANES), s3)
                s4 = fma(w, load(table, at + 4 * LANES), s4)
            for part in (s0, s1, s2, s3, s4):
                store(sums, to + lane, fma(factor, part, load(sums, to + lane)))
                lane += LANES
        while lane < stride:
            part = splat(0)
            for member in lists[side, :count]:
                part = fma(splat(other[member, side]), load(table, member * stride + lane), part)
            store(sums, to + lane, fma(factor, part, load(sums, to + lane)))
            lane += LANES


@kernel
def _workspace(tables: int, nodes: int, width: int) -> tuple[Array, Array, Array]:
    stride = (width // LANES + 1) * LANES
    table, sums = np.zeros((tables, nodes, stride), np.float32), np.empty((2, stride), np.float32)
    return table, sums, np.empty((2, nodes), np.uint32)


@kernel
def _dot(x: Array, y: Array) -> float:
    """Over the length of `x`."""
    whole, part = len(x) - len(x) % LANES, splat(0)
    for lane in range(0, whole, LANES):
        part = fma(load(x, lane), load(y, lane), part)
    result = total(part)
    for f in range(whole, len(x)):
        result += x[f] * y[f]
    return result
