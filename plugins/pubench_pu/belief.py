"""Loopy belief propagation on a binary pairwise Markov network (Algorithm 2 of the GRAB paper)."""

import numpy as np
from numpy import ndarray as Array

from pubench import nn

CERTAIN = 1e100  # odds that stand for infinity


def propagate_beliefs(
    edge_index: Array,
    potentials: Array,
    epsilon: float,
    tolerance: float = 1e-4,
    max_sweeps: int = 100,
) -> Array:
    """Each node's approximate marginal of being positive.

    `edge_index` is a `Graph`'s, `potentials` holds φ(+1), and neighbours agree with potential
    `epsilon` (Eq. 5). A message is kept as its odds, so a sweep only multiplies and divides.
    """
    source, target = edge_index
    starts = np.searchsorted(source, np.arange(len(potentials) + 1))
    reverse = np.argsort(target, kind="stable")  # where edge (j, i) is, as edges are sorted
    with np.errstate(divide="ignore"):
        own = np.divide(potentials, 1 - potentials, dtype=np.float64)
    odds = _sweep(starts, reverse, own, epsilon, tolerance, max_sweeps)
    return odds / (1 + odds)  # Eq. 8


@nn.kernel
def _sweep(
    starts: Array, reverse: Array, own: Array, epsilon: float, tolerance: float, max_sweeps: int
) -> Array:
    """Each node's odds. `received[e]` is what the source of edge e last heard from its target."""
    received, sent, margins = np.ones(len(reverse)), np.ones(len(reverse)), np.zeros(len(reverse))
    odds = _combine(starts, own, received)
    for _ in range(max_sweeps):
        change = 0.0
        for node in range(len(own)):
            for edge in range(starts[node], starts[node + 1]):
                # Eq. 7. A margin is m(+1) − m(−1), so it moves twice as far as the message does.
                lead = (odds[node] - received[edge]) / (odds[node] + received[edge])
                margin = (2 * epsilon - 1) * lead
                change, margins[edge] = max(change, abs(margin - margins[edge])), margin
                sent[reverse[edge]] = (1 + margin) / (1 - margin)
        received, sent = sent, received
        odds = _combine(starts, own, received)
        if change < 2 * tolerance:
            break
    return odds


@nn.kernel
def _combine(starts: Array, own: Array, received: Array) -> Array:
    """Each node's own odds times those that it received, finite at hubs and at potentials of 1."""
    odds = np.empty(len(own))
    for node in range(len(own)):
        product, overflows = 1.0, 0
        for edge in range(starts[node], starts[node + 1]):
            product *= received[edge]
            if product > CERTAIN:
                product, overflows = product / CERTAIN, overflows + 1
            elif product < 1 / CERTAIN:
                product, overflows = product * CERTAIN, overflows - 1
        if overflows:
            product *= CERTAIN ** max(-2, min(overflows, 2))
        odds[node] = min(own[node] * product, CERTAIN)
    return odds
