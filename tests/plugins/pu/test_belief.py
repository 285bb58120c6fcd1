import itertools

import numpy as np
import pytest

from pubench import Graph
from pubench_pu.belief import propagate_beliefs


def exact_marginals(edges, potentials, epsilon):
    states = np.array(list(itertools.product([0, 1], repeat=len(potentials))))
    weights = np.where(states, potentials, 1 - potentials).prod(axis=1)
    agree = states[:, edges[0]] == states[:, edges[1]]
    weights *= np.where(agree, epsilon, 1 - epsilon).prod(axis=1)
    return weights @ states / weights.sum()


@pytest.mark.parametrize("seed", range(20))
def test_beliefs_are_the_exact_marginals_on_trees(seed):
    rng = np.random.default_rng(seed)
    nodes = rng.integers(2, 11)
    edges = rng.permutation(nodes)[[np.arange(1, nodes), rng.integers(np.arange(1, nodes))]]
    potentials = np.where(rng.random(nodes) < 0.3, rng.integers(2, size=nodes), rng.random(nodes))
    epsilon = rng.uniform(0.05, 0.95)
    beliefs = propagate_beliefs(Graph(np.eye(nodes), edges).edge_index, potentials, epsilon, 1e-12)
    np.testing.assert_allclose(beliefs, exact_marginals(edges, potentials, epsilon), atol=1e-9)


@pytest.mark.parametrize("prior, hub", [(0.0, 0.0), (1e-3, 1.0), (1.0, 1.0)])
def test_a_hub_and_extreme_priors_stay_finite(prior, hub):
    star = Graph(np.ones((5002, 1)), [np.zeros(5000, int), np.arange(1, 5001)])
    potentials = np.concatenate([[prior], np.ones(5000), [prior]])
    beliefs = propagate_beliefs(star.edge_index, potentials, 0.9)
    np.testing.assert_allclose(beliefs, [hub, *np.ones(5000), prior])
