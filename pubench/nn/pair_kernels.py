"""CPU kernels behind `Pairs`, with the conventions of `kernels`.

Node i's pairs are `starts[i]:starts[i + 1]`, and `others` holds their other ends. Each pair is
stored once and serves both directions, so threads share out the leading axis, never the rows.
Outputs that are sums must start at zero.
"""

import numpy as np
from numpy import ndarray as Array

from pubench.nn.jit import kernel
from pubench.nn.simd import LANES, add, fma, gate, load, splat, store, total


@kernel
def convolve(
    first: int, last: int, starts: Array, others: Array, weights: Array, scale: Array, x: Array,
    out: Array,
) -> None:  # fmt: skip
    """`out[g] = S (W + I) S x`, where W and the diagonal S are graph g's. Graphs may share an x."""
    graphs, nodes, width = out.shape
    for graph in range(first, last):
        w, s, rows, sums = weights[graph], scale[graph], x[graph * len(x) // graphs], out[graph]
        for i in range(nodes):
            for lane in range(0, width, LANES):
                at = i * width + lane
                own = row_sum = fma(splat(s[i]), load(rows, at), splat(0))
                for k in range(starts[i], starts[i + 1]):
                    factor, to = splat(w[k] * s[others[k]]), others[k] * width + lane
                    row_sum = fma(factor, load(rows, to), row_sum)
                    store(sums, to, fma(factor, own, load(sums, to)))
                store(sums, at, fma(splat(s[i]), row_sum, load(sums, at)))


@kernel
def degree_scale(starts: Array, others: Array, weights: Array, out: Array) -> None:
    """`(1 + weighted degree) ** -0.5` for each graph and node."""
    for graph in range(len(out)):
        w, degree = weights[graph], out[graph]
        for i in range(len(degree)):
            row_sum = degree[i] + np.float32(1)  # earlier rows have added their part by now
            for k in range(starts[i], starts[i + 1]):
                row_sum += w[k]
                degree[others[k]] += w[k]
            degree[i] = 1 / np.sqrt(row_sum)


@kernel
def convolve_gradient(
    first: int, last: int, starts: Array, others: Array, scale: Array, x: Array, x_grad: Array,
    out: Array, out_grad: Array, weights_grad: Array,
) -> None:  # fmt: skip
    """The gradient of each weight: through its own entries, and through the degrees of its ends."""
    graphs, nodes, width = out.shape
    degree_grad = np.empty(nodes, np.float32)
    for graph in range(first, last):
        s, rows, grad = scale[graph], x[graph * len(x) // graphs], out_grad[graph]
        for i in range(nodes):
            v = splat(0)
            for at in range(i * width, (i + 1) * width, LANES):
                v = fma(load(grad, at), load(out[graph], at), v)
                v = fma(load(rows, at), load(x_grad[graph], at), v)
            degree_grad[i] = -0.5 * s[i] * s[i] * total(v)
        for i in range(nodes):
            for k in range(starts[i], starts[i + 1]):
                j, v, lane = others[k], splat(0), 0
                while lane < width:
                    at, to = i * width + lane, j * width + lane
                    v = fma(load(grad, at), load(rows, to), fma(load(grad, to), load(rows, at), v))
                    lane += LANES
                weights_grad[graph, k] = s[i] * s[j] * total(v) + degree_grad[i] + degree_grad[j]


@kernel
def messages(starts: Array, others: Array, a: Array, b: Array, out: Array) -> None:
    """`out[i] = Σ ReLU(a[i] + b[j])` over the partners j of i."""
    seeds, nodes, width = a.shape
    for seed in range(seeds):
        for lane in range(seed * nodes * width, (seed * nodes + 1) * width, LANES):
            for i in range(nodes):
                at = lane + i * width
                own_a, own_b, row_sum = load(a, at), load(b, at), load(out, at)
                for k in range(starts[i], starts[i + 1]):
                    to = lane + others[k] * width
                    there, back = add(own_a, load(b, to)), add(load(a, to), own_b)
                    row_sum = add(row_sum, gate(there, there))
                    store(out, to, add(load(out, to), gate(back, back)))
                store(out, at, row_sum)


@kernel
def messages_gradient(
    starts: Array, others: Array, a: Array, b: Array, grad: Array, a_grad: Array, b_grad: Array
) -> None:
    seeds, nodes, width = a.shape
    for seed in range(seeds):
        for lane in range(seed * nodes * width, (seed * nodes + 1) * width, LANES):
            for i in range(nodes):
                at = lane + i * width
                own_a, own_b, own_grad = load(a, at), load(b, at), load(grad, at)
                a_sum, b_sum = load(a_grad, at), load(b_grad, at)
                for k in range(starts[i], starts[i + 1]):
                    to = lane + others[k] * width
                    there = gate(own_grad, add(own_a, load(b, to)))
                    back = gate(load(grad, to), add(load(a, to), own_b))
                    a_sum, b_sum = add(a_sum, there), add(b_sum, back)
                    store(a_grad, to, add(load(a_grad, to), back))
                    store(b_grad, to, add(load(b_grad, to), there))
                store(a_grad, at, a_sum)
                store(b_grad, at, b_sum)


@kernel
def scores(starts: Array, others: Array, a: Array, b: Array, weight: Array, out: Array) -> None:
    """`out[k] = weight · (ReLU(a[i] + b[j]) + ReLU(a[j] + b[i]))` for pair k = (i, j)."""
    seeds, nodes, width = a.shape
    for seed in range(seeds):
        for lane in range(0, width, LANES):
            base, w = seed * nodes * width + lane, load(weight, seed * width + lane)
            for i in range(nodes):
                own_a, own_b = load(a, base + i * width), load(b, base + i * width)
                for k in range(starts[i], starts[i + 1]):
                    to = base + others[k] * width
                    there, back = add(own_a, load(b, to)), add(load(a, to), own_b)
                    out[seed, k] += total(
                        fma(w, add(gate(there, there), gate(back, back)), splat(0))
                    )


@kernel
def scores_gradient(
    starts: Array, others: Array, a: Array, b: Array, grad: Array, a_grad: Array, b_grad: Array
) -> None:
    """The gradients of `a` and `b` as if the weight were all ones."""
    seeds, nodes, width = a.shape
    for seed in range(seeds):
        for lane in range(seed * nodes * width, (seed * nodes + 1) * width, LANES):
            for i in range(nodes):
                at = lane + i * width
                own_a, own_b = load(a, at), load(b, at)
                a_sum, b_sum = load(a_grad, at), load(b_grad, at)
                for k in range(starts[i], starts[i + 1]):
                    to, g = lane + others[k] * width, splat(grad[seed, k])
                    there = gate(g, add(own_a, load(b, to)))
                    back = gate(g, add(load(a, to), own_b))
                    a_sum, b_sum = add(a_sum, there), add(b_sum, back)
                    store(a_grad, to, add(load(a_grad, to), back))
                    store(b_grad, to, add(load(b_grad, to), there))
                store(a_grad, at, a_sum)
                store(b_grad, at, b_sum)
