import re

import numpy as np
import pytest

import pubench
from pubench import UsageError, update_leaderboard

TWO_GROUPS = """
[files.own]
path = "own.npz"
relative_to = "data"

[[runs]]
methods = ["mine", "mine[power=2]"]
datasets = ["digits", "own"]
seeds = 2
plugins = ["../mine_plugin.py"]

[[runs]]
methods = ["mine"]
datasets = ["digits"]
seeds = 3
"""
EXPERIMENT = """
@pubench.experiment(task="pu", methods="mine", datasets="digits,wine")
def paper(scope):
    cells = scope.plan(lambda method, dataset: {"power": [1, 2]}, tune=True, label_rate=0.3)
    return pubench.Design(scope.limit(cells, "mine", seeds=2, runs_on=lambda d: d == "digits"))

@pubench.hookimpl
def pubench_experiments():
    return {"paper": paper}
"""


@pytest.fixture
def folder(tmp_path, mine, communities, monkeypatch):
    graph = communities
    np.savez(tmp_path / "own.npz", x=graph.x, edge_index=graph.edge_index, y=graph.y)
    monkeypatch.setenv("PUBENCH_DATA", str(tmp_path))
    (tmp_path / "leaderboards").mkdir()
    (tmp_path / "leaderboards" / "leaderboard.toml").write_text(TWO_GROUPS)
    return tmp_path / "leaderboards"


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_board_holds_what_run_gives_and_no_path(folder, mine, stored, tmp_path):
    update_leaderboard()
    direct = pubench.run("mine", "digits", seeds=3, plugins=[mine], force=True).iloc[0]
    cell = stored(folder)["mine", "digits"]
    assert cell["metrics"]["f1"]["values"] == pytest.approx(direct.f1_values, abs=1e-6)
    assert cell["data"] == pubench.load_dataset("digits").digest
    assert len((folder / "leaderboard.json").read_text().splitlines()) == 4 + 2
    page = (folder / "leaderboard.md").read_text()
    assert "    pubench leaderboard update --board leaderboard\n" in page
    assert f"{100 * direct.f1:.1f} ± {100 * direct.f1_std:.1f}" in page
    assert "over 2 seeds (3 for mine on digits)" in page and "CPU seconds" in page
    assert str(tmp_path) not in "".join(contents(folder).values())


def test_narrowed_updates_add_up_to_the_whole(folder, stored):
    update_leaderboard(methods="mine[power=2]", datasets="own")
    assert list(stored(folder)) == [("mine[power=2.0]", "own")]
    update_leaderboard(datasets="Digits")
    assert re.search(r"\| mine .*not run \|", (folder / "leaderboard.md").read_text())
    update_leaderboard(methods="MINE")
    pieced = contents(folder)
    (folder / "leaderboard.json").unlink()
    update_leaderboard()
    assert contents(folder) == pieced


@pytest.mark.parametrize("variables", [{"FAIL_SEED": "1"}, {"FAIL_SEED": "1", "OOM": "1"}])
def test_what_could_not_be_computed_leaves_the_board_alone(folder, monkeypatch, variables):
    update_leaderboard()
    before = contents(folder)
    (folder.parent / "own.npz").unlink()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    done = update_leaderboard(force=True)
    assert "ok" not in set(done.status) and "no-data" in set(done.status)
    assert contents(folder) == before


def test_a_failure_is_no_result_and_the_next_update_resumes(folder, monkeypatch, stored, caplog):
    monkeypatch.setenv("FAIL_SEED", "2")
    update_leaderboard()
    assert len(stored(folder)) == 3 and ("mine", "digits") not in stored(folder)
    monkeypatch.delenv("FAIL_SEED")
    with caplog.at_level("INFO", "pubench"):
        update_leaderboard()
    assert "8 stored, 1 remaining" in caplog.text and len(stored(folder)) == 4


def test_an_empty_folder_grows_a_board(folder, mine, method_file, stored, tmp_path):
    new, own = tmp_path / "new", f"{tmp_path / 'own.npz'}[positive=1]"
    update_leaderboard(new, methods="mine", datasets=["digits", own], plugins=[mine], seeds=2)
    before = contents(new)
    update_leaderboard(new, methods="mine", datasets=own, plugins=[mine], seeds=2)
    assert contents(new) == before and str(tmp_path) not in "".join(before.values())
    other = method_file("def fit(self, p): return pubench.Prediction(p.labeled_mask)", "other")
    update_leaderboard(new, methods="other", plugins=[other])
    names = ("digits", "own.npz[positive=1]")
    assert list(stored(new)) == [(method, d) for d in names for method in ("mine", "other")]
    assert list(pubench.check_leaderboard(new).outcome) == ["same"] * 4


def test_an_experiment_gives_its_protocol_and_its_limits(tmp_path, mine, stored):
    mine.write_text(mine.read_text() + EXPERIMENT)
    (tmp_path / "paper.toml").write_text('experiment = "paper"')
    update_leaderboard(tmp_path, methods="mine", datasets="digits", plugins=[mine])
    (cell,) = stored(tmp_path, "paper").values()
    assert (cell["setting"]["label_rate"], cell["tuned"], cell["seeds"]) == (0.3, True, [0, 1])
    assert list(pubench.check_leaderboard(tmp_path, plugins=[mine]).outcome) == ["same"]


@pytest.mark.parametrize(
    ("options", "file", "message"),
    [
        ({"methods": "mine,nre"}, {}, "No selected cell has the method 'nre'"),
        ({"datasets": "digts"}, {}, "No selected cell has the dataset 'digts'"),
        ({"board": "leaderbord"}, {}, "Did you mean 'leaderboard'"),
        ({"seeds": 1}, {}, "apply to new runs"),
        ({"folder": "nowhere"}, {}, "There is no board in nowhere"),
        ({}, {"json": "<<<<<<< HEAD"}, "Cannot read the board's results"),
        ({}, {"json": '{"format": 99}'}, "format 99"),
        ({}, {"toml": "title = "}, "Cannot read .*toml"),
        ({}, {"toml": "titel = 'x'\n" + TWO_GROUPS}, "titel"),
        ({}, {"toml": "metrics = ['f2']\n" + TWO_GROUPS}, "Did you mean 'f1'|Choose from"),
        ({}, {"toml": TWO_GROUPS + "label_rat = 0.2"}, "Did you mean 'label_rate'"),
    ],
)
def test_a_wrong_call_costs_nothing(folder, results_folder, options, file, message):
    for extension, text in file.items():
        (folder / f"leaderboard.{extension}").write_text(text)
    before = contents(folder)
    with pytest.raises(UsageError, match=message):
        update_leaderboard(**options)
    assert contents(folder) == before and not results_folder.exists()
