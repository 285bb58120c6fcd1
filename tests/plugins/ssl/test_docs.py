"""The Python examples of the two pages run as they are printed."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"


@pytest.mark.parametrize(("page", "result"), [("ssl.md", "table"), ("pssl.md", "kept")])
def test_the_example_runs(page, result, tmp_path, monkeypatch, workers_in_process):
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    exec(code, names := {})
    assert len(names[result]) == 2  # two methods, or the two ends of the edges
