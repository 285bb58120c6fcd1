"""The page of the PU methods is complete, and its example runs."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pubench.cli import app
from pubench.core.registry import Registry
from pubench_pu import pubench_methods

PAGE = (Path(__file__).parents[2] / "docs" / "methods.md").read_text()


def test_the_first_example_scores_every_row():
    _, *words = shlex.split(re.search(r"```sh\n(.*)", PAGE)[1])
    result = CliRunner().invoke(app, [*words, "--debug"], catch_exceptions=False)
    assert result.exit_code == 0
    assert len(re.findall(r"^(?:sgc|xgb-graph|gpl)\S* .*\d\.\d ±", result.stdout, re.M)) == 4


@pytest.mark.parametrize("name", pubench_methods()["pu"])
def test_a_method_and_its_parameters_are_named(name):
    (method,) = (entry.value for entry in Registry().methods["pu"] if entry.name == name)
    assert [word for word in (name, *method.model_fields) if f"`{word}" not in PAGE] == []
