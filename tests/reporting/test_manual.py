"""The examples in docs/tables.md and docs/report.md run as they are printed."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pubench.cli import app

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def run_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(page):
        text = (DOCS / page).read_text(encoding="utf-8")
        for command in re.findall(r"^\$ pubench (.*)", text, re.MULTILINE):
            result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
            assert result.exit_code == 0, result.output
        return text, result.stdout

    return run


def test_the_examples(run_commands):
    text, latex = run_commands("tables.md")
    assert latex.count(r"\begin{table}") == 1 and "label rate 0.2" in latex
    assert r"\label{tab:main}" in latex and r"NRE (known $\pi$) &" in latex
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names := {})
    assert re.search(r"^\| nre .* ± ", names["text"], re.MULTILINE)
    run_commands("report.md")  # its runs are stored by now
    assert "nre ranks first by F1" in Path("report.html").read_text(encoding="utf-8")
