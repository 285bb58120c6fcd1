"""What holds for `pulp`, `node2vec`, `argva`, `lsdan`, `distpu` and `tedn` alike."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from pubench import Graph, PUProblem
from pubench.core.memo import remembering
from pubench_pu.argva import Argva
from pubench_pu.distpu import DistPU
from pubench_pu.lsdan import Lsdan
from pubench_pu.node2vec import Node2Vec
from pubench_pu.pulp import Pulp
from pubench_pu.tedn import TEDn

BASELINES = [Pulp, Node2Vec, Argva, Lsdan, DistPU, TEDn]


def planted(nodes, seed=0):
    """Every third node is positive, half of those are labeled, and most edges stay in a group."""
    rng, group = np.random.default_rng(0), np.arange(nodes) % 3
    source = rng.integers(nodes, size=5 * nodes)
    target = 3 * rng.integers(nodes // 3, size=len(source)) + group[source]
    target[: nodes // 10] = rng.integers(nodes, size=nodes // 10)
    graph = Graph(rng.normal(size=(nodes, 8)) + np.eye(8)[group], np.stack([source, target]))
    return PUProblem(graph=graph, seed=seed, labeled_mask=np.arange(nodes) % 6 == 0, prior=0.2)


@pytest.fixture(params=BASELINES)
def method(request):
    return request.param(**request.param.quick)


def test_it_finds_the_hidden_positives(method):
    problem = planted(300)
    hidden = ~problem.labeled_mask
    scores = method.fit(problem).probabilities
    assert roc_auc_score(np.arange(300)[hidden] % 3 == 0, scores[hidden]) > 0.85


@pytest.mark.parametrize("edges", [None, [[1], [2]], [[0, 1], [1, 2]]])
def test_it_copes_with_isolated_nodes_and_a_single_positive(method, edges):
    graph = Graph(np.random.default_rng(0).normal(size=(4, 1)), edges)
    problem = PUProblem(graph=graph, seed=0, labeled_mask=np.arange(4) == 0, prior=0.3)
    scores = method.fit(problem).probabilities
    assert scores.shape == (4,)
    assert ((scores >= 0) & (scores <= 1)).all()


def test_a_seed_ignores_the_thread_count_and_the_seeds_beside_it(method):
    method = method.model_copy(update={name: 3 for name in method.quick if "epochs" in name})
    problems, threads = [planted(3001, seed) for seed in (0, 1)], torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        other, together = method.fit_many(problems)
        torch.set_num_threads(2)
        alone = method.fit(problems[1])
    finally:
        torch.set_num_threads(threads)
    np.testing.assert_allclose(together.probabilities, alone.probabilities, rtol=1e-12)
    assert not np.allclose(other.probabilities, alone.probabilities)


@pytest.mark.parametrize("kind", [Node2Vec, Argva])
def test_one_embedding_serves_every_labeling_prior_and_classifier(kind, tmp_path):
    first = planted(60)
    second = PUProblem(graph=first.graph, seed=0, labeled_mask=np.arange(60) < 5, prior=0.4)
    with remembering(tmp_path):
        kind(**kind.quick).fit(first)
        kind(**kind.quick, layers=3).fit(second)
        assert len(list(tmp_path.iterdir())) == 1
        kind(**kind.quick | {"hidden": 5}).fit(first)
        assert len(list(tmp_path.iterdir())) == 2


def test_reading_their_parameters_imports_neither_torch_nor_numba():
    modules = ", ".join(kind.__module__ for kind in BASELINES)
    script = f"import sys, {modules}; print({{'torch', 'numba'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
