import numpy as np
import pytest

from pubench.inputs.options import ReadOptions
from pubench.inputs.reading import read_inputs

IDS = ["7", "NA", *(f"u{at}" for at in range(4, 10)), "007", "1.0"]
IDS += [f"u{at}" for at in range(10, 24)]


class Files:
    """A small graph as rows of text, which a test may save in another way."""

    ids = IDS

    def __init__(self, folder):
        rng = np.random.default_rng(0)
        self.folder = folder
        self.amounts = (rng.normal(size=len(IDS)) * 3000).round(2)
        countries = rng.choice(["DE", "FR", "ID"], len(IDS))
        self.nodes = [["id", "amount", "country"]]
        self.nodes += [
            list(map(str, row)) for row in zip(IDS, self.amounts, countries, strict=True)
        ]
        self.edges = [["source", "target"]]
        self.edges += [[IDS[at], IDS[(at + step) % 24]] for step in (1, 5) for at in range(24)]
        self.positives = [[name] for name in IDS[:6]]

    def save(self, name, content):
        if isinstance(content, list):
            content = "".join(",".join(row) + "\n" for row in content)
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, **given):
        """Read the clean files, with some replaced by rows, text, a path or None."""
        inputs = {}
        for role in ("edges", "nodes", "positives", "negatives"):
            content = given.pop(role, getattr(self, role, None))
            saved = isinstance(content, list | str | bytes)
            inputs[role] = self.save(f"{role}.csv", content) if saved else content
        return read_inputs(**inputs, options=ReadOptions.configure("rank", given))

    def result(self, **given):
        got = self.read(**given)
        graph, edges = got.graph, got.graph.edges
        arrays = [graph.x, edges.index, *edges.values().values(), got.positive_mask]
        return got.ids.to_pylist(), edges.directed, [array.tolist() for array in arrays]

    def with_column(self, name, values):
        return [[*row, str(value)] for row, value in zip(self.nodes, [name, *values], strict=True)]


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)
