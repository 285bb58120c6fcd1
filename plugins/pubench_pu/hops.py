"""Who is within k hops of whom, by breadth-first search instead of powers of the adjacency."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray as Array

from pubench import Graph
from pubench.nn.simd import kernel

SAMPLE = 256  # nodes searched to refuse a hopeless graph quickly


@dataclass(frozen=True, eq=False)
class Rings:
    """For each node, the nodes at distance 1 (with itself), at distance 2, and so on.

    Ring k of node i is `members[starts[i * hops + k] : starts[i * hops + k + 1]]`. The first k
    rings together are row i of the pattern of (A + I)ᵏ, so each pair is stored only once.
    """

    hops: int
    starts: Array
    members: Array


def find_rings(graph: Graph, hops: int, bytes_per_pair: int, free_bytes: int) -> Rings:
    """Count the pairs, and only then store them, or raise `MemoryError` if they cannot fit."""
    adjacency, nodes = graph.adjacency(), np.arange(graph.num_nodes)
    arguments = adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.uint32), hops
    sample = np.random.default_rng(0).permutation(nodes)[:SAMPLE]
    for sources in (sample, nodes):
        starts = _search(*arguments, sources, np.empty(0, np.uint32))
        pairs = int(starts[-1]) * len(nodes) // len(sources)
        if pairs * bytes_per_pair > free_bytes:
            raise MemoryError(
                f"about {pairs:,} pairs of nodes lie within {hops} hops, which needs "
                f"{pairs * bytes_per_pair / 1e9:.3g} GB, and {free_bytes / 1e9:.3g} GB are free. "
                "Use fewer hops."
            )
    members = np.empty(pairs, np.uint32)
    return Rings(hops, _search(*arguments, nodes, members), members)


@kernel
def _search(starts: Array, targets: Array, hops: int, sources: Array, members: Array) -> Array:
    """Where each ring of the sources starts. Also fills `members`, unless it is empty."""
    seen_from, queue = np.full(len(starts) - 1, -1), np.empty(len(starts) - 1, np.uint32)
    ring_starts = np.zeros(len(sources) * hops + 1, np.int64)
    for number, source in enumerate(sources):
        offset = ring_starts[number * hops]
        seen_from[source], queue[0], done, found = source, source, 0, 1
        for hop in range(hops):
            frontier, done = queue[done:found], found
            for node in frontier:
                for target in targets[starts[node] : starts[node + 1]]:
                    if seen_from[target] != source:
                        seen_from[target], queue[found] = source, target
                        found += 1
            ring_starts[number * hops + hop + 1] = offset + found
        if len(members):
            for at in range(found):
                members[offset + at] = queue[at]
    return ring_starts
