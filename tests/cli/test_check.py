import subprocess
import sys

import pytest
from typer.testing import CliRunner

from pubench import UsageError
from pubench.cli import app
from pubench.testing import METHOD_CHECKS, checks_for

PLUGIN = """
import numpy as np
from pubench import Method, Prediction, hookimpl

class Flat(Method):
    quick = {"level": 0.25}
    level: float = 7.0

    def fit(self, problem):
        print("fitting")
        if self.level < 0:
            raise SystemExit("too low")
        return Prediction(np.full(len(problem.x), self.level))

@hookimpl
def pubench_methods():
    return {"pu": {"flat": Flat}, "ssl": {"flat": Flat}}
"""


@pytest.fixture
def plugin(tmp_path):
    (path := tmp_path / "flat.py").write_text(PLUGIN)
    return str(path)


def check(*words):
    return CliRunner().invoke(app, ["check", *words], catch_exceptions=False)


def test_a_line_a_check_with_the_quick_parameters(plugin):
    result = check("FLAT", "--task", "pu", "--plugin", plugin)
    assert result.exit_code == 0
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["ok"] * len(METHOD_CHECKS)


def test_brackets_beat_quick_and_every_task_is_checked(plugin):
    result = check("flat[level=0.5|2]", "--plugin", plugin)
    assert result.exit_code == 1
    assert "ok      flat[level=0.5] (pu)  valid_outputs" in result.stdout
    assert "failed  flat[level=2] (pu)  valid_outputs: the probabilities run" in result.stdout
    assert "failed  flat[level=0.5] (ssl)  valid_outputs: the probabilities have" in result.stdout


def test_a_failure_exits_1_with_no_traceback(plugin):
    words = [sys.executable, "-m", "pubench", "check", "flat[level=-1]", "--plugin", plugin]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"SystemExit: too low (at {plugin}:12, in fit)" in done.stdout
    assert "Traceback" not in done.stdout + done.stderr


def test_debug_raises(plugin):
    with pytest.raises(AssertionError, match="outside 0 to 1"):
        check("flat[level=2]", "--plugin", plugin, "--debug")


def test_checks_outlive_a_second_load_of_their_plugin(plugin):
    first = checks_for("flat", "pu", [plugin])
    checks_for("flat", "pu", [plugin])
    assert {each.outcome() for each in first} == {("ok", "")}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["grap"], "Did you mean 'grab'"),
        ([","], "No method or dataset"),
        (["grab[epsilon=2]"], "Invalid epsilon=2 for grab"),
        (["grab", "--task", "ssl"], "not a method for the task ssl"),
        (["grab", "--task", "other"], "Unknown task"),
    ],
)
def test_a_wrong_call_is_refused(words, message):
    with pytest.raises(UsageError, match=message):
        check(*words)
