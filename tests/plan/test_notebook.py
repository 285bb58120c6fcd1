"""Classes that have no file. A script on standard input is in the same position as a notebook."""

import subprocess
import sys

import numpy as np
import pytest

import pubench
from pubench.core.registry import Entry
from pubench.plan.fingerprint import fingerprint

NOTEBOOK = """
import logging, numpy as np, pubench
logging.basicConfig(level="INFO")
LEVEL = 0.9

def level():
    return LEVEL

class Mine(pubench.Method):
    scale: float = 1.0

    def fit(self, problem):
        return pubench.Prediction(np.full(problem.graph.num_nodes, self.scale * level()))

def show(method):
    table = pubench.run(method, seeds=1, jobs=1)
    print(table.label[0], table.recall[0])

show(Mine)
"""
EDITS = """
LEVEL = 0.1
show(Mine)
def level():
    return 0.8
show(Mine)
show(Mine(scale=0.5))
"""


def test_a_class_from_main_runs_is_stored_and_follows_edits():
    def run(source):
        done = subprocess.run([sys.executable, "-"], input=source, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines(), done.stderr

    assert run(NOTEBOOK + EDITS)[0] == ["Mine 1.0", "Mine 0.0", "Mine 1.0", "Mine[scale=0.5] 0.0"]
    assert "1 stored, 0 remaining" in run(NOTEBOOK)[1]


CELL = """
import functools, numpy as np, pubench, pydantic
WEIGHTS = np.array([1, 2])
KINDS = {"a", "b"}

class Helper:
    size = 3

    @staticmethod
    def value(x=4):
        return x + 5

class Base(pubench.Method):
    @property
    def factor(self):
        return 6

def closure(n):
    return lambda: n

seven = closure(7)
eight = functools.partial(max, 8)

class Mine(Base):
    uses_prior = True
    _hidden: int = 11

    def fit(self, problem):
        return [WEIGHTS[i] * Helper.value() for i in range(9)], KINDS, seven(), eight(0), self.fit
"""


def digest(source):
    exec(source, namespace := {"__name__": "__main__"})
    return fingerprint(Entry("method", "Mine", namespace["Mine"])).digest


@pytest.mark.parametrize(
    "old", ["1, 2", '"b"', "= 3", "=4", "+ 5", "n 6", "(7", " 8", "(9", "= 11", "True"]
)
def test_an_edit_to_anything_that_a_class_uses_changes_its_key(old):
    assert CELL.count(old) == 1
    new = {'"b"': '"c"', "True": "False"}.get(old, old + "0")
    assert digest(CELL.replace(old, new)) != digest(CELL) == digest("\n\nunused = 1" + CELL)


def test_a_class_that_cannot_be_sent_is_refused():
    generator = (each for each in ())

    class Mine(pubench.Method):
        def fit(self, problem):
            return next(generator)

    with pytest.raises(pubench.UsageError, match=r"must be sent to the workers.*generator"):
        pubench.run(Mine)


def test_a_built_in_class_runs_under_its_name_beside_names(communities, workers_in_process):
    from pubench_pu.risks import CrossEntropy

    table = pubench.run([CrossEntropy(epochs=3), "ce[epochs=3,label=same]"], communities, seeds=1)
    assert list(table.label) == ["ce[epochs=3]", "same"] and np.ptp(table.auroc) == 0
    assert len(pubench.load_results()) == 1
