"""The code on the pages for plugin authors runs as it is printed."""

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
from pubench.core.specs import parse_specs

DOCS = Path(__file__).parents[2] / "docs"
TEXT = "".join((DOCS / page).read_text() for page in ("tutorial.md", "plugins.md"))
FILES = dict(re.findall(r"`(\w+\.py)`:\n\n```python\n(.*?)```", TEXT, re.DOTALL))
COMMANDS = [
    line
    for block in re.findall(r"```sh\n(.*?)```", TEXT, re.DOTALL)
    for line in block.splitlines()
    if not line.startswith("pip install")  # tests/cli/test_new.py installs a package
]


@pytest.fixture(autouse=True)
def saved_files(tmp_path, monkeypatch):
    for name, code in FILES.items():
        (tmp_path / name).write_text(code)
    monkeypatch.chdir(tmp_path)


def test_every_block_of_python_is_saved_as_a_file():
    assert len(FILES) == TEXT.count("```python")


def test_the_first_plugin_has_at_most_20_lines():
    assert len(FILES["balanced.py"].splitlines()) <= 20


@pytest.mark.parametrize("file", [name for name in FILES if not name.startswith("test_")])
def test_a_plugin_passes_the_checks(file):
    offered = {e.name for c in Registry([file]).methods.values() for e in c if e.file}
    table = pubench.check(",".join(offered), plugins=[file])
    assert not table.query("status != 'ok'").to_dict("records")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_succeeds(command):
    program, *words = shlex.split(command.replace(",grab", ",grab[epochs=30,max_rounds=1]"))
    cheaply = ["--seeds", "1", "--debug"] if words[0] == "run" else []
    result = CliRunner().invoke(app, words + cheaply, catch_exceptions=False)
    assert (program, result.exit_code) == ("pubench", 0)
    if "--methods" in words:
        for method in parse_specs(words[words.index("--methods") + 1]):
            if method.name != "grab":  # cut short above
                assert not re.search(rf"^{method.name}.* calls every", result.stdout, re.MULTILINE)
            assert re.search(rf"^{method.name}\S* .*\d\.\d", result.stdout, re.MULTILINE)


def test_the_example_test_passes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    tests = runpy.run_path("test_skip.py")
    (parametrize,) = tests["test_contract"].pytestmark
    checks = parametrize.args[1]
    assert len(checks) == len(testing.METHOD_CHECKS)
    for check in checks:
        tests["test_contract"](check)
    tests["test_a_wide_network_is_repeatable"]()


def test_the_reference_lists_every_check():
    for check in testing.METHOD_CHECKS + testing.DATASET_CHECKS:
        assert f"| `{check.__name__.removeprefix('check_')}` |" in TEXT
