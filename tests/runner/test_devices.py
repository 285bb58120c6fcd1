import json
import os
import sys
from pathlib import Path

import distributed
import psutil
import pytest

import pubench
from pubench import UsageError
from pubench.runner import devices
from pubench.runner.devices import (
    Allocation,
    allocate,
    allocate_on_node,
    choose_devices,
    default_jobs,
)

GPUS = [f"cuda:{index}" for index in range(4)]
OLD = "The driver is too old"


@pytest.fixture(autouse=True)
def no_thread_limit(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(
    ("asked", "faults", "expected", "said"),
    [
        ("auto", [], ["cpu"], []),
        ("auto", [""] * 4, GPUS, []),
        ("CUDA", [""] * 2, GPUS[:2], []),
        ("cpu", [""] * 4, ["cpu"], []),
        ("cuda:3, cuda:1,cuda:3", [OLD, "", "", ""], ["cuda:3", "cuda:1"], []),
        ("auto", [OLD, ""], ["cuda:1"], [f"Using cuda:1: cuda:0 cannot start here ({OLD})."]),
        ("auto", [OLD] * 2, ["cpu"], [f"Using the CPU: cuda:0, cuda:1 cannot start here ({OLD})."]),
    ],
)
def test_names_resolve(asked, faults, expected, said, caplog):
    assert choose_devices(asked, faults, "here") == expected
    assert caplog.messages == said


@pytest.mark.parametrize(
    ("asked", "faults", "message"),
    [
        ("cuda", [], "no CUDA GPU here. Choose from: auto, cpu."),
        ("cuda:2", ["", ""], "2 CUDA GPUs here. Choose from: auto, cpu, cuda, cuda:0, cuda:1."),
        ("cuda", [OLD], f"cuda:0 cannot start here .{OLD}"),
        ("cuda:1", ["", OLD], f"cuda:1 cannot start here .{OLD}"),
        ("cpu,cuda:0", [""], "not a device"),
        ("tpu", [], "not a device"),
    ],
)
def test_what_is_not_there_is_refused(asked, faults, message):
    with pytest.raises(UsageError, match=message):
        choose_devices(asked, faults, "here")


def test_without_a_driver_torch_is_not_imported(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr(devices, "version", lambda _: "2.13.0+cu130")
    monkeypatch.setattr(devices, "DRIVER_FILES", ())
    monkeypatch.setenv("PATH", "")
    assert not devices._may_have_gpus()
    monkeypatch.setattr(devices, "DRIVER_FILES", (__file__,))
    assert devices._may_have_gpus()


def test_slots_share_the_cores(monkeypatch):
    slots = ["cuda:0", "cuda:1", "cpu"]
    assert allocate(slots, 16) == [Allocation(device, 5) for device in slots]
    assert allocate(["cpu"] * 4, 2) == [Allocation("cpu", 1)] * 4
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert allocate(["cpu"], 16) == [Allocation("cpu", 2)]


@pytest.mark.parametrize(
    ("free_gb", "gpus", "expected"), [(100, 0, 8), (2, 0, 3), (0, 0, 1), (100, 2, 6), (100, 8, 1)]
)
def test_default_jobs_fit_the_cores_and_the_memory(monkeypatch, free_gb, gpus, expected):
    memory = psutil.virtual_memory()._replace(available=free_gb << 30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(devices, "count_cores", lambda: 8)
    assert default_jobs(gpus, 1000) == expected


@pytest.mark.parametrize(("workers", "threads"), [(1, 32), (1, 4), (2, 8), (3, 2), (4, 1)])
def test_the_workers_of_a_node_use_each_gpu_once(workers, threads):
    shares = [allocate_on_node(GPUS, threads, rank, workers) for rank in range(workers)]
    assert sorted(each.device for share in shares for each in share) == GPUS


def test_a_dask_worker_never_takes_more_than_its_threads():
    assert allocate_on_node(["cpu"], 3, 1, 2) == [Allocation("cpu", 1)] * 3
    assert allocate_on_node(GPUS, 1, 0, 1) == [Allocation("cuda:0", 1)]
    # Where each worker sees only its own GPU.
    assert allocate_on_node(GPUS[:1], 4, 3, 4) == [Allocation("cuda:0", 4)]
    mixed = allocate_on_node([*GPUS[:2], "cpu"], 4, 0, 1)
    assert mixed == [Allocation(device, 1) for device in ("cuda:0", "cuda:1", "cpu", "cpu")]


@pytest.fixture
def in_workers(tmp_path, monkeypatch):
    """Has every worker run a line as it starts, on a machine that seems to have a driver."""

    def prepare(line):
        (folder := tmp_path / "site").mkdir()
        script = f"import sys\nif '--process-name' in sys.orig_argv:\n    {line}\n"
        (folder / "sitecustomize.py").write_text(script)
        path = [str(folder), str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, path)))
        monkeypatch.setattr(devices, "_may_have_gpus", lambda: True)
        devices._try_gpus_in_worker.cache_clear()

    yield prepare
    devices._try_gpus_in_worker.cache_clear()


@pytest.mark.parametrize(
    "fault", ["import torch; torch.cuda.device_count = lambda: 1", "import os; os._exit(7)"]
)
def test_a_gpu_that_is_listed_but_cannot_start_leaves_the_cpu(
    in_workers, fault, monkeypatch, caplog
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    in_workers(fault)
    assert devices.resolve_devices("auto") == ["cpu"]
    [line] = caplog.messages
    assert line.startswith("Using the CPU: cuda:0 cannot start here (") and "\n" not in line
    with pytest.raises(UsageError, match="cuda:0 cannot start"):
        devices.resolve_devices("cuda")


MEETING = """
uses_gpu = {uses_gpu}

def fit(self, problem):
    folder, deadline = pathlib.Path({folder!r}), time.monotonic() + 120
    (folder / f"on-{{problem.device}}").touch()
    while len(list(folder.glob("on-*"))) < 3:  # so all three devices must work at once
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return pubench.Prediction(torch.tensor(problem.labeled_mask, device=problem.device))
"""


@pytest.fixture(params=["local", "dask"])
def scheduler(request):
    if request.param == "local":
        yield None
        return
    # Enough threads that no order of the tasks can keep one kind waiting.
    where = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=4, processes=False, **where) as c:
        yield c.scheduler_address


def test_two_cards_and_the_cpu_work_side_by_side(
    scheduler, in_workers, method_file, communities, tmp_path, monkeypatch
):
    monkeypatch.setenv("PRETEND_GPUS", "2")
    in_workers("import pretend_device")
    plugins = [
        method_file(MEETING.format(uses_gpu=gpu, folder=str(tmp_path)), name, imports)
        for name, gpu in {"carded": True, "plain": False}.items()
        for imports in ["import pathlib, time, torch"]
    ]
    table = pubench.run("carded,plain", communities, seeds=2, plugins=plugins, scheduler=scheduler)
    assert list(table["status"]) == ["ok", "ok"]
    assert {path.name[3:] for path in tmp_path.glob("on-*")} == {"cuda:0", "cuda:1", "cpu"}
    runs = [json.loads(path.read_bytes())["run"] for path in tmp_path.glob("results/runs/*.json")]
    recorded = {(run["method"], run["device_type"]) for run in runs}
    assert recorded == {("carded", "cuda"), ("plain", "cpu")}
