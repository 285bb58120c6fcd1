import json
import shlex
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest

SEED_ONE_FAILS = """
def fit(self, problem):
    return pubench.Prediction(problem.labeled_mask * (1 / (problem.seed != 1)))
"""


def command(*words, python=()):
    return subprocess.run(
        [sys.executable, *python, "-m", "pubench", *map(str, words)], capture_output=True, text=True
    )


def imported(result):
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_help_imports_nothing_heavy():
    result = command("--help", python=["-X", "importtime"])
    assert "run" in result.stdout and "typer" in imported(result)
    assert not imported(result) & {"torch", "numpy", "pandas", "pydantic"}


def test_a_bare_run_compares_grab_and_nre_and_is_then_stored():
    first = command("run", "--seeds", 2, "--format", "json")
    cells = json.loads(first.stdout)
    assert [(c["method"], c["dataset"], c["status"], c["seeds"]) for c in cells] == [
        ("grab", "digits", "ok", [0, 1]),
        ("nre", "digits", "ok", [0, 1]),
    ]
    assert (cells[0]["label_rate"], cells[0]["prior"], cells[0]["params"]["hidden"]) == (
        0.5,
        "unknown",
        16,
    )
    f1 = cells[0]["metrics"]["f1"]
    assert f1["mean"] == np.mean(f1["values"]) > 0.9 and f1["std"] == np.std(f1["values"])
    again = command("run", "--seeds", 2, python=["-X", "importtime"])
    assert f"{100 * f1['mean']:.1f} ± {100 * f1['std']:.1f}" in again.stdout
    assert "0 remaining" in again.stderr
    assert not imported(again) & {"numba", "sklearn", "pandas", "torch_geometric"}


def test_a_failed_seed_is_shown_with_the_command_that_repeats_it(method_file):
    plugin = method_file(SEED_ONE_FAILS)
    options = ["--plugin", plugin, "--seeds", 3, "--label-rate", 0.3, "--jobs", 1]
    result = command("run", "--methods", "mine,ce[epochs=3]", *options)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "failed 1/3" in result.stdout and "ce[epochs=3]" in result.stdout
    assert "ZeroDivisionError" in result.stderr and "mine_plugin.py:7" in result.stderr
    repeat = shlex.split(result.stderr.rpartition("To repeat it: pubench")[2])
    assert "0.3" in repeat and "ZeroDivisionError" in command(*repeat).stderr


@pytest.mark.parametrize(
    "words, message",
    [
        (["run", "--methods", "garb"], "Did you mean 'grab'?"),
        (["run", "--format", "pdf"], "markdown"),
        (["run", "--datasets", "cora"], "Cora/raw/ind.cora.x"),
        (["fetch", "cora"], "Cora/raw/ind.cora.x"),
        (["list", "things"], "datasets, experiments, labelings"),
        (["run", "--label-rat", "0.1"], "Did you mean 'label_rate'?"),
        (["run", "--label-rate", "0.1", "0.2"], "Separate several values by commas"),
    ],
)
def test_bad_input_exits_with_2_and_no_traceback(words, message, tmp_path, monkeypatch):
    monkeypatch.setenv("PUBENCH_DATA", str(tmp_path))
    result = command(*words)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr and "Traceback" not in result.stderr


def test_list_and_fetch():
    assert "epsilon=0.9" in command("list", "methods").stdout
    assert command("fetch", "digits").stdout.split()[-5:-3] == ["digits", "1797"]


def test_repeated_options_add_up():
    words = ["--methods", "ce", "--methods", "ure", "--label-rate", "0.5,0.3", "--label-rate", 0.2]
    assert "6 remaining" in command("run", *words, "--seed", 4, "--dry-run").stderr


def test_the_version_and_every_tasks_settings_are_shown():
    assert command("--version").stdout == f"pubench {version('pubench')}\n"
    assert all(name in command("run", "--help").stdout for name in ("--threshold", "--per-class"))


def test_a_setting_may_be_a_flag_or_have_an_equals_sign():
    words = ["--methods", "logreg", "--no-stratified", "--labeled=20,30", "--seeds", 1, "--debug"]
    cells = json.loads(command("run", *words, "--format", "json").stdout)
    assert [(cell["stratified"], cell["labeled"]) for cell in cells] == [(False, 20), (False, 30)]
