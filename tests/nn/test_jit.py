"""If these fail after an upgrade of Numba, its private cache classes have changed: see `nn.jit`."""

import importlib
import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core import caching

from pubench.nn import kernels

PARTS = """
from pubench import nn
FACTOR = 2
SHIFT = 0

@nn.inlined
def scaled(x):
    return FACTOR * x + 1
"""
WHOLE = """
import parts
from parts import scaled
from pubench import nn

@nn.kernel(fastmath={"contract", "nsz"})
def compute(x):
    return scaled(x) + parts.SHIFT
"""


@pytest.fixture
def compute(tmp_path, monkeypatch):
    """Imports the kernel afresh, and gives its value at 10 and whether it came from the cache."""
    (tmp_path / "parts.py").write_text(PARTS)
    (tmp_path / "whole.py").write_text(WHOLE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(caching.config, "CACHE_DIR", "")

    def call():
        kernel = importlib.import_module("whole").compute
        value = kernel(10)
        del sys.modules["whole"], sys.modules["parts"]
        return value, bool(kernel.stats.cache_hits)

    return call


@pytest.mark.parametrize(
    "old, new, value", [("R = 2", "R = 3", 31), ("+ 1", "+ 5", 25), ("T = 0", "T = 7", 28)]
)
def test_an_edit_to_another_module_is_compiled(compute, tmp_path, old, new, value):
    assert [compute(), compute()] == [(21, False), (21, True)]
    (tmp_path / "parts.py").write_text(PARTS.replace(old, new))
    assert compute() == (value, False)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_replaced(compute, tmp_path, pattern, kept):
    compute()
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(file.read_bytes()[:kept])
    assert [compute(), compute()] == [(21, False), (21, True)]


def test_a_kernel_works_with_nowhere_to_write(compute, monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError

    monkeypatch.setattr(os, "makedirs", refuse)
    assert [compute(), compute()] == [(21, False), (21, False)]


def test_another_process_finds_a_simd_kernel_and_needs_no_torch():
    kernels.readout(*(np.ones(shape, np.float32) for shape in [(1, 16), 16]), 0, np.ones(1, "f"))
    script = (
        "import sys, numpy as np; from pubench.nn.kernels import readout;"
        "readout(np.ones((1, 16), 'f'), np.ones(16, 'f'), 0, np.ones(1, 'f'));"
        "print(len(readout.stats.cache_hits), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 False\n"
