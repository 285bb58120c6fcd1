"""How far scores move when only the machinery changes. The boards' tolerance rests on this.

    python benchmarks/variation.py [--python OTHER/bin/python] [--methods NAMES]

Each variant computes the same runs: every method with its quick parameters on bundled data, and
GRAB and NRE at full length on Cora, if it is there. `--python` adds an environment with another
torch. Older instruction sets stand in for other x86 processors.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tabulate import tabulate

from pubench.core.registry import Registry
from pubench.plan.specs import format_spec

OLD_PROCESSOR = {
    "NUMBA_CPU_NAME": "generic",
    "ATEN_CPU_CAPABILITY": "default",
    "OPENBLAS_CORETYPE": "Nehalem",
    "MKL_ENABLE_INSTRUCTIONS": "SSE4_2",
    "MKL_CBWR": "COMPATIBLE",  # the setting above is ignored on AMD processors
    "ONEDNN_MAX_CPU_ISA": "SSE41",
    "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4",
}


def definition(seeds: int) -> str:
    methods = Registry().methods
    quick = {
        task: [format_spec(e.name, {"label": e.name, **e.value.quick}) for e in methods[task]]
        for task in methods
    }
    groups = [
        ("pu", quick["pu"], ["digits"]),
        ("ssl", quick["ssl"], ["wine", "digits"]),
        ("pu", ["grab", "nre"], ["cora"]),
    ]
    return "".join(
        f'[[runs]]\ntask = "{task}"\nseeds = {seeds}\n'
        f"methods = {json.dumps(rows)}\ndatasets = {json.dumps(datasets)}\n"
        for task, rows, datasets in groups
    )


def measure(board: str, python: str, options: list[str], environment: dict[str, str]) -> dict:
    """Each value, by method, dataset, task, metric and seed."""
    with TemporaryDirectory() as folder:
        Path(folder, "sample.toml").write_text(board)
        command = [python, "-m", "pubench", "leaderboard", "update", "--dir", folder, *options]
        fresh = {"PUBENCH_RESULTS": f"{folder}/results", "PUBENCH_CACHE": f"{folder}/cache"}
        subprocess.run(command, env=os.environ | fresh | environment, check=True)
        cells = json.loads(Path(folder, "sample.json").read_text())["cells"]
    return {
        (cell["label"], cell["dataset"], cell["task"], metric, seed): value
        for cell in cells
        for metric, figures in cell["metrics"].items()
        for seed, value in enumerate(figures["values"])
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--python", help="the interpreter of an environment with another torch")
    parser.add_argument("--methods", help="only these methods")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--device", help="a device to compare with the CPU, such as cuda")
    args = parser.parse_args()
    board, narrowed = definition(args.seeds), ["--methods", args.methods] * bool(args.methods)
    one_thread = ["--device", "cpu", "--jobs", str(os.cpu_count())]
    variants = {
        "one job with every thread": (sys.executable, ["--device", "cpu", "--jobs", "1"], {}),
        "old instruction sets": (sys.executable, one_thread, OLD_PROCESSOR),
    }
    if args.python:
        variants["other torch"] = (args.python, one_thread, {})
    if args.device:
        variants[args.device] = (sys.executable, ["--device", args.device], {})
    reference = measure(board, sys.executable, one_thread + narrowed, {})
    rows = []
    for name, (python, options, environment) in variants.items():
        values = measure(board, python, options + narrowed, environment)
        worst: dict[str, tuple[float, str]] = {}
        for key, value in values.items():
            cell = "{} on {} ({})".format(*key)
            worst[cell] = max(worst.get(cell, (0, "")), (100 * abs(value - reference[key]), key[3]))
        moved = [[name, cell, *change] for cell, change in worst.items() if change[0] >= 0.005]
        rows += [*moved, [name, f"{len(worst) - len(moved)} of {len(worst)} cells", 0, "all"]]
    print(tabulate(rows, ["Variant", "Cell", "Largest change, points", "Metric"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
