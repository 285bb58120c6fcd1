"""The code on the pages for researchers runs as it is printed."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import pubench
from pubench import testing
from pubench.cli import app
from pubench.core.registry import Registry

DOCS = Path(__file__).parents[2] / "docs"
PAGES = ("tutorial.md", "plugins.md", "engine.md", "protocols.md", "running.md")
TEXT = "".join((DOCS / page).read_text(encoding="utf-8") for page in PAGES)
FILES = dict(re.findall(r"`(\w+\.\w+)`:\n\n```(?:python|toml)\n(.*?)```", TEXT, re.DOTALL))
SNIPPETS = [
    s for s in re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL) if s not in FILES.values()
]
COMMANDS = [
    line
    for block in re.findall(r"```sh\n(.*?)```", TEXT, re.DOTALL)
    for line in block.splitlines()
    if not line.startswith("pip install")  # tests/cli/test_new.py installs a package
]


@pytest.fixture(autouse=True)
def saved_files(tmp_path, monkeypatch, workers_in_process):
    for name, code in FILES.items():
        (tmp_path / name).write_text(code, encoding="utf-8")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("file", "lines"), [("balanced.py", 20), ("unseen.py", 59)])
def test_an_example_is_short(file, lines):
    assert len(FILES[file].splitlines()) <= lines


@pytest.mark.parametrize("file", [name for name in FILES if "def pubench_methods" in FILES[name]])
def test_a_plugin_passes_the_checks(file):
    offered = {e.name for c in Registry([file]).methods.values() for e in c if e.plugin.file}
    table = pubench.check(",".join(offered), plugins=[file])
    assert not table.query("status != 'ok'").to_dict("records")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_succeeds(command):
    program, *words = shlex.split(command.replace(",grab", ",grab[epochs=30,max_rounds=1]"))
    cheaply = ["--seeds", "1"] if words[0] == "run" else []
    result = CliRunner().invoke(app, words + cheaply, catch_exceptions=False)
    assert (program, result.exit_code) == ("pubench", 0)
    if cheaply:
        assert re.search(r"\d\.\d", result.stdout)
        assert not re.search(r"^(?!grab).* calls every", result.stdout, re.MULTILINE)


@pytest.mark.parametrize("snippet", SNIPPETS, ids=lambda snippet: snippet.splitlines()[-1])
def test_a_snippet_stores_results(snippet):
    exec(snippet.replace("seeds=3", "seeds=1"), {"__name__": "__main__"})
    assert set(pubench.load_results().status) == {"ok"}


def test_the_example_task_hides_its_test_nodes_and_scores_them():
    graph, registry = pubench.load_dataset("digits"), Registry(["unseen.py"])
    split = registry.tasks["unseen"].value().split(graph, 0)
    assert split.problem().graph.num_nodes == graph.num_nodes - split.test_mask.sum()
    table = pubench.run("sgc", task="unseen", plugins=["unseen.py"], seeds=1, save_predictions=True)
    assert table.auroc[0] > 0.95
    # Its results open where its plugin is not loaded.
    assert pubench.load_results().arriving[0] == 0.2
    assert (pubench.load_predictions().part == "test").sum() == split.test_mask.sum()
    assert "arriving" in pubench.report().read_text(encoding="utf-8")


def test_the_example_test_passes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    tests = runpy.run_path("test_nearest.py")
    (parametrize,) = tests["test_contract"].pytestmark
    checks = parametrize.args[1]
    assert len(checks) == len(testing.METHOD_CHECKS)
    for check in checks:
        tests["test_contract"](check)
    tests["test_a_wide_embedding_is_repeatable"]()


def test_the_reference_lists_every_check():
    for check in testing.METHOD_CHECKS + testing.DATASET_CHECKS:
        assert f"| `{check.__name__.removeprefix('check_')}` |" in TEXT
