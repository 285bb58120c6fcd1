import logging

import numpy as np
import pytest
import torch
from torch_geometric.data import Data

import pubench
from pubench.api import benchmark

QUICK = "grab[epochs=60,lr=0.03,max_rounds=3],nre[epochs=200,lr=0.1],ce[epochs=60]"
LEVEL = """
level: float = 0.5
def fit(self, problem):
    near = problem.graph.adjacency() @ problem.labeled_mask
    return pubench.Prediction(1.0 * (near >= self.level), artifacts={"near": near})
"""


def measured(*arguments, **options):
    cells = benchmark(*arguments, **options).cells
    assert {cell.status for cell in cells} == {"ok"}
    return [[(record.metrics, record.trace) for record in cell.records] for cell in cells]


def test_numbers_do_not_depend_on_jobs_neighbours_or_resuming(communities, tmp_path):
    common = {"methods": QUICK, "datasets": communities, "device": "cpu"}
    together = measured(**common, seeds=4, debug=True)
    measured(**common, seeds=[2], jobs=1)
    assert measured(**common, seeds=4, jobs=2) == together
    assert together[0][0] != together[0][1]


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_repeats_itself_and_agrees_with_the_cpu():
    first, second = (measured("grab", "digits", device="cuda:0", force=True) for _ in range(2))
    assert first == second
    on_cpu = measured("grab", "digits", device="cpu")
    f1 = [np.mean([metrics["f1"] for metrics, _ in cells[0]]) for cells in (first, on_cpu)]
    assert f1[0] == pytest.approx(f1[1], abs=0.005)


def test_only_missing_runs_are_done(communities, method_file, results_folder, caplog):
    caplog.set_level(logging.INFO, "pubench")
    common = {"methods": "mine", "datasets": communities, "plugins": [method_file(LEVEL)]}

    def stamps():
        return {path: path.stat().st_mtime_ns for path in results_folder.glob("runs/*.json")}

    pubench.run(**common, seeds=2, prior="unknown,known", jobs=1)
    before = stamps()
    assert len(before) == 2  # a method that ignores the prior runs once for both
    assert pubench.run(**common, seeds=3, dry_run=True).status[0] == "not-run"
    assert "2 stored, 1 remaining" in caplog.text and stamps() == before
    pubench.run(**common, seeds=3)
    assert len(stamps()) == 3 and before.items() <= stamps().items()
    pubench.run(**common, seeds=1, force=True)
    assert len(before.items() - stamps().items()) == 1


def test_tuning_takes_the_best_validation_score_and_records_it(communities, method_file):
    common = {"datasets": communities, "plugins": [method_file(LEVEL)], "seeds": 4, "jobs": 1}
    common |= {"methods": "mine[level=0|2|3|99]", "validation": "negatives"}
    [tuned], separate = benchmark(**common, tune=True).cells, benchmark(**common, debug=True).cells
    for seed, record in enumerate(tuned.records):
        best = max((cell.records[seed] for cell in separate), key=lambda r: r.validation)
        assert record.chosen == best.run.params and record.metrics == best.metrics
        assert record.chosen["level"] in (2, 3)
    stored = pubench.load_results()
    assert stored.chosen.tolist() == [record.chosen for record in tuned.records]
    assert np.load(stored.artifacts[0])["near"].shape == (151,)


def test_a_cell_never_pools_two_versions_of_the_code(communities, method_file):
    for seeds, body in [(3, LEVEL), (2, LEVEL.replace(">=", "<"))]:
        newest = pubench.run("mine", communities, plugins=[method_file(body)], seeds=seeds, jobs=1)
    assert pubench.load_results().f1.tolist() == newest.f1_values[0]


def test_pyg_data_serves_as_a_dataset(communities, results_folder):
    data = Data(
        **{name: torch.tensor(getattr(communities, name)) for name in ("x", "edge_index", "y")}
    )
    table = pubench.run(
        "grab[epochs=50,lr=0.03]", {"a": data, "b": communities}, seeds=2, debug=True
    )
    assert table.dataset.tolist() == ["a", "b"] and table.f1[0] == table.f1[1] > 0.8
    assert not results_folder.exists()


def test_debug_raises(communities, method_file):
    plugin = method_file("def fit(self, problem): return 1 / 0")
    with pytest.raises(ZeroDivisionError):
        pubench.run("mine", communities, plugins=[plugin], debug=True)
