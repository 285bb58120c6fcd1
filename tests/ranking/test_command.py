import re

import pytest
from typer.testing import CliRunner

from pubench import UsageError
from pubench.cli import app
from pubench.ranking import progress


def command(case, *more):
    flags = [f"--{name.replace('plugins', 'plugin')}={value}" for name, value in case.items()]
    out = case["positives"].with_name("out.csv")
    return CliRunner().invoke(app, ["rank", *flags, f"--out={out}", *more]), out


def test_it_says_what_it_read_and_found(case):
    result, out = command(case, "--exclude=-1", "--compare=echo")
    assert result.exit_code == 0
    assert out.read_text().startswith("node,score,predicted\n0")
    for phrase in (
        "Read 300 nodes",
        "2 features, 30 known positives",
        "Skipped 1 column (excluded): 'c'",
        "against degree 0.",
        "not probabilities",
        "With 30 known positives held out in 5 folds",
        "27 (90% interval 14 to 54)",
        "0.500 ± 0.000",
    ):
        assert phrase in result.stdout
    assert "[4/5] Testing echo" in result.stderr


@pytest.mark.parametrize(
    ("lacking", "read", "made"),
    [
        ("nodes", r"\d+ edges", "No features to read: made 34"),
        ("edges", "3 features", "No edges: linked"),
    ],
)
def test_what_it_made_is_not_said_to_be_read(case, lacking, read, made):
    del case[lacking]
    result, _ = command(case)
    assert re.match(rf"Read \d+ nodes, {read}, 30 known positives\.", result.stdout)
    assert made in result.stdout


def test_no_signal_gives_no_count(case):
    result, _ = command(case, "--method=echo")
    assert "No signal" in result.stdout and "90% interval" not in result.stdout
    assert "an estimate. Give --prior" in result.stdout


@pytest.mark.parametrize(("flag", "written"), [("--method", False), ("--compare", True)])
def test_a_failed_method_ends_with_status_1(case, flag, written):
    result, out = command(case, flag, "broken")
    assert (result.exit_code, out.exists()) == (1, written)
    assert isinstance(result.exception, SystemExit)


def test_an_input_is_never_overwritten(case):
    before = case["nodes"].read_bytes()
    result, _ = command(case, f"--summary={case['nodes']}")
    assert isinstance(result.exception, UsageError) and case["nodes"].read_bytes() == before


def test_something_must_be_written(case):
    result = CliRunner().invoke(app, ["rank", f"--positives={case['positives']}"])
    assert "Give --out FILE, --queue FILE" in str(result.exception)


def test_the_time_left_is_that_of_the_fits_to_come(capsys, monkeypatch):
    clock = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    steps = progress.Steps(2, visible=True, fits_left=6)
    with steps.step("One fit", fits=1):
        clock[0] += 8
    with steps.step("Five more", fits=5):
        assert capsys.readouterr().err == "[1/2] One fit\n[2/2] Five more (about 40 s left)\n"
