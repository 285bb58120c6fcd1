"""The Python example on each method's page runs as it is printed."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


def example(page):
    (code,) = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    return code


def test_crossfits_example_holds():
    code = example("crossfit.md")
    assert "assert" in code
    exec(code, {})


@pytest.mark.parametrize(("page", "result"), [("ssl.md", "table"), ("pssl.md", "kept")])
def test_the_example_runs(page, result, tmp_path, monkeypatch, workers_in_process):
    monkeypatch.chdir(tmp_path)
    exec(example(page), names := {})
    assert len(names[result]) == 2  # two methods, or the two ends of the edges
