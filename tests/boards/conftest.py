import json

import pytest

from pubench.boards.definition import find_boards
from pubench.boards.stored import Results, Values

# What it does depends on the environment, which no cache key sees.
NEAREST = """
power: float = 1.0

def fit(self, problem):
    if os.environ.get("FAIL_SEED") == str(problem.seed):
        raise MemoryError() if os.environ.get("OOM") else ValueError("broken on purpose")
    return pubench.Prediction(pubench.memoize(closeness, problem.graph) ** self.power)
"""
CLOSENESS = """
import os

def closeness(graph):
    distance = np.linalg.norm(graph.x - graph.x[int(os.environ.get("CENTRE", 3))], axis=1)
    return 1 - distance / distance.max()
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(workers_in_process, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mine(method_file):
    return method_file(NEAREST, imports=CLOSENESS)


@pytest.fixture
def stored():
    def read(folder, name="leaderboard"):
        cells = json.loads((folder / f"{name}.json").read_text())["cells"]
        return {(cell["label"], cell["dataset"]): cell for cell in cells}

    return read


@pytest.fixture
def forge():
    """Shifts a cell's values, and rewrites the mean and the page to match."""

    def shift(folder, label, metric, shifts, name=None):
        (board,) = find_boards(folder, name)
        results = Results.read(board)
        cell = next(cell for cell in results.cells if cell.label == label)
        old = cell.metrics[metric]
        values = [value + shift for value, shift in zip(old.values, shifts, strict=True)]
        cell.metrics[metric] = Values.of(values, old.rounding)
        board.file("json").write_text(results.to_json())
        board.file("md").write_text(results.page(board))

    return shift
