"""The example of docs/rank.md runs as it is printed."""

import re
import shlex
from pathlib import Path

import pandas as pd
from typer.testing import CliRunner

from pubench.cli import app

PAGE = (Path(__file__).parents[2] / "docs" / "rank.md").read_text()


def test_from_files_to_the_second_queue(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, printed = {}, []
    for language, code in re.findall(
        r"```(python|sh)\n(.*?)```", PAGE.split("## Measured")[0], re.S
    ):
        if language == "python":
            exec(code, names)
        else:
            result = CliRunner().invoke(app, shlex.split(code)[1:], catch_exceptions=False)
            assert result.exit_code == 0
            printed.append(result.stdout)
    assert "age is higher" in printed[0] and "There may be many more" in printed[0]

    frauds = set(names["accounts"].id[names["fraud"]])
    first, second = pd.read_csv("queue1.csv"), pd.read_csv("queue2.csv")
    assert len(second) == 100 and not set(first.node) & set(second.node)
    assert second.node.isin(frauds).sum() > 50
    assert second.reason[:50].str.contains("refunds|night_logins").mean() > 0.8
    assert first.reason.str.contains("linked to predicted positive").any()
    low, high = map(int, re.search(r"left: .*?(\d+) to (\d+)", printed[1]).groups())
    assert low <= pd.read_csv("ranked.csv").node.isin(frauds).sum() <= high
    assert second.node[0] in Path("report.html").read_text()
