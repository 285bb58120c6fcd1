"""Who is within k hops of whom, by breadth-first search instead of powers of the adjacency."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray as Array
from scipy import sparse

from pubench.nn.jit import kernel

SAMPLE_STEPS = 50_000_000  # the most that an estimate searches, but for its 8 nodes at least
COMPLETE_UP_TO = 30_000  # nodes; it takes their square to find that everyone reaches everyone


@dataclass(frozen=True, eq=False)
class Rings:
    """For each node, the nodes at distance 1 (with itself), at distance 2, and so on.

    Ring k of node i is `members[starts[i * hops + k] : starts[i * hops + k + 1]]`. The first k
    rings together are row i of the pattern of (A + I)ᵏ, so each pair is stored only once.
    """

    hops: int
    """Fewer than were asked for if the next takes every node to every other."""
    starts: Array
    members: Array


def estimate_pairs(adjacency: sparse.csr_array, hops: int) -> int:
    """About how many pairs `find_rings` would store. It is quick however many they are."""
    nodes = adjacency.shape[0]
    size = np.clip(SAMPLE_STEPS // (nodes + adjacency.nnz), 8, 256)
    sample = np.random.default_rng(0).permutation(nodes)[:size]
    return int(_ring_sizes(adjacency, hops, sample).sum()) * nodes // len(sample)


def find_rings(adjacency: sparse.csr_array, hops: int) -> Rings:
    sources = np.arange(adjacency.shape[0])
    sizes = _ring_sizes(adjacency, hops, sources)
    hops, members = sizes.shape[1], np.empty(sizes.sum(), np.uint32)
    return Rings(hops, _search(*_arrays(adjacency), hops, sources, members), members)


def _ring_sizes(adjacency: sparse.csr_array, hops: int, sources: Array) -> Array:
    """`[sources, hops]`, without the later hops in which they all reach every node."""
    nodes = adjacency.shape[0]
    starts = _search(*_arrays(adjacency), hops, sources, np.empty(0, np.uint32))
    sizes = np.diff(starts).reshape(-1, hops)
    complete = (sizes.cumsum(1) == nodes).all(0) & (nodes <= COMPLETE_UP_TO)
    complete[0] = False
    return sizes[:, ~complete]


def _arrays(adjacency: sparse.csr_array) -> tuple[Array, Array]:
    return adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.uint32)


@kernel
def _search(starts: Array, targets: Array, hops: int, sources: Array, members: Array) -> Array:
    """Where each ring of the sources starts. Also fills `members`, unless it is empty."""
    nodes = len(starts) - 1
    seen_from, queue = np.full(nodes, -1), np.empty(nodes, np.uint32)
    ring_starts = np.zeros(len(sources) * hops + 1, np.int64)
    for number, source in enumerate(sources):
        offset = ring_starts[number * hops]
        seen_from[source], queue[0], done, found = source, source, 0, 1
        for hop in range(hops):
            frontier, done = queue[done:found], found
            for node in frontier:
                if found == nodes:
                    break
                for target in targets[starts[node] : starts[node + 1]]:
                    if seen_from[target] != source:
                        seen_from[target], queue[found] = source, target
                        found += 1
            ring_starts[number * hops + hop + 1] = offset + found
        if len(members):
            for at in range(found):
                members[offset + at] = queue[at]
    return ring_starts
