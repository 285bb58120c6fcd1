import subprocess
import sys
import textwrap

import numpy as np
import pytest

from pubench import LeaderboardError, UsageError, check_leaderboard, update_leaderboard


@pytest.fixture
def folder(tmp_path, mine):
    update_leaderboard("board", methods="mine", datasets="digits", plugins=[mine], seeds=4)
    return tmp_path / "board"


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_a_third_party_needs_two_commands(mine, tmp_path):
    def leaderboard(*words):
        command = [sys.executable, "-m", "pubench", "leaderboard", *words, "--dir", "D", "--jobs=1"]
        return subprocess.run(command, capture_output=True, text=True)

    made = leaderboard("update", "--methods", "mine", "--datasets", "digits", "--plugin", mine.name)
    assert made.returncode == 0, made.stderr
    checked = leaderboard("check")
    assert checked.returncode == 0 and checked.stdout.startswith("Passed: 1 cell compared")
    (tmp_path / "D" / "leaderboard.json").unlink()
    assert leaderboard("check").returncode == 1


@pytest.mark.parametrize("shift", [0.02, -0.02])
def test_one_seed_that_rose_or_fell_fails(folder, forge, shift):
    forge(folder, "mine", "recall", [0, 0, shift, 0])
    with pytest.raises(
        LeaderboardError, match=rf"recall, seed 2: .* \(.{abs(100 * shift):.2f}\)"
    ) as e:
        check_leaderboard(folder)
    assert list(e.value.findings.outcome) == ["moved"] and f"({-100 * shift:+.2f})" in str(e.value)
    assert list(check_leaderboard(folder, seeds=2).outcome) == ["same"]


def test_noise_passes_but_a_bias_of_the_same_size_fails(folder, forge):
    forge(folder, "mine", "f1", [0.009, -0.009, 0.009, -0.009])
    assert check_leaderboard(folder).largest_change[0] == pytest.approx(0.009, abs=1e-6)
    forge(folder, "mine", "f1", [0, 0.018, 0, 0.018])
    with pytest.raises(LeaderboardError, match="f1, mean"):
        check_leaderboard(folder)


def test_neither_stored_runs_nor_memoised_work_is_read(folder, results_folder, monkeypatch):
    before = sorted(results_folder.rglob("*"))
    assert any("memo" in path.parts for path in before)
    monkeypatch.setenv("CENTRE", "0")
    with pytest.raises(LeaderboardError, match="Moved"):
        check_leaderboard(folder)
    assert sorted(results_folder.rglob("*")) == before


def test_a_changed_default_is_named(folder, mine):
    replace_in(mine, "power: float = 1.0", "power: float = 3.0")
    with pytest.raises(LeaderboardError, match=r"also changed: power, from 1\.0 to 3\.0"):
        check_leaderboard(folder)


def test_a_run_that_fails_fails_the_check(folder, monkeypatch):
    monkeypatch.setenv("FAIL_SEED", "3")
    with pytest.raises(LeaderboardError, match="seed 3: ValueError: broken on purpose"):
        check_leaderboard(folder)


@pytest.mark.parametrize(
    ("extension", "old", "new", "message"),
    [
        (
            "md",
            " 1.00 ",
            " 2.00 ",
            "leaderboard.md does not follow from leaderboard.json at line \\d",
        ),
        ("json", '"mean": 0.', '"mean": 0.9', "mean f1 of 0.9.* is not the mean"),
        ("toml", "seeds = 4", "seeds = 5", "it holds the seeds"),
    ],
)
def test_files_that_disagree_fail(folder, extension, old, new, message):
    replace_in(folder / f"leaderboard.{extension}", old, new)
    with pytest.raises(LeaderboardError, match=message):
        check_leaderboard(folder)


def test_a_cell_that_cannot_be_recomputed_fails_unless_that_is_allowed(
    folder, communities, tmp_path
):
    np.savez("own.npz", x=communities.x, y=communities.y)
    update_leaderboard(folder, methods="mine", datasets="own.npz")
    (tmp_path / "own.npz").unlink()
    with pytest.raises(LeaderboardError, match=r"1 could not be checked \(--allow-missing"):
        check_leaderboard(folder)
    found = check_leaderboard(folder, allow_missing=True).set_index("dataset")
    assert dict(found.outcome) == {"digits": "same", "own.npz": "unchecked"}
    with pytest.raises(
        LeaderboardError, match=r"(?s)not be checked.*own\.npz.*nothing was compared"
    ):
        check_leaderboard(folder, datasets="own.npz", allow_missing=True)


def test_a_folder_without_boards_fails(tmp_path):
    with pytest.raises(LeaderboardError, match="nothing was compared"):
        check_leaderboard(tmp_path)
    with pytest.raises(UsageError, match="no folder"):
        check_leaderboard(tmp_path / "nowhere")


# The lowest bit of the features decides a part of its calls, as it may in a long training.
CHAOTIC = """
def fit(self, problem):
    rounds_otherwise = (problem.x % 1).any() != ("CPU" in os.environ)
    scores = closeness(problem.graph) ** (3 if rounds_otherwise and problem.seed == 1 else 0.5)
    return pubench.Prediction(scores)
"""


@pytest.mark.parametrize("measured", [True, False])
def test_a_seed_may_move_as_far_as_rounding_moves_it(
    measured, mine, forge, stored, tmp_path, monkeypatch
):
    source = mine.read_text()
    start, end = source.index("    power"), source.index("@pubench.hookimpl")
    mine.write_text(source[:start] + textwrap.indent(CHAOTIC, "    ") + source[end:])
    runs = (
        f'[[runs]]\nmethods = ["mine"]\ndatasets = ["digits"]\nseeds = 3\nplugins = ["{mine.name}"]'
    )
    (tmp_path / "leaderboard.toml").write_text(f"rounding_seeds = {3 if measured else 0}\n{runs}")
    update_leaderboard(tmp_path)
    rounding = stored(tmp_path)["mine", "digits"]["metrics"]["accuracy"]["rounding"]
    assert [change > 0.015 for change in rounding] == ([False, True, False] if measured else [])
    monkeypatch.setenv("CPU", "another")
    assert check_leaderboard(tmp_path).largest_change[0] > 0.05
    forge(tmp_path, "mine", "accuracy", [0.02, 0, 0])
    with pytest.raises(LeaderboardError, match="accuracy, seed 0"):
        check_leaderboard(tmp_path)


def test_a_board_is_checked_on_the_kind_of_device_that_made_it(folder, forge, monkeypatch):
    monkeypatch.setattr(
        "pubench.runner.devices.probe_gpus", lambda *_: pytest.fail("a GPU was sought")
    )
    check_leaderboard(folder)
    monkeypatch.setattr("pubench.runner.devices.probe_gpus", lambda *_: [])
    replace_in(folder / "leaderboard.json", '"device": "cpu"', '"device": "cuda"')
    forge(folder, "mine", "f1", [0] * 4)  # which writes the page again
    with pytest.raises(LeaderboardError, match="made on a GPU, and there is none here"):
        check_leaderboard(folder)
    assert list(check_leaderboard(folder, device="cpu").outcome) == ["same"]
