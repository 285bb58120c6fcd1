import importlib
import os

import pytest

import pubench
from pubench.core.registry import Entry, Registry
from pubench.plan.fingerprint import fingerprint

CONSTANT = """
def fit(self, problem):
    {}
    return pubench.Prediction(np.full(problem.graph.num_nodes, level))
"""


@pytest.mark.parametrize(
    "imports, inside",
    [
        ("from helper import level", "pass"),
        ("", "from helper import level"),
        ("import importlib", "level = importlib.import_module('helper').level"),
    ],
    ids=["top", "late", "dynamic"],
)
def test_an_edit_to_a_helper_gives_new_numbers(
    imports, inside, method_file, tmp_path, communities, monkeypatch
):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    plugin = method_file(CONSTANT.format(inside), imports=imports)
    (tmp_path / "helper.py").write_text("from package.deep import level")
    (tmp_path / "package").mkdir()
    recalls = []
    for level in (0.1, 0.9):  # the same size and the same second, which fools bytecode
        (tmp_path / "package" / "deep.py").write_text(f"level = {level}")
        os.utime(tmp_path / "package" / "deep.py", (0, 0))
        table = pubench.run("mine", communities, plugins=[plugin], seeds=1, device="cpu")
        recalls.append(table.recall[0])
    assert recalls == [0, 1]


def test_only_what_is_imported_counts(method_file, tmp_path):
    def version(level):
        plugin = method_file(CONSTANT.format(f"level = {level}"))
        return fingerprint(Registry([plugin]).methods["pu"]["mine"]).digest

    first = version(0.1)
    (tmp_path / "unrelated.py").write_text("x = 1")
    assert version(0.1) == first != version(0.9)


def test_a_built_in_depends_on_its_helpers_and_the_engine_but_not_on_reports():
    files = fingerprint(Registry().methods["pu"]["grab"]).sources
    assert {"pubench_pu.belief.py", "pubench.nn.kernels.py", "pubench.core.features.py"} <= set(
        files
    )
    assert not [name for name in files if "report" in name or "node2vec" in name or "numpy" in name]


def test_a_class_that_is_older_than_its_source_is_refused(tmp_path, monkeypatch):
    (package := tmp_path / "stale_package").mkdir()
    (package / "__init__.py").write_text("from . import values\nclass Mine: pass")
    (package / "values.py").write_text("x = 1")
    monkeypatch.syspath_prepend(tmp_path)
    cls = importlib.import_module("stale_package").Mine
    fingerprint(Entry("backbone", "mine", cls))
    (package / "values.py").write_text("x = 2")
    with pytest.raises(pubench.UsageError, match="Restart Python"):
        fingerprint(Entry("backbone", "mine", cls))
