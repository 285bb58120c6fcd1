import importlib.util
from pathlib import Path

import pytest
import torch

from pubench.nn import cuda_graph


@pytest.fixture(scope="session")
def pretending():
    path = Path(__file__).parents[1] / "pretend_device.py"
    spec = importlib.util.spec_from_file_location("pretend_device", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.pretending


@pytest.fixture
def pretend_gpu(pretending, monkeypatch):
    """The counts of a pretend `cuda:0`."""
    monkeypatch.setattr(cuda_graph, "failures", [])
    monkeypatch.setattr(cuda_graph, "_side_stream", lambda device: torch.cuda.Stream(device))
    with pretending(gigabytes=1) as counts:
        yield counts


@pytest.fixture(params=["pretend", pytest.param("real", marks=pytest.mark.gpu)])
def gpu(request, monkeypatch):
    """`cuda:0`: a pretend card, and a real one if there is one."""
    if request.param == "pretend":
        request.getfixturevalue("pretend_gpu")
    elif not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    monkeypatch.setattr(cuda_graph, "failures", [])
    return "cuda:0"
