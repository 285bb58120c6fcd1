"""Accuracy, calibration and time of crossfit for the ssl task.

python benchmarks/crossfit_ssl.py                   # every dataset, 10 splits
python benchmarks/crossfit_ssl.py cora --edges given
python benchmarks/crossfit_ssl.py --per-class 1     # or --unstratified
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

DATASETS = "cora,20news3,digits,wine,photo,citeseer,pubmed,cora-ml"
LABELED = {"wine": 10, "digits": 50, "20news3": 20}  # the others have 20 a class


def calibration_error(confidence: np.ndarray, correct: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, in ten groups of like confidence."""
    groups = np.array_split((confidence - correct)[np.argsort(confidence)], 10)
    return float(np.mean([abs(group.mean()) for group in groups]))


def measure(method: Crossfit, task: SSL, graph: pubench.Graph, seeds: int) -> str:
    """CPU time includes the neighbour search in every split, though it is done only once."""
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
    graph = pubench.load_dataset(name)
    if name in LABELED and not options.per_class:
        labels = {"labeled": LABELED[name]}
    elif options.unstratified:
        labels = {"labeled": 20 * len(np.unique(graph.y))}
    else:
        labels = {"per_class": options.per_class or 20}
    task = SSL(**labels, stratified=not options.unstratified, edges=options.edges)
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
    parser.add_argument("datasets", nargs="?", default=DATASETS)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--per-class", type=int)
    parser.add_argument("--unstratified", action="store_true")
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
