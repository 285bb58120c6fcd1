import psutil
import pytest

from pubench import UsageError
from pubench.runner import devices
from pubench.runner.devices import Seat, assign_seats, cluster_seats, default_jobs, resolve_devices

GPUS = [f"cuda:{index}" for index in range(4)]


@pytest.fixture(autouse=True)
def no_thread_limit(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(
    ("asked", "gpus", "expected"),
    [
        ("auto", 0, ["cpu"]),
        ("auto", 4, GPUS),
        ("CUDA", 2, GPUS[:2]),
        ("cpu", 4, ["cpu"]),
        ("cuda:3, cuda:1,cuda:3", 4, ["cuda:3", "cuda:1"]),
    ],
)
def test_names_resolve(monkeypatch, asked, gpus, expected):
    monkeypatch.setattr(devices, "count_gpus", lambda: gpus)
    assert resolve_devices(asked) == expected


@pytest.mark.parametrize(
    ("asked", "gpus", "message"),
    [
        ("cuda", 0, "no CUDA GPU here. Choose from: auto, cpu."),
        ("cuda:2", 2, "2 CUDA GPUs here. Choose from: auto, cpu, cuda, cuda:0, cuda:1."),
        ("cpu,cuda:0", 1, "not a device"),
        ("tpu", 0, "not a device"),
    ],
)
def test_what_is_not_there_is_refused(monkeypatch, asked, gpus, message):
    monkeypatch.setattr(devices, "count_gpus", lambda: gpus)
    with pytest.raises(UsageError, match=message):
        resolve_devices(asked)


def test_on_a_cluster_the_workers_gpus_count(monkeypatch):
    monkeypatch.setattr(devices, "count_gpus", lambda: 0)
    assert resolve_devices("auto", lambda: 4) == GPUS
    with pytest.raises(UsageError, match="no CUDA GPU on some worker"):
        resolve_devices("cuda", lambda: 0)


def test_slots_share_the_gpus_and_the_cores(monkeypatch):
    assert assign_seats(GPUS[:2], 3, 16) == [Seat(f"cuda:{index}", 5) for index in (0, 1, 0)]
    assert assign_seats(["cpu"], 4, 2) == [Seat("cpu", 1)] * 4
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert assign_seats(["cpu"], 1, 16) == [Seat("cpu", 2)]


@pytest.mark.parametrize(("free_gb", "expected"), [(100, 8), (2, 3), (0, 1)])
def test_default_jobs_fit_the_cores_and_the_memory(monkeypatch, free_gb, expected):
    memory = psutil.virtual_memory()._replace(available=free_gb << 30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(devices, "count_cores", lambda: 8)
    assert default_jobs(["cpu"], 1000) == expected
    assert default_jobs(GPUS, 1000) == 4


@pytest.mark.parametrize(("workers", "threads"), [(1, 32), (1, 4), (2, 8), (3, 2), (4, 1)])
def test_the_workers_of_a_node_use_each_gpu_once(workers, threads):
    seats = [s for rank in range(workers) for s in cluster_seats(GPUS, threads, rank, workers)]
    assert sorted(seat.device for seat in seats) == GPUS


def test_a_dask_worker_never_takes_more_than_its_threads():
    assert cluster_seats(["cpu"], 3, 1, 2) == [Seat("cpu", 1)] * 3
    assert cluster_seats(GPUS, 1, 0, 1) == [Seat("cuda:0", 1)]
    assert cluster_seats(GPUS[:1], 4, 3, 4) == [Seat("cuda:0", 4)]  # each sees only its own GPU
