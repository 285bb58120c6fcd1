import logging
import sys

import pytest

from pubench.cli import main

PAPER = '''
from pathlib import Path
from typing import ClassVar

import numpy as np

import pubench


class Cut(pubench.Method):
    """Calls the nodes positive whose first feature is over a level."""

    title: ClassVar = "The Cut"
    level: float = 0.5

    def fit(self, problem):
        return pubench.Prediction((problem.x[:, 0] > self.level).astype(float))


class Costly(Cut):
    title: ClassVar = ""


class Broken(Costly):
    def fit(self, problem):
        raise RuntimeError("no luck")


class Line(pubench.Dataset):
    """Ten positives with the feature 1, then ten negatives with 0."""

    def load(self, root):
        y = np.repeat([1, 0], 10)
        return pubench.Graph(y[:, None], [range(19), range(1, 20)], y)


class Other(Line):
    pass


class Absent(Line):
    def load(self, root):
        raise pubench.MissingData("The files of absent are not there.")


@pubench.experiment(
    task="pu",
    methods="cut,costly",
    datasets="line,other,absent",
    seeds=3,
    published=Path(__file__).with_name("table.csv"),
)
def table(scope):
    """A third paper's table."""
    cells = scope.plan(lambda method, dataset: {"level": 0.25} if dataset == "other" else {})
    return pubench.Design(scope.limit(cells, "costly", seeds=1, runs_on=lambda d: d == "line"))


@pubench.experiment(task="pu", methods="cut", datasets="line", seeds=2)
def figure(scope):
    def chart(cells):
        points = [
            {"dataset": c.dataset, "method": c.method, "label": c.label, **c.setting}
            | {"f1": np.mean(c.values("f1"))}
            for c in cells
        ]
        return pubench.Chart("F1", points, [pubench.Panel("label_rate", "f1", "Rate", "F1")])

    return pubench.Design(scope.plan(label_rate=[0.2, 0.5]), chart=chart)


@pubench.hookimpl
def pubench_methods():
    return {"pu": {"cut": Cut, "costly": Costly, "broken": Broken}}


@pubench.hookimpl
def pubench_datasets():
    return {"line": Line, "other": Other, "absent": Absent}


@pubench.hookimpl
def pubench_experiments():
    return {"third-table": table, "third-figure": figure}
'''
PUBLISHED = """method,dataset,status,f1,f1_std
cut,line,ok,0.9,0.01
cut,absent,ok,0.7,0.02
costly,other,oom,,
"""


@pytest.fixture
def paper(tmp_path, monkeypatch):
    """A third paper as a plugin file, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text(PUBLISHED)
    (tmp_path / "third.py").write_text(PAPER)
    return tmp_path / "third.py"


@pytest.fixture
def reproduce(paper, monkeypatch, capfd):
    """Runs the command, and returns its exit status, output and messages."""
    log = logging.getLogger("pubench")
    level = log.level

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["pubench", "reproduce", *words, "--plugin", str(paper)])
        monkeypatch.setattr(log, "handlers", [])
        monkeypatch.setattr(log, "propagate", True)
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capfd.readouterr()

    yield call
    log.setLevel(level)
