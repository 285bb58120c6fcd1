import shutil
import textwrap

import numpy as np
import pytest

import pubench

QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]


@pytest.fixture(autouse=True)
def results_folder(tmp_path, monkeypatch):
    """No test reads or writes the results of a real run."""
    monkeypatch.setenv("PUBENCH_RESULTS", str(tmp_path / "results"))
    return tmp_path / "results"


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No test downloads a dataset: one that needs absent files skips."""
    monkeypatch.setenv("PUBENCH_OFFLINE", "1")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    if request.param == "cuda" and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    return request.param


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        # Many CI machines give Chromium no sandbox, and it opens only the test's own file.
        flags = [f"--disable-{name}" for name in QUIET]
        yield playwright.chromium.launch(
            executable_path=chromium, args=flags, chromium_sandbox=False
        )


@pytest.fixture
def workers_in_process(monkeypatch):
    """Spares each call the start of a worker, and lets a test patch a method."""
    from pubench.runner.worker import attempt

    def attempt_here(slot, job):
        return attempt(job, slot.allocation)

    monkeypatch.setattr("pubench.runner.slot.Slot._attempt", attempt_here)
    monkeypatch.setattr("pubench.runner.local.default_jobs", lambda *_: 1)


@pytest.fixture
def communities():
    """A small graph whose features and edges both tell its three classes apart."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1, 2], [40, 45, 66]))
    edges = rng.integers(len(y), size=(2, 1500))
    kept = (y[edges[0]] == y[edges[1]]) | (rng.random(1500) < 0.05)
    return pubench.Graph(np.eye(3, 8)[y] + rng.normal(size=(len(y), 8)), edges[:, kept], y)


@pytest.fixture
def method_file(tmp_path):
    """Writes a plugin file with one PU method, from the body of its class."""

    def write(body, name="mine", imports="", folder=tmp_path):
        folder.mkdir(exist_ok=True)
        path = folder / f"{name}_plugin.py"
        path.write_text(
            f"import numpy as np\nimport pubench\n{imports}\n"
            f"class Mine(pubench.Method):\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"
            "@pubench.hookimpl\n"
            f"def pubench_methods():\n    return {{'pu': {{{name!r}: Mine}}}}\n"
        )
        return path

    return write


@pytest.fixture
def make_cell():
    """A cell from one value for each seed, which every metric gets. None is a seed that failed."""
    from pubench.core.registry import current
    from pubench.results.cell import Cell
    from pubench.results.record import Provenance, Record, Run

    times = {"seconds": 9.0, "cpu_seconds": 2.0, "finished": "2027-01-01T00:00:00"}
    made = Provenance(**times, peak_memory_mb=1, hardware="a CPU", threads=1, versions={"x": "1"})

    def make(label, values, dataset="data", *, task="pu", params=None, error="broke", **setting):
        shared = {"task": task, "method": label, "params": params or {}, "dataset": dataset}
        shared["setting"] = (protocol := current().tasks[task].value(**setting)).params
        records = [
            Record(
                run=Run(**shared, seed=seed, data="d", code="c", device_type="cpu"),
                label=label,
                provenance=made,
                **{"status": "failed", "error": error}
                if value is None
                else {"metrics": dict.fromkeys(protocol.metrics(), value)},
            )
            for seed, value in enumerate(values)
        ]
        return Cell(**shared, label=label, seeds=list(range(len(values))), records=records)

    return make
