"""No edit, undo, upgrade or damaged file makes a command show numbers that are not today's."""

import json
import shutil

import pytest

import pubench
from pubench.core import reads
from pubench.plan import fingerprint, source_files

CONSTANT = "def fit(self, problem): return pubench.Prediction(np.full(151, {}))"
MEMOIZED = (
    "def fit(self, problem): return pubench.Prediction(pubench.memoize(level, problem.graph))"
)
LEVEL = "import os, pathlib\ndef level(graph): return np.full(151, float({}))"


@pytest.fixture
def recalls(communities, workers_in_process):
    """Each seed's recall, which is 1 for a constant over 0.5 and else 0."""

    def run(plugin, methods="mine", seeds=2, **options):
        reads._watches.clear()  # as in a new worker
        table = pubench.run(methods, communities, plugins=[plugin], seeds=seeds, **options)
        return table.recall_values[0]

    return run


@pytest.mark.parametrize("runs_again", [False, True])
def test_an_undone_edit_takes_its_numbers_with_it(recalls, method_file, runs_again):
    recalls(method_file(CONSTANT.format(0.9)))
    assert recalls(method_file(CONSTANT.format(0.1))) == [0, 0]
    assert list(pubench.load_results().recall) == [0, 0]
    plugin = method_file(CONSTANT.format(0.9))
    if runs_again:
        recalls(plugin)
    assert list(pubench.load_results().recall) == [1, 1]


def test_a_return_to_earlier_data_shows_its_numbers(method_file, communities, workers_in_process):
    plugin = method_file(CONSTANT.format(0.9))
    for positive in (0, 2, 0):
        graph = communities.with_positive(positive)
        latest = pubench.run("mine", graph, plugins=[plugin], seeds=1).precision[0]
        assert list(pubench.load_results().precision) == [latest]


def test_force_discards_memoized_arrays(recalls, method_file, monkeypatch):
    plugin = method_file(MEMOIZED, imports=LEVEL.format("os.environ['LEVEL']"))
    monkeypatch.setenv("LEVEL", "0.1")
    recalls(plugin)
    monkeypatch.setenv("LEVEL", "0.9")
    assert recalls(plugin, force=True) == [1, 1]
    assert recalls(plugin, seeds=3) == [1, 1, 1]


READ = "pathlib.Path(__file__).with_name('level.txt').read_text()"


@pytest.mark.parametrize(
    ("body", "imports"),
    [
        (CONSTANT.format(f"float({READ})"), "import pathlib"),
        (CONSTANT.format("LEVEL"), f"import pathlib\nLEVEL = float({READ})"),
        (MEMOIZED, LEVEL.format(READ)),
    ],
    ids=["in fit", "on import", "memoized"],
)
def test_an_edit_to_a_file_that_a_method_reads(body, imports, recalls, method_file, tmp_path):
    (tmp_path / "level.txt").write_text("0.1")
    plugin = method_file(body, imports=imports)
    assert recalls(plugin, seeds=3) == [0, 0, 0]
    (tmp_path / "level.txt").write_text("0.9")
    assert recalls(plugin) == [1, 1]
    assert list(pubench.load_results().recall) == [1, 1]  # without the third, stale seed


def test_a_copied_plugin_reads_its_own_file(recalls, method_file, tmp_path):
    for name, level in [("low", 0), ("high", 1)]:
        body, folder = CONSTANT.format(f"float({READ})"), tmp_path / name
        plugin = method_file(body, imports="import pathlib", folder=folder)
        (folder / "level.txt").write_text(str(level))
        assert recalls(plugin) == [level, level]


def test_a_file_that_compiled_code_reads_counts_if_a_parameter_names_it(
    recalls, method_file, tmp_path
):
    body = "path: str = ''\n" + CONSTANT.format("float(pyarrow.OSFile(self.path).read())")
    plugin, path = method_file(body, imports="import pyarrow"), tmp_path / "level.bin"
    for level in (0, 1):
        path.write_text(str(level))
        assert recalls(plugin, f"mine[path={path}]") == [level, level]


def test_a_file_that_a_method_writes_is_no_input(recalls, method_file, tmp_path, caplog):
    log = f"open({str(tmp_path / 'log.txt')!r}, 'a').write('x') / 1"
    plugin = method_file(CONSTANT.format(log))
    recalls(plugin)
    with caplog.at_level("INFO", "pubench"):
        recalls(plugin)
    assert "2 stored, 0 remaining" in caplog.text


def test_other_library_versions_are_never_pooled(recalls, method_file, monkeypatch, caplog):
    plugin = method_file(CONSTANT.format(0.9))
    recalls(plugin, seeds=3)
    release = source_files._release
    monkeypatch.setattr(
        source_files, "_release", lambda name: "99" if name == "scipy" else release(name)
    )
    with caplog.at_level("INFO", "pubench"):
        recalls(plugin)
    assert "0 stored, 2 remaining" in caplog.text and list(pubench.load_results().seed) == [0, 1]


def test_stored_runs_of_two_library_versions_are_not_averaged(recalls, method_file, results_folder):
    recalls(method_file(CONSTANT.format(0.9)))
    path = next(results_folder.glob("runs/*.json"))
    record = json.loads(path.read_text())
    record["provenance"]["versions"]["numpy"] = "1.0"
    path.write_text(json.dumps(record))
    assert len(pubench.load_results()) == 1


def test_the_runner_is_part_of_the_key(recalls, method_file, monkeypatch, caplog):
    assert {file.stem for file in fingerprint.RUNNER if file.is_file()} >= {"worker", "fitting"}
    recalls(plugin := method_file(CONSTANT.format(0.9)))
    monkeypatch.setattr(fingerprint, "_runner_digest", lambda: "edited")
    with caplog.at_level("INFO", "pubench"):
        recalls(plugin)
    assert "0 stored" in caplog.text


@pytest.mark.parametrize("damage", ["another run", "no metrics", "a failure"])
def test_a_wrong_result_file_counts_as_not_done(
    damage, recalls, method_file, results_folder, caplog
):
    recalls(plugin := method_file(CONSTANT.format(0.9)))
    first, second = results_folder.glob("runs/*.json")
    change = {"metrics": {}} if damage == "no metrics" else {"status": "failed"}
    first.write_text(json.dumps(json.loads(first.read_text()) | change))
    if damage == "another run":
        shutil.copy(second, first)
    assert len(pubench.load_results()) == 1 and "is damaged" in caplog.text
    assert recalls(plugin) == [1, 1] and len(pubench.load_results()) == 2
