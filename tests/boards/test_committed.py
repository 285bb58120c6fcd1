"""The boards in this repository."""

import shutil
from pathlib import Path

import pytest

from pubench import LeaderboardError, check_leaderboard
from pubench.boards.definition import Selection, find_boards
from pubench.boards.stored import Results
from pubench.core.registry import Registry

BOARDS = Path(__file__).parents[2] / "leaderboards"
GRAB = {"board": "smoke", "methods": "grab"}


def test_smoke_has_a_result_for_every_built_in_method_with_its_quick_parameters():
    (smoke,) = find_boards(BOARDS, "smoke")
    cells = Results.read(smoke).to_cells(smoke)
    assert {cell.key for cell in cells} == set(smoke.plan(Selection()))
    params = {(cell.task, cell.method): cell.params for cell in cells if cell.status == "ok"}
    for task, catalog in Registry().methods.items():
        for entry in (entry for entry in catalog if entry.plugin.built_in):
            assert (task, entry.name) in params
            assert entry.value.quick.items() <= params[task, entry.name].items()


@pytest.mark.parametrize("board", find_boards(BOARDS), ids=lambda board: board.name)
def test_each_page_follows_from_its_results(board):
    assert board.file("md").read_text() == Results.read(board).page(board)


def test_the_untouched_tree_passes():
    assert list(check_leaderboard(BOARDS, **GRAB).outcome) == ["same"]


def test_a_tampered_number_fails(tmp_path, forge):
    copy = shutil.copytree(BOARDS, tmp_path / "copy")
    forge(copy, "grab", "f1", [0, 0.02], "smoke")
    with pytest.raises(LeaderboardError, match="f1, seed 1"):
        check_leaderboard(copy, **GRAB)


def test_grab_without_belief_propagation_fails(monkeypatch):
    monkeypatch.setattr("pubench_pu.belief.propagate_beliefs", lambda edges, own, epsilon: own)
    with pytest.raises(LeaderboardError, match=r"Moved beyond.*\n  smoke: grab on digits"):
        check_leaderboard(BOARDS, **GRAB)
