import csv

import numpy as np
import pytest

import pubench
from pubench.boards.experiments import plan_experiments
from pubench.core.registry import Registry
from pubench.plan.planner import plan
from pubench_papers.grab_scaling import induced_subgraphs

QUICK = "grab[epochs=8,lr=0.05,max_rounds=2]"


@pytest.fixture
def graph(communities):
    return communities


@pytest.fixture
def no_data(tmp_path, monkeypatch):
    monkeypatch.setenv("PUBENCH_DATA", str(tmp_path))
    monkeypatch.setenv("PUBENCH_OFFLINE", "1")


def planned(name, **narrowing):
    (only,) = plan_experiments(Registry(), name, **narrowing)
    return only


def keys(cells):
    return {
        run.key
        for cell in cells
        for candidate in cell.row.candidates
        for run in cell.runs("cpu", candidate)
    }


def figure_data(name, graph, folder):
    options = {"methods": QUICK, "datasets": {"g": graph}, "seeds": 2, "debug": True}
    cells = pubench.reproduce(name, out=folder, **options)
    return cells, list(csv.DictReader((folder / f"{name}.csv").read_text().splitlines()))


@pytest.mark.parametrize(
    ("name", "cells", "spot", "printed"),
    [
        ("grab-table3", 80, ("nre", "mmorpg", "known", "f1"), (0.953, 0.019)),
        ("grab-table4", 40, ("grab", "citeseer", "unknown", "accuracy"), (0.928, 0.008)),
        ("pssl-table2", 21, ("gcn-sknn", "20news3", None, "accuracy"), (0.66, 0.05)),
    ],
)
def test_every_cell_has_its_published_value(no_data, name, cells, spot, printed):
    table = planned(name)
    found = {
        (c.method, c.dataset, c.setting.get("prior")): table.experiment.published.of(c)
        for c in (cell.with_records() for cell in table.design.cells)
    }
    assert len(found) == cells
    assert all(found.values())
    assert tuple(found[spot[:3]]["metrics"][spot[3]].values()) == printed


@pytest.mark.parametrize(
    ("dataset", "methods"),
    [
        ("cora", "grab,argva,node2vec"),
        ("mmorpg", "grab[scaling=none],argva[scaling=none],node2vec"),
        ("wikics", "grab[scaling=rowsum,epochs=2000,patience=0],argva,node2vec"),
    ],
)
def test_table3_is_what_pubench_run_would_do(graph, dataset, methods):
    table = planned("grab-table3", methods="grab,argva,node2vec", datasets={dataset: graph})
    by_hand = plan(Registry(), methods, {dataset: graph}, split_seed=0, prior="unknown,known")
    assert keys(table.design.cells) == keys(by_hand)


def test_table4_is_what_pubench_run_would_tune(graph):
    table = planned("grab-table4", methods="nre", datasets={"cora": graph})
    setting = {"seeds": 3, "split_seed": 0, "tune": True, "validation": "negatives"}
    nre = "nre[hidden=16|32|64|128,layers=2|3|4,select=validation,validation_patience=300]"
    by_hand = plan(Registry(), nre, {"cora": graph}, **setting)
    assert keys(table.design.cells) == keys(by_hand)


def test_the_figures_reuse_the_runs_of_table3(graph):
    table, first, second, fourth = (
        keys(planned(name, methods="grab", datasets={"g": graph}).design.cells)
        for name in ("grab-table3", "grab-fig1", "grab-fig2", "grab-fig4")
    )
    assert second == first & table == fourth & table
    assert (len(first), len(second), len(fourth)) == (4 * 3, 3, 10 * 3)


def test_all_needs_no_data_to_be_planned(no_data):
    experiments = plan_experiments(Registry(), "all")
    cells = [cell for each in experiments for cell in each.design.cells]
    assert {each.name[:4] for each in experiments} >= {"grab", "pssl"}
    assert {cell.source.name for cell in cells if not cell.source.missing_data} == {"wine"}


def test_dataset_statistics_stand_beside_the_published_ones(no_data):
    wine, _, cora = pubench.reproduce("pssl-table1").to_dict("records")
    assert (wine["points"], wine["test"], wine["published_test"]) == (178, 148, 158)
    assert (wine["difference_classes"], wine["difference_test"]) == (0, -10)
    assert (cora["status"], cora["published_points"]) == ("no-data", 2708)


def test_unknown_nodes_are_not_counted_as_negatives():
    graph = pubench.Graph(np.eye(4), [[0, 1], [1, 0]], [1, 0, 0, -1])
    (row,) = pubench.reproduce("grab-table2", datasets=graph).to_dict("records")
    assert (row["edges"], row["positives"], row["negatives"]) == (1, 1, 2)


def test_subgraphs_hold_their_share_of_the_edges(graph):
    parts, most = induced_subgraphs(graph), graph.adjacency().sum(axis=0).max()
    assert list(parts) == [10, 20, 30, 40, 50, 60, 70, 80, 90]
    for percent, part in parts.items():
        assert 0 <= part.num_edges - graph.num_edges * percent / 100 < most


def test_figure1_shows_each_cells_f1(graph, tmp_path):
    cells, points = figure_data("grab-fig1", graph, tmp_path)
    shown = [[float(point["label_rate"]), float(point["f1"])] for point in points]
    assert shown == cells[["label_rate", "f1"]].values.tolist()


def test_figure2_rings_the_round_that_was_scored(graph, tmp_path):
    cells, points = figure_data("grab-fig2", graph, tmp_path)
    assert [float(p["f1"]) for p in points if p["lowest_loss"] == "True"] == cells.f1_values[0]
    assert {float(point["true_prior"]) for point in points} == {33 / (151 - 33)}


def test_figure3_times_a_run_and_a_round(graph, tmp_path):
    _, points = figure_data("grab-fig3", graph, tmp_path)
    assert [point["dataset"] for point in points] == ["g"] * 9
    for point in points:
        assert 2 * float(point["seconds_a_round"]) <= float(point["seconds"]) > 0


def test_figure4_varies_one_parameter_at_a_time(graph, tmp_path):
    cells, points = figure_data("grab-fig4", graph, tmp_path)
    default = {"hidden": 16, "layers": 2, "epsilon": 0.9}
    assert len(points) == 12
    for point, cell in zip(points, cells.itertuples(), strict=True):
        expected = default | {point["parameter"]: float(point["value"])}
        assert {name: cell.params[name] for name in default} == expected
        assert (float(point["f1"]), float(point["accuracy"])) == (cell.f1, cell.accuracy)
