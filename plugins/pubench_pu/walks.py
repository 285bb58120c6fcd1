"""Node2Vec's second-order random walks, with no table of transitions."""

import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator

from pubench import nn

END = -1  # fills the walk of an isolated node
TRIES = 16  # rejections before a step weighs every neighbour, as an extreme p or q may need


@nn.kernel
def random_walks(
    starts: Array, targets: Array, length: int, p: float, q: float, rng: Generator
) -> Array:
    """One walk from every node, in random order, on a CSR graph with sorted rows."""
    nodes = len(starts) - 1
    walks = np.full((nodes, length), END, np.int32)
    walks[:, 0] = np.argsort(rng.random(nodes))
    for walk in walks:
        for step in range(1, length):
            node = walk[step - 1]
            first, degree = starts[node], starts[node + 1] - starts[node]
            if degree == 0:
                break
            if step == 1 or p == q == 1:
                walk[step] = targets[first + int(rng.random() * degree)]
            else:
                last = walk[step - 2]
                near_last = targets[starts[last] : starts[last + 1]]
                walk[step] = _step(targets[first : first + degree], last, near_last, p, q, rng)
    return walks


@nn.kernel
def _step(choices: Array, last: int, near_last: Array, p: float, q: float, rng: Generator) -> int:
    heaviest = max(1 / p, 1.0, 1 / q)
    for _ in range(TRIES):
        choice = choices[int(rng.random() * len(choices))]
        if rng.random() * heaviest < _weight(choice, last, near_last, p, q):
            return choice
    total = 0.0
    for candidate in choices:  # a reservoir of one
        weight = _weight(candidate, last, near_last, p, q)
        total += weight
        if rng.random() * total < weight:
            choice = candidate
    return choice


@nn.kernel
def _weight(node: int, last: int, near_last: Array, p: float, q: float) -> float:
    if node == last:
        return 1 / p
    at = np.searchsorted(near_last, node)
    return 1.0 if at < len(near_last) and near_last[at] == node else 1 / q
