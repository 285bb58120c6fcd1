"""The examples in docs/inputs.md run as they are printed."""

import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "inputs.md").read_text(encoding="utf-8")


def test_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(code, names)
    ranked = names["ranked"]
    roles = {"amount": "weight", "date": "time", "channel": "type"}
    assert ranked.attrs["summary"]["input"]["edge_columns"] == roles
    assert ranked.node[:40].isin(names["ids"][20:60]).mean() > 0.9
