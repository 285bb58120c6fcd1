"""Accuracy, calibration and time of crossfit for the ssl task.

python benchmarks/crossfit_ssl.py                   # every dataset, 10 splits
python benchmarks/crossfit_ssl.py cora --edges given
python benchmarks/crossfit_ssl.py cora,citeseer --per-class 20
python benchmarks/crossfit_ssl.py --points 500000   # generated, with 64 features
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import make_blobs

import pubench
from pubench.core.memo import remembering
from pubench.tasks.ssl import SSL
from pubench_crossfit.ssl import Crossfit

SIZES = {  # of the published protocols; other datasets get the task's default
    "cora": (140, 500, 1000),
    "20news3": (20, 40, 2696),
    "digits": (50, 100, 1647),
    "wine": (10, 20, 148),
    "citeseer": (120, 500, 1000),
    "pubmed": (60, 500, 1000),
}


def calibration_error(confidence: np.ndarray, correct: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, in ten groups of like confidence."""
    groups = np.array_split((confidence - correct)[np.argsort(confidence)], 10)
    return float(np.mean([abs(group.mean()) for group in groups]))


def measure(method: Crossfit, task: SSL, graph: pubench.Graph, seeds: int) -> str:
    confidence, correct = [], []
    for seed in range(seeds):
        split = task.split(graph, seed)
        found = method.fit(split.problem()).probabilities[split.test_mask]
        confidence.append(found.max(axis=1))
        correct.append(found.argmax(axis=1) == split.truth[split.test_mask])
    accuracies = 100 * np.mean(correct, axis=1)
    error = 100 * calibration_error(np.concatenate(confidence), np.concatenate(correct))
    return (
        f"accuracy {accuracies.mean():.1f} ± {accuracies.std():.1f}, calibration error {error:.1f}"
    )


def report_dataset(name: str, options: argparse.Namespace) -> None:
    """Every split is charged for the neighbour search, though it is done only once."""
    graph = pubench.load_dataset(name)
    labels = {"per_class": options.per_class} if options.per_class else {"sizes": SIZES.get(name)}
    task = SSL(**labels, edges=options.edges)
    with tempfile.TemporaryDirectory() as folder, remembering(Path(folder)) as memo:
        for used in (True, False):
            start = memo.clocks()[1]
            result = measure(Crossfit(validation_labels=used), task, graph, options.seeds)
            seconds = (memo.clocks()[1] - start) / options.seeds
            print(f"{name}, validation_labels={used}: {result}, {seconds:.2f} CPU s", flush=True)


def report_scale(points: int) -> None:
    x, y = make_blobs(points, 64, centers=10, cluster_std=15, random_state=0)
    graph, start = pubench.Graph(x, y=y), time.process_time()
    result = measure(Crossfit(), SSL(), graph, seeds=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kilobytes
    print(f"{points:,} points: {result}, {time.process_time() - start:.0f} CPU s, {peak:.1f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", nargs="?", default=",".join([*SIZES, "cora-ml"]))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--per-class", type=int)
    parser.add_argument("--edges", default="none")
    parser.add_argument("--points", type=int)
    options = parser.parse_args()
    Crossfit().warm_up()
    if options.points:
        report_scale(options.points)
    else:
        for name in options.datasets.split(","):
            report_dataset(name, options)


if __name__ == "__main__":
    main()
