"""Loopy belief propagation on a binary pairwise Markov network (Algorithm 2 of the GRAB paper)."""

import numpy as np


def propagate_beliefs(
    edge_index: np.ndarray,
    potentials: np.ndarray,
    epsilon: float,
    tolerance: float = 1e-4,
    max_sweeps: int = 100,
) -> np.ndarray:
    """Each node's approximate marginal of being positive.

    `edge_index` is a `Graph`'s, `potentials` holds φ(+1), and neighbours agree with potential
    `epsilon` (Eq. 5). A message is kept as half its log-odds, which |2ε − 1| < 1 bounds, so that
    it stays finite at hubs and at potentials of 0 and 1.
    """
    source, target = edge_index
    reverse = np.argsort(target, kind="stable")  # where edge (j, i) is, as edges are sorted
    with np.errstate(divide="ignore"):
        own = np.log(potentials / (1 - potentials)) / 2
    evidence, messages, margins = own, np.zeros(len(source)), np.zeros(len(source))
    for _ in range(max_sweeps):
        # Eq. 7. A margin is m(+1) − m(−1), so it moves twice as far as the message does.
        previous = margins
        margins = (2 * epsilon - 1) * np.tanh(evidence[source] - messages[reverse])
        messages = np.log((1 + margins) / (1 - margins)) / 2
        evidence = own + np.bincount(target, messages, len(own))
        if np.abs(margins - previous).max(initial=0) < 2 * tolerance:
            break
    return (1 + np.tanh(evidence)) / 2  # Eq. 8
