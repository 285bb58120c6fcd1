"""Tests and times everything on a CUDA card, and prints a summary to paste into a bug report.

    python benchmarks/gpu.py [--device cuda:0] [--dataset cora] [--seeds 10] [--quick]

It needs the `test` extra. The exit status is 1 if anything is amiss.
"""

import argparse
import logging
import subprocess
import sys
import time
from pathlib import Path

import engine
import numpy as np
import torch
from tabulate import tabulate

import pubench
from pubench.core.registry import current
from pubench.nn import cuda_graph
from pubench.runner.fitting import checked_fit
from pubench.runner.provenance import hardware, versions

AGREEMENT = 0.5  # points between the mean scores on the card and on the CPU
SETTINGS = {"pu": {"split_seed": 0, "prior": "known"}}


def run_tests():
    command = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", "--tb=line", "-rf"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    print("\n".join(done.stdout.splitlines()[-15:]), flush=True)
    return done.returncode == 0


def timed_fit(method, splits, device):
    """Seconds, and the predictions. They come back to the CPU, so the card has finished."""
    problems, start = [split.problem(device) for split in splits], time.perf_counter()
    predictions = checked_fit(method, problems)
    return time.perf_counter() - start, predictions


def mean_score(splits, predictions):
    """F1, or accuracy for a task that has none, in points."""
    pairs = zip(splits, predictions, strict=True)
    scores = [split.score(split.answer(prediction)).metrics for split, prediction in pairs]
    return 100 * np.mean([each.get("f1", each["accuracy"]) for each in scores])


def compare(task, method, graph, options):
    splits = [task.for_method(method).split(graph, seed) for seed in range(options.seeds)]
    method.warm_up()
    cuda_graph.failures.clear()
    _, first = timed_fit(method, splits, options.device)  # this one also starts CUDA's libraries
    seconds, again = timed_fit(method, splits, options.device)
    cpu_seconds, on_cpu = timed_fit(method, splits, "cpu")
    score, cpu_score = mean_score(splits, again), mean_score(splits, on_cpu)
    faults = [f"no CUDA graph: {reason}" for reason in cuda_graph.failures]
    if any((a.probabilities != b.probabilities).any() for a, b in zip(first, again, strict=True)):
        faults.append("a repeat differs")
    return {
        "Card (s)": seconds,
        "CPU (s)": cpu_seconds,
        "Score": score,
        "On the CPU": cpu_score,
        f"Within {AGREEMENT}": "yes" if abs(score - cpu_score) <= AGREEMENT else "no",
        "Faults": "; ".join(faults),
        "fits": sum(max(1, len(prediction.trace)) for prediction in again),
    }


def compare_all(graph, options):
    rows = {}
    for name, catalog in current().methods.items():
        task = current().tasks[name].value(**SETTINGS.get(name, {}))
        for entry in catalog:
            if entry.value.uses_gpu:
                print(f"Timing {name} {entry.name}", file=sys.stderr)
                method = entry.value(**entry.value.quick if options.quick else {})
                try:
                    rows[name, entry.name] = compare(task, method, graph, options)
                except Exception as error:
                    logging.exception(entry.name)
                    rows[name, entry.name] = {"Faults": repr(error)[:200]}
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--dataset", default="cora")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--quick", action="store_true", help="a few epochs, and no tests")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit(f"torch {torch.__version__} sees no CUDA GPU.")
    torch.cuda.set_device(options.device)
    print(f"{hardware(options.device)}, CUDA {torch.version.cuda}; {hardware()}")
    print(", ".join(f"{name} {version}" for name, version in versions().items()))
    passed = options.quick or run_tests()
    graph = pubench.load_dataset(options.dataset)
    rows = compare_all(graph, options)
    fits = {key: row.pop("fits", 0) for key, row in rows.items()}["pu", "grab"]
    print(f"\n{options.dataset}, {options.seeds} seeds\n")
    table = [{"Method": " ".join(key), **row} for key, row in rows.items()]
    print(tabulate(table, "keys", "pipe", floatfmt=".1f"))
    if fits and not options.quick:
        plain = 1000 * fits * engine.plain_epoch(graph, options.device)
        ratio = plain / rows["pu", "grab"]["Card (s)"]
        print(
            f"\nPlain PyG on the card, scaled to GRAB's {fits} fits: {plain:.0f} s ({ratio:.0f}×)"
        )
    sys.exit(not passed or any(row["Faults"] for row in rows.values()))


if __name__ == "__main__":
    main()
