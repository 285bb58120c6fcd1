"""Time one seed of crossfit, with nothing reused between seeds.

python benchmarks/crossfit.py                # Cora
python benchmarks/crossfit.py photo tolokers
"""

import argparse
import statistics
import time

import pubench
from pubench.tasks.pu import PU
from pubench_crossfit.pu import Crossfit


def cpu_seconds(graph: pubench.Graph, seed: int) -> float:
    problem = PU().split(graph, seed).problem()
    start = time.process_time()
    Crossfit().fit(problem)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", nargs="*", default=["cora"])
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    for name in arguments.datasets:
        graph = pubench.load_dataset(name)
        seconds = [cpu_seconds(graph, seed) for seed in range(arguments.seeds)]
        print(
            f"{name}: {statistics.median(seconds):.2f} s of CPU a seed "
            f"(the first, with imports: {seconds[0]:.2f} s)"
        )


if __name__ == "__main__":
    main()
