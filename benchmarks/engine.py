"""The engine beside the plain PyG script, on the same cores or the same card.

    python benchmarks/engine.py [training] [command] [scaling] [--device cuda]

Run it on a quiet machine. Datasets whose files are absent are left out.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import graphs
import joblib
import numpy as np
import plain_pyg
import torch
from tabulate import tabulate

import pubench
from pubench.core.arrays import dense
from pubench.runner.provenance import hardware, versions
from pubench.tasks.pu import PU

REAL = ("cora", "citeseer", "cora-ml", "mmorpg")
# GRAB's seeds and parameters. With no early stop, every round is a known number of epochs.
WORK = dict.fromkeys(REAL, (10, "max_rounds=2,epochs=1000")) | {
    "wikics-sized": (10, "max_rounds=1,epochs=300"),
    "arxiv-sized": (2, "max_rounds=1,epochs=200"),
    "tenth-of-arxiv": (2, "max_rounds=1,epochs=200"),
}
REPEATS = 3
PLAIN_SECONDS = 5  # the script's epochs all cost the same, so it is timed for about this long


def plain_inputs(graph):
    x, labeled = dense(pubench.scale_features(graph.features)), PU().split(graph, 0).labeled_mask
    return {"x": x, "edge_index": graph.edge_index, "labeled_mask": labeled}


def plain_epoch(graph, device):
    """Seconds an epoch, warm, and without the first epoch's normalisation."""
    inputs = {name: torch.tensor(a, device=device) for name, a in plain_inputs(graph).items()}

    def seconds(epochs):
        start = time.perf_counter()
        plain_pyg.train(**inputs, epochs=epochs)
        return time.perf_counter() - start

    seconds(2)
    short = seconds(3)
    epochs = max(5, int(3 * PLAIN_SECONDS / short))
    return (seconds(3 + epochs) - short) / epochs


def our_epoch(graph, seeds, params, device):
    """Seconds a seed and epoch, with belief propagation and set-up, and a worker's peak in MB."""
    slots = min(seeds, joblib.cpu_count()) if device == "cpu" else 1
    with TemporaryDirectory() as folder:
        method = f"grab[patience=0,{params}]"
        pubench.run(method, graph, seeds=seeds, device=device, jobs=slots, results=folder)
        runs = pubench.load_results(folder)
    epochs = sum(len(run.trace) * run.params["epochs"] for run in runs.itertuples())
    return runs.seconds.sum() / slots / epochs, runs.peak_memory_mb.max()


def training(options):
    rows = {}
    for name in (*REAL, "wikics-sized", "arxiv-sized"):
        try:
            graph = graphs.load(name)
        except pubench.MissingData:
            continue
        seeds, params = WORK[name]
        plain = plain_epoch(graph, options.device)
        ours, memory = our_epoch(graph, seeds, params, options.device)
        alone, _ = our_epoch(graph, 1, params, options.device)
        plain = min(plain, plain_epoch(graph, options.device))  # a slow spell must not flatter us
        rows[name] = [name, 1e3 * plain, 1e3 * ours, plain / ours, plain / alone, round(memory)]
    headers = ["Graph", "Plain PyG (ms)", "pubench (ms)", "Ratio", "Ratio, one seed", "Peak (MB)"]
    print(tabulate(rows.values(), headers, "pipe", floatfmt=["", ".1f", ".2f", ".1f", ".1f"]))
    if ratios := [rows[name][3] for name in REAL if name in rows]:
        print(f"Geometric mean on the real graphs: {statistics.geometric_mean(ratios):.1f}")


def timed(*words):
    start = time.perf_counter()
    output = subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)
    return time.perf_counter() - start, output.stdout


def command(options):
    """The whole command, start-up included, beside the script doing as many epochs."""
    words = ["-m", "pubench", "run", "--methods", "grab", "--datasets", "cora"]
    words += ["--split-seed", 0, "--device", options.device, "--format", "json"]
    ours, plain = [], []
    for _ in range(REPEATS):
        with TemporaryDirectory() as folder:
            seconds, output = timed(*words, "--results", folder)
            stored, _ = timed(*words, "--results", folder)
            fits = sum(map(len, pubench.load_results(folder).trace))
            np.savez(path := Path(folder, "cora.npz"), **plain_inputs(graphs.load("cora")))
            script = [plain_pyg.__file__, options.device, path]
            start_up, _ = timed(*script, 1)
            run = min(fits, options.fits or fits)
            plain.append(start_up + (timed(*script, *[1000] * run)[0] - start_up) * fits / run)
            ours.append(seconds)
    f1 = json.loads(output)[0]["metrics"]["f1"]["mean"]
    print(f"The command: {min(ours):.1f} s for {fits} fits of 1,000 epochs (F1 {100 * f1:.1f})")
    print(f"Again, stored: {stored:.2f} s")
    print(f"--help: {timed('-m', 'pubench', '--help')[0]:.2f} s")
    print(f"The script: {min(plain):.0f} s, from {run} of the fits")
    print(f"Ratio of the quickest of {REPEATS} timings of each: {min(plain) / min(ours):.1f}")


def scaling(options):
    small, large = (
        our_epoch(graphs.load(name), *WORK[name], options.device)
        for name in ("tenth-of-arxiv", "arxiv-sized")
    )
    print(f"Ten times the graph: {large[0] / small[0]:.1f} times the time, ", end="")
    print(f"{large[1] / small[1]:.1f} times the memory ({large[1]:.0f} MB)")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (training, command, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--fits", type=int, help="time only so many of the script's fits")
    options = parser.parse_args()
    print(f"{hardware(options.device)}, {joblib.cpu_count()} cores, torch {versions()['torch']}")
    our_epoch(graphs.generate(100, 300, 8), 1, "epochs=2", options.device)  # compiles the kernels
    for part in options.parts:
        parts[part](options)
