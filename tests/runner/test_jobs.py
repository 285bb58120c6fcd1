from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from pubench.core.registry import Registry
from pubench.plan.planner import plan
from pubench.results.record import Run
from pubench.runner.devices import Allocation
from pubench.runner.jobs import CPU_RUNS, Job, combine, divide
from pubench.runner.slot import Slot

RUN = Run(
    task="pu",
    method="a",
    params={},
    dataset="d",
    setting={},
    seed=0,
    data="",
    code="",
    device_type="cpu",
)


def job(seeds, nodes=100, fits_many=True, **fields):
    runs = [RUN.model_copy(update={"seed": seed, **fields}) for seed in range(seeds)]
    return Job(runs, "", SimpleNamespace(num_nodes=nodes), None, fits_many)


def sizes(jobs):
    return [len(each.runs) for each in jobs]


@pytest.mark.parametrize(
    ("group", "slots", "expected"),
    [
        (job(10), 1, [5, 5]),
        (job(10), 4, [2, 3, 2, 3]),
        (job(3, fits_many=False), 1, [1, 1, 1]),
        (job(3, nodes=10**6), 1, [1, 1, 1]),
        (job(40, nodes=10**6, device_type="cuda"), 2, [20, 20]),
    ],
)
def test_job_sizes(group, slots, expected):
    assert sizes(divide([group], slots)) == expected


def test_every_run_is_in_exactly_one_job():
    rng = np.random.default_rng(0)
    for seeds, slots in rng.integers(1, 40, size=(30, 2)):
        groups = [job(seeds, data="x"), job(3, data="y"), job(seeds, method="b")]
        jobs = divide(groups, slots)
        assert [r for each in jobs for r in each.runs] == [r for each in groups for r in each.runs]
        assert min(sizes(jobs)) >= 1 and max(sizes(jobs)) <= CPU_RUNS


def test_runs_train_together_only_with_equal_parameters_and_data():
    apart = [job(1, method="b"), job(1, params={"k": 1}), job(1, data="other")]
    together = [job(1), job(1, setting={"label_rate": 0.1}), job(2, dataset="copy")]
    groups = combine([together[0], *apart, *together[1:]])
    assert sizes(groups) == [4, 1, 1, 1] and groups[-1].runs[0].method == "b"
    assert sizes(groups[0].by_cell()) == [1, 1, 2]


def test_a_worker_is_kept_after_a_built_in_and_replaced_if_it_died_while_idle(lab):
    def real(method, seed):
        [cell] = plan(Registry(lab.plugin), method, lab.dataset)
        run = cell.runs("cpu", cell.row.method)[seed]
        return Job([run], "", cell.source.graph, lab.folder, plugin_files=[lab.plugin])

    def status(job):
        [[outcome]] = slot.run(job)
        return outcome.record.status

    slot = Slot(Allocation("cpu", 1))
    try:
        assert status(replace(real("steady", 0), built_in=True)) == "ok"
        assert status(real("remembering", 0)) == "ok"
        [(worker, _)] = lab.visitors("seed0")
        psutil.Process(worker).kill()  # which raises if the worker has gone
        assert status(real("remembering", 1)) == "ok"
    finally:
        slot.close()
