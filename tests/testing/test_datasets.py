from typing import ClassVar
from unittest import SkipTest

import numpy as np
import pytest

import pubench
from pubench import Dataset, Graph, MissingData, testing


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.setenv("PUBENCH_DATA", str(tmp_path))
    monkeypatch.setenv("PUBENCH_CACHE", str(tmp_path / "cache"))
    (tmp_path / "raw").mkdir()
    np.save(tmp_path / "raw/y.npy", np.arange(30) % 2)


class Sound(Dataset):
    files: ClassVar = {"raw/y.npy": None}

    def load(self, root):
        return Graph(np.eye(30), y=np.load(root / "raw/y.npy"))


class Miscounted(Sound):
    counts: ClassVar = {"nodes": 31}


class OneClass(Sound):
    def load(self, root):
        return Graph(np.eye(30), y=np.ones(30))


class Unseeded(Sound):
    def load(self, root):
        return Graph(np.random.rand(30, 2), y=super().load(root).y)


class Undeclared(Sound):
    files: ClassVar = {}


class Writes(Sound):
    def load(self, root):
        (root / "raw/processed").write_text("done")
        return super().load(root)


class Absent(Sound):
    files: ClassVar = {"raw/absent.npy": None}


@pytest.mark.parametrize("dataset", [Sound, Sound(positive=0)])
def test_a_sound_dataset_passes(dataset):
    assert list(pubench.check(dataset)["status"]) == ["ok"] * len(testing.DATASET_CHECKS)


@pytest.mark.parametrize(
    ("faulty", "check", "message"),
    [
        (Miscounted, testing.check_valid_graph, "should have 31 nodes, but has 30"),
        (OneClass, testing.check_valid_graph, "no task can split it"),
        (Unseeded, testing.check_same_graph_twice, "two loads gave different graphs"),
        (Undeclared, testing.check_declared_files, "more than its declared files.*y.npy"),
        (Writes, testing.check_declared_files, "writes to the data folder: raw.processed"),
    ],
)
def test_a_fault_is_caught(faulty, check, message):
    with pytest.raises(testing.ContractError, match=message):
        check(faulty())


def test_missing_data_skips_a_test_and_stops_the_command():
    with pytest.raises(SkipTest, match=r"absent\.npy"):
        testing.checks_for(Absent)[0]()
    with pytest.raises(MissingData):
        pubench.check(Absent)
