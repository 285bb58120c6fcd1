"""Skip-gram with negative sampling (Mikolov et al., 2013) over random walks.

The constants are word2vec's defaults, which Node2Vec's authors keep. The pairs of one window share
their negatives (Ji et al., 2016), which turns its updates into small products that stay in
registers. One thread does all the work, so a seed always gives the same embedding.
"""

import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator

from pubench import Graph, nn
from pubench.nn.simd import LANES, add, aligned, fma, load, splat, store, total
from pubench_pu.walks import END, random_walks

TARGETS = 6  # the centre of a window and five negatives; `update_window` is unrolled for six
FIRST_RATE, LAST_RATE = 0.025, 0.0001
FREQUENT = 1e-3  # nodes with more than about this share of the visits are thinned
NOISE_SLOTS = 32  # a node, in the table that negatives are drawn from
LOGIT_LIMIT, STEPS_PER_LOGIT = 8, 128
_LOGITS = np.arange(0.5, 2 * LOGIT_LIMIT * STEPS_PER_LOGIT + 1) / STEPS_PER_LOGIT - LOGIT_LIMIT
SIGMOID = (1 / (1 + np.exp(-_LOGITS))).astype(np.float32)


def embed_walks(
    graph: Graph, seed: int, hidden: int, walks: int, length: int, window: int, p: float, q: float
) -> Array:
    """`[nodes, hidden]`. Only one walk a node is in memory at a time."""
    rng, adjacency = np.random.default_rng(seed), graph.adjacency()
    starts, targets = adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int32)
    inputs = _aligned_zeros(graph.num_nodes, hidden)
    outputs = _aligned_zeros(graph.num_nodes, hidden)
    inputs[:, :hidden] = rng.uniform(-1 / hidden, 1 / hidden, (graph.num_nodes, hidden))
    visits = np.zeros(graph.num_nodes)
    for rates in np.linspace(FIRST_RATE, LAST_RATE, walks * graph.num_nodes).reshape(walks, -1):
        paths = random_walks(starts, targets, length, p, q, rng)
        visits += np.bincount(paths[paths != END], minlength=graph.num_nodes)
        rarity = FREQUENT * visits.sum() / visits
        keep = np.sqrt(rarity) + rarity
        _train(inputs, outputs, paths, rates, keep, _noise_table(visits), min(window, length), rng)
    return inputs[:, :hidden].copy()


def _aligned_zeros(rows: int, width: int) -> Array:
    """Rows padded to whole vectors, each of which lies in one cache line."""
    width += -width % LANES
    flat = aligned(rows * width)
    flat[:] = 0
    return flat.reshape(rows, width)


def _noise_table(visits: Array) -> Array:
    """Each node in proportion to its visits to the power ¾."""
    weights = visits**0.75
    slots = np.rint(NOISE_SLOTS * weights / weights.mean()).astype(int)
    return np.arange(len(visits), dtype=np.int32).repeat(slots)


@nn.kernel
def _train(
    inputs: Array,
    outputs: Array,
    paths: Array,
    rates: Array,
    keep: Array,
    noise: Array,
    window: int,
    rng: Generator,
) -> None:
    kept, context = np.empty(paths.shape[1], np.int64), np.empty(2 * window, np.int64)
    targets, errors = np.empty(TARGETS, np.int64), np.empty((2 * window, TARGETS), np.float32)
    for walk in range(len(paths)):
        length = 0
        for node in paths[walk]:
            if node != END and (keep[node] >= 1 or rng.random() < keep[node]):
                kept[length] = node
                length += 1
        for centre in range(length):
            reach, count = 1 + int(rng.random() * window), 0  # so nearer nodes count for more
            for at in range(max(0, centre - reach), min(length, centre + reach + 1)):
                if at != centre:
                    context[count] = kept[at]
                    count += 1
            targets[0] = kept[centre]
            for k in range(1, TARGETS):
                targets[k] = noise[int(rng.random() * len(noise))]
            update_window(inputs, outputs, context[:count], targets, rates[walk], errors)


@nn.kernel
def update_window(
    inputs: Array, outputs: Array, context: Array, targets: Array, rate: float, errors: Array
) -> None:
    """One gradient step for every pair of a context node and a target. `errors` is scratch."""
    width = inputs.shape[1]
    t0, t1, t2 = targets[0] * width, targets[1] * width, targets[2] * width
    t3, t4, t5 = targets[3] * width, targets[4] * width, targets[5] * width
    for c in range(len(context)):
        s0 = s1 = s2 = s3 = s4 = s5 = splat(0)
        for at in range(0, width, LANES):
            v = load(inputs, context[c] * width + at)
            s0, s1 = fma(v, load(outputs, t0 + at), s0), fma(v, load(outputs, t1 + at), s1)
            s2, s3 = fma(v, load(outputs, t2 + at), s2), fma(v, load(outputs, t3 + at), s3)
            s4, s5 = fma(v, load(outputs, t4 + at), s4), fma(v, load(outputs, t5 + at), s5)
        errors[c, 0], errors[c, 1], errors[c, 2] = total(s0), total(s1), total(s2)
        errors[c, 3], errors[c, 4], errors[c, 5] = total(s3), total(s4), total(s5)
    for k in range(TARGETS):
        label = np.float32(k == 0)
        # A node is not its own negative.
        step = np.float32(0 if k and targets[k] == targets[0] else rate)
        for c in range(len(context)):
            logit = min(max(errors[c, k], np.float32(-LOGIT_LIMIT)), np.float32(LOGIT_LIMIT))
            slot = np.uint32((logit + np.float32(LOGIT_LIMIT)) * np.float32(STEPS_PER_LOGIT))
            errors[c, k] = step * (label - SIGMOID[slot])
    for at in range(0, width, LANES):
        s0 = s1 = s2 = s3 = s4 = s5 = splat(0)
        for c in range(len(context)):
            v = load(inputs, context[c] * width + at)
            s0, s1 = fma(splat(errors[c, 0]), v, s0), fma(splat(errors[c, 1]), v, s1)
            s2, s3 = fma(splat(errors[c, 2]), v, s2), fma(splat(errors[c, 3]), v, s3)
            s4, s5 = fma(splat(errors[c, 4]), v, s4), fma(splat(errors[c, 5]), v, s5)
        o0, o1, o2 = load(outputs, t0 + at), load(outputs, t1 + at), load(outputs, t2 + at)
        o3, o4, o5 = load(outputs, t3 + at), load(outputs, t4 + at), load(outputs, t5 + at)
        for to, change in ((t0, s0), (t1, s1), (t2, s2), (t3, s3), (t4, s4), (t5, s5)):
            store(outputs, to + at, add(load(outputs, to + at), change))
        for c in range(len(context)):
            v = fma(splat(errors[c, 0]), o0, fma(splat(errors[c, 1]), o1, splat(0)))
            v = fma(splat(errors[c, 2]), o2, fma(splat(errors[c, 3]), o3, v))
            v = fma(splat(errors[c, 4]), o4, fma(splat(errors[c, 5]), o5, v))
            to = context[c] * width + at
            store(inputs, to, add(load(inputs, to), v))
