"""Each check passes a sound method, and catches a method with the fault that it is for."""

import threading
from typing import ClassVar
from unittest import SkipTest

import numpy as np
import pytest
import torch
from pydantic import PrivateAttr
from scipy.special import expit, softmax

import pubench
from pubench import Graph, Method, Prediction, UsageError, memoize, nn, testing
from pubench.testing import ContractError, cases


class Sound(Method):
    """Serves both tasks, and draws from a global generator, which the runner seeds."""

    scale: float = 1.0

    def fit(self, problem):
        return Prediction(self.probabilities(problem))

    def probabilities(self, problem):
        scores = self.scale * problem.x[:, 0] + np.random.rand(len(problem.x))
        if isinstance(problem, pubench.PUProblem):
            return expit(scores)
        return softmax(scores[:, None] * np.arange(problem.num_classes), axis=1)

    def tilted(self, problem, amounts):
        """A valid prediction that depends on `amounts`."""
        p = self.probabilities(problem)
        weight = expit(np.asarray(amounts, float)) * np.ones(len(p))
        return Prediction((p.T * weight + (1 - weight) / p[0].size).T)


class MisspeltGrid(Sound):
    grid: ClassVar = {"scael": (1, 2)}


class BareArray(Sound):
    def fit(self, problem):
        return self.probabilities(problem)


class Logits(Sound):
    def fit(self, problem):
        return Prediction(3 * self.probabilities(problem))


class DenseOnly(Sound):
    def fit(self, problem):
        return self.tilted(problem, torch.tensor(problem.graph.features).mean())


class Unseeded(Sound):
    def fit(self, problem):
        return self.tilted(problem, np.random.default_rng().random())


class UnseededInOneBuffer(Unseeded):
    buffers: ClassVar = {}

    def fit(self, problem):
        fresh = super().fit(problem).probabilities
        buffer = self.buffers.setdefault(fresh.shape, fresh)
        buffer[:] = fresh
        return Prediction(buffer)


class ScalesInPlace(Sound):
    def fit(self, problem):
        problem.x.flags.writeable = True  # as torch.from_numpy does, in effect
        problem.x[:] /= 2
        return super().fit(problem)


class KeepsALock(Sound):
    _lock = PrivateAttr(None)

    def fit(self, problem):
        self._lock = threading.Lock()
        return super().fit(problem)


class DividesByNorm(Sound):
    def fit(self, problem):
        return self.tilted(problem, problem.x[:, 0] / np.linalg.norm(problem.x, axis=1))


class DividesByDegree(Sound):
    def fit(self, problem):
        adjacency = problem.graph.adjacency()
        return self.tilted(problem, adjacency @ problem.x[:, 0] / adjacency.sum(axis=1))


class NeedsAVariance(Sound):
    def fit(self, problem):
        known = getattr(problem, "labeled_mask", None)
        known = problem.train_mask & (problem.y == 0) if known is None else known
        return self.tilted(problem, problem.x[known, 0].std(ddof=1))


class SharesAGenerator(Sound):
    def fit_many(self, problems):
        return [Prediction(self.probabilities(problem)) for problem in problems]


class GlobalDropout(nn.GCNMethod):
    def loss(self, logits, batch):
        return nn.risk(torch.nn.functional.dropout(logits), batch.labeled, batch.unlabeled)


class MemoizesLabels(Sound):
    def fit(self, problem):
        known = getattr(problem, "labeled_mask", None)
        known = problem.train_mask if known is None else known
        return self.tilted(problem, memoize(lambda graph: known, problem.graph))


class ReadsTheTruth(Sound):
    def fit(self, problem):
        return self.tilted(problem, 0 if problem.graph.y is None else problem.graph.y)


FAULTS = [
    (MisspeltGrid, "parameters", "in its grid: Unknown MisspeltGrid parameter 'scael'"),
    (BareArray, "valid_outputs", "must return a pubench.Prediction, not ndarray"),
    (Logits, "valid_outputs", "outside 0 to 1"),
    (Unseeded, "same_seed", "between two fits with one seed"),
    (UnseededInOneBuffer, "same_seed", "between two fits with one seed"),
    (Unseeded, "hidden_labels", "cannot be checked until one seed gives one result"),
    (ScalesInPlace, "inputs_unchanged", "changed problem.x"),
    (KeepsALock, "pickling", "cannot be pickled after a fit"),
    (DividesByNorm, "isolated_nodes", "NaN"),
    (NeedsAVariance, "single_positive", "NaN"),
    (SharesAGenerator, "many_at_once", "beside other problems"),
    (MemoizesLabels, "memoized_work", "when memoized work was reused"),
]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
both_tasks = pytest.mark.parametrize("task", ["pu", "ssl"])


def failures(method, task="pu"):
    return set(pubench.check(method, task).query("status != 'ok'")["check"])


@both_tasks
def test_a_sound_method_passes_every_check(task):
    table = pubench.check(Sound, task)
    assert list(table["status"]) == ["ok"] * len(testing.METHOD_CHECKS)
    assert set(table["kind"]) == {task}


@both_tasks
@pytest.mark.parametrize(("faulty", "name", "message"), FAULTS)
def test_a_fault_is_caught(faulty, name, message, task):
    with pytest.raises(ContractError, match=message):
        getattr(testing, f"check_{name}")(faulty(), task)


@pytest.mark.parametrize(
    ("faulty", "name"),
    [
        (KeepsALock, "pickling"),
        (DividesByDegree, "isolated_nodes"),
        (NeedsAVariance, "single_positive"),
        (GlobalDropout, "many_at_once"),
        (MemoizesLabels, "memoized_work"),
    ],
)
def test_a_fault_fails_only_its_own_check(faulty, name):
    assert failures(faulty) == {name}


def test_an_error_names_the_line_in_the_method():
    reason = pubench.check(DenseOnly).set_index("check").loc["valid_outputs", "reason"]
    assert reason.startswith("TypeError") and f"{__file__}:" in reason


@both_tasks
def test_a_leak_through_the_split_is_caught(task, monkeypatch):
    assert not failures(ReadsTheTruth, task)
    monkeypatch.setattr(Graph, "without_labels", lambda graph: graph)
    assert failures(ReadsTheTruth, task) == {"hidden_labels"}


@both_tasks
@pytest.mark.parametrize("seed", range(3))
def test_other_hidden_labels_leave_the_problem_as_it_was(task, seed):
    graph = testing.generate_graph()
    setting = cases.setting_for(pubench.Method(), task)
    changed = cases.with_other_hidden_labels(graph, setting, seed)
    before, after = setting.split(graph, seed), setting.split(changed, seed)
    assert (before.truth != after.truth).sum() >= 10
    one, other = (vars(split.problem()) for split in (before, after))
    assert one.pop("graph").digest == other.pop("graph").digest
    np.testing.assert_equal(one, other)


def test_the_hard_cases_are_hard():
    graph = cases.with_isolated_nodes(testing.generate_graph())
    pu, ssl = (cases.setting_for(Sound(), task, "scarce").split(graph, 0) for task in ("pu", "ssl"))
    assert pu.labeled_mask.sum() == 1
    assert sorted(ssl.truth[ssl.train_mask]) == [0, 1, 2]
    assert graph.edge_index.max() < graph.num_nodes - 1


def test_a_refusal_is_a_skip_only_for_the_unusual_graph():
    class Connected(Sound):
        def check(self, graph):
            if (graph.adjacency().sum(axis=1) == 0).any():
                raise UsageError("every node needs an edge.")

    with pytest.raises(SkipTest, match="every node needs an edge"):
        testing.check_isolated_nodes(Connected())
    with pytest.raises(ContractError, match="refuses the generated graph"):
        testing.check_valid_outputs(Connected(), "ssl")
