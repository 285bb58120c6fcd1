import csv
import json
import re
from pathlib import Path

import pytest

import pubench


def test_json_keeps_published_and_measured_values_apart(reproduce):
    status, out, messages = reproduce("third-table", "--format", "json", "--debug")
    cells = {(cell["method"], cell["dataset"]): cell for cell in json.loads(out)}
    assert status == 0
    assert messages.count("absent are not there") == 1
    measured, absent = cells["cut", "line"], cells["cut", "absent"]
    assert measured["metrics"]["f1"]["values"] == [1, 1, 1]
    assert measured["published"] == {"status": "ok", "metrics": {"f1": {"mean": 0.9, "std": 0.01}}}
    assert measured["difference"] == {"f1": pytest.approx(0.1)}
    assert (absent["status"], absent["metrics"], absent["difference"]) == ("no-data", {}, {})
    assert "published" not in cells["cut", "other"]
    assert cells["costly", "other"]["status"] == "not-run"


def test_the_table_is_printed_and_written_in_every_format(reproduce):
    _, out, _ = reproduce("third-table", "--debug", "--out", "out")
    text = re.sub(r"[ *~]+", " ", out)
    assert "A third paper's table." in text
    assert re.search(r"The Cut ours 100.0 ± 0.0 .* no data", text)
    assert "published 90.0 ± 1.0 70.0 ± 2.0\n difference +10.0\n" in text.replace(" \n", "\n")
    assert "published OOM OOM" in text
    assert "3 seeds (1 for costly)" in text
    assert "Not run by default: costly on other." in text
    assert "+10.0" in Path("out/third-table.md").read_text()
    assert r"90.0 $\pm$ 1.0" in Path("out/third-table.tex").read_text()
    assert len(json.loads(Path("out/third-table.json").read_text())) == 6
    row = next(csv.DictReader(Path("out/third-table.csv").read_text().splitlines()))
    assert (row["f1"], row["published_f1"], row["published_f1_std"]) == ("1.0", "0.9", "0.01")


def test_experiments_share_their_runs_and_a_dry_run_counts_the_rest(reproduce):
    both = ("third-table", "third-figure")
    # The table has 3 + 3 + 1 runs and the figure 2 + 2, of which two are the table's.
    status, out, messages = reproduce(*both, "--dry-run")
    assert (status, out) == (0, "")
    assert "9 runs: 0 stored, 9 remaining" in messages
    assert not Path("figures").exists()

    status, _, messages = reproduce("third-figure", "--methods", "cut,broken", "--jobs", "1")
    assert status == 1
    assert "no luck" in messages
    assert Path("figures/third-figure.png").read_bytes().startswith(b"\x89PNG")
    assert Path("figures/third-figure.pdf").read_bytes().startswith(b"%PDF")
    assert len(Path("figures/third-figure.csv").read_text().splitlines()) == 3
    assert "9 runs: 4 stored, 5 remaining" in reproduce(*both, "--dry-run")[2]


def test_a_folder_that_cannot_be_written_is_refused_before_any_run(reproduce):
    status, _, messages = reproduce("third-table", "--out", "table.csv")
    assert status == 2
    assert "Choose another folder with --out" in messages
    assert not Path("results").exists()


def test_the_python_twin_takes_a_graph(paper):
    graph = pubench.load_dataset("line", [paper])
    frame = pubench.reproduce(
        "third-table", methods="cut", datasets={"mine": graph}, plugins=[paper], debug=True
    )
    assert frame[["experiment", "method", "dataset", "f1"]].values.tolist() == [
        ["third-table", "cut", "mine", 1.0]
    ]
    assert not Path("figures").exists()


def test_the_manuals_example_is_planned(paper):
    manual = (Path(__file__).parents[3] / "docs/experiments.md").read_text("utf-8")
    blocks = dict(re.findall(r"```(python|csv)\n(.*?)```", manual, re.DOTALL))
    Path("paper.py").write_text(blocks["python"])
    Path("table1.csv").write_text(blocks["csv"])
    frame = pubench.reproduce("ours-table1", plugins=["paper.py"], dry_run=True)
    assert frame[["method", "label_rate", "published_f1"]].values.tolist() == [
        ["ce", 0.2, 0.1],
        ["nre", 0.2, 0.9],
    ]
