"""What 0.1.0 stored, in format 1, opens whole. `stored/` was written by that release."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import pubench
from pubench.boards.definition import find_boards
from pubench.boards.stored import Results


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("stored"), tmp_path / "stored")


def test_every_result_is_loaded_with_its_values(stored, caplog):
    files = [json.loads(path.read_text()) for path in stored.glob("results/runs/*.json")]
    files = [file for file in files if file["run"]["role"] != "candidate"]
    table = pubench.load_results(stored / "results").set_index(["label", "seed"])
    assert len(table) == len(files) == 7 and not caplog.text
    for file in files:
        row = table.loc[file["label"], file["run"]["seed"]]
        assert dict(row[list(file["metrics"])]) == file["metrics"]
        assert (row.params, row.chosen) == (file["run"]["params"], file["chosen"])
        assert row.seconds == file["provenance"]["seconds"]
    assert np.load(table.artifacts["nearness", 0])["top"].shape == (3,)


def test_old_and_new_results_share_a_folder_and_a_report(stored):
    folder, plugins = stored / "results", [stored / "nearness.py"]
    old = pubench.load_results(folder).query("label == 'nearness'")
    new = pubench.run("nearness", seeds=2, prior="known", results=folder, plugins=plugins, jobs=1)
    assert new.auroc_values[0] == pytest.approx(list(old.auroc), abs=1e-4)
    assert len(pubench.load_results(folder)) == 7
    page = pubench.report(stored / "report.html", results=folder).read_text(encoding="utf-8")
    assert all(name in page for name in ("nearness", "logreg", "ce[epochs=5]"))


def test_a_board_opens_whole_passes_its_check_and_can_be_updated(stored):
    (board,) = find_boards(stored / "board")
    (line,) = json.loads(board.file("json").read_text())["cells"]
    (cell,) = Results.read(board).to_cells(board)
    assert {m: cell.values(m) for m in line["metrics"]} == {
        metric: each["values"] for metric, each in line["metrics"].items()
    }
    assert list(pubench.check_leaderboard(stored / "board", jobs=1).outcome) == ["same"]
    pubench.update_leaderboard(stored / "board", jobs=1)
    assert [each.key for each in Results.read(board).to_cells(board)] == [cell.key]
