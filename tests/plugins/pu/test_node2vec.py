from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
from scipy.stats import chisquare
from torch.nn.functional import logsigmoid

from pubench import Graph
from pubench_pu.skipgram import embed_walks, update_window
from pubench_pu.walks import END, random_walks

# From 0 to 1, a walk may return, go to the common neighbour 2, or leave for 3 or 4. 5 is isolated.
KITE = Graph(np.ones((6, 1)), [[0, 0, 1, 1, 1, 3], [1, 2, 2, 3, 4, 4]])


def walk(graph, length, p, q):
    adjacency = graph.adjacency()
    starts, targets = adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int32)
    return random_walks(starts, targets, length, p, q, np.random.default_rng(0))


@pytest.mark.parametrize(("p", "q"), [(1.0, 1.0), (0.25, 4.0), (4.0, 0.25), (2.0, 0.02)])
def test_steps_follow_the_p_and_q_rule(p, q):
    joined = KITE.adjacency().toarray() > 0
    paths = [path for path in walk(KITE, 20_000, p, q).tolist() if path[0] != 5]
    assert all(joined[step] for path in paths for step in pairwise(path))
    steps = Counter(
        triple for path in paths for triple in zip(path, path[1:], path[2:], strict=False)
    )
    for last, node in KITE.edge_index.T:
        choices = np.flatnonzero(joined[node])
        weights = np.array(
            [1 / p if c == last else 1 if joined[last, c] else 1 / q for c in choices]
        )
        seen = np.array([steps[last, node, choice] for choice in choices])
        assert chisquare(seen, seen.sum() * weights / weights.sum()).pvalue > 1e-4


def test_every_node_starts_a_walk_and_an_isolated_one_stays_alone():
    paths = walk(KITE, 3, 1.0, 1.0)
    assert sorted(paths[:, 0]) == list(range(6))
    assert [5, END, END] in paths.tolist()


def test_a_window_takes_a_gradient_step_on_the_negative_sampling_objective():
    inputs, outputs = np.random.default_rng(0).normal(0, 0.4, (2, 9, 32)).astype(np.float32)
    context, targets = np.array([1, 2, 1, 7]), np.array([3, 4, 3, 5, 5, 1])  # with repeats
    u, v = (torch.tensor(table, requires_grad=True) for table in (inputs, outputs))
    objective = (
        logsigmoid(u[context] @ v[3]).sum() + logsigmoid(-u[context] @ v[[4, 5, 5, 1]].T).sum()
    )
    objective.backward()
    update_window(inputs, outputs, context, targets, 0.1, np.empty((4, 6), np.float32))
    for found, start in ((inputs, u), (outputs, v)):
        np.testing.assert_allclose(found, (start + 0.1 * start.grad).detach(), atol=5e-4)


def test_the_embedding_finds_planted_groups_and_depends_on_the_seed_alone():
    rng, group = np.random.default_rng(0), np.arange(300) % 3
    same = group[:, None] == group
    graph = Graph(
        np.ones((300, 1)), np.nonzero(rng.random((300, 300)) < np.where(same, 0.05, 0.002))
    )
    first, again, other = (embed_walks(graph, seed, 20, 10, 40, 5, 1.0, 0.5) for seed in (0, 0, 1))
    assert first.shape == (300, 20)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    unit = first / np.linalg.norm(first, axis=1, keepdims=True)
    assert (group[np.argsort(unit @ unit.T)[:, -2]] == group).mean() > 0.95
