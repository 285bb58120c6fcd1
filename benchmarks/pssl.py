"""Time PSSL on generated points, and report its peak memory.

python benchmarks/pssl.py                         # 50,000 points, 10 epochs
python benchmarks/pssl.py --points 2000 --pattern all
"""

import argparse
import tempfile
import time
from pathlib import Path

from sklearn.datasets import make_blobs

from pubench import Graph
from pubench.core.memo import remembering
from pubench.runner.provenance import peak_memory_mb
from pubench.tasks.ssl import SSL
from pubench_ssl.pssl import PSSL

FEATURES, CLASSES, SPREAD = 32, 10, 10


def timed_fit(method: PSSL, graph: Graph) -> tuple[float, float, int]:
    """CPU seconds, test accuracy and the number of candidate edges."""
    split, start = SSL().split(graph, seed=0), time.process_time()
    prediction = method.fit(split.problem())
    seconds = time.process_time() - start
    candidates = prediction.artifacts["edges"].shape[1]
    return seconds, split.score(prediction).metrics["accuracy"], candidates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=50_000)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--pattern", default="extended")
    options = parser.parse_args()
    x, y = make_blobs(options.points, FEATURES, centers=CLASSES, cluster_std=SPREAD, random_state=0)
    method = PSSL(pattern=options.pattern, epochs=options.epochs, patience=0)
    timed_fit(method, Graph(x[:100], y=y[:100]))  # loads the libraries and the kernels
    with tempfile.TemporaryDirectory() as folder, remembering(Path(folder)):
        first, _, _ = timed_fit(method.model_copy(update={"epochs": 1}), Graph(x, y=y))
        seconds, accuracy, candidates = timed_fit(method, Graph(x, y=y))
    print(f"{options.points:,} points, {candidates:,} candidate edges")
    print(f"neighbour search and one epoch: {first:.1f} CPU s")
    print(
        f"{options.epochs} epochs, neighbours known: {seconds:.1f} CPU s, accuracy {accuracy:.3f}"
    )
    print(f"peak memory: {peak_memory_mb():,.0f} MB")


if __name__ == "__main__":
    main()
