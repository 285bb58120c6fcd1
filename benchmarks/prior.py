"""How close `--prior estimated` comes to the true prior: python benchmarks/prior.py [DATASET…]"""

import sys

import numpy as np
from tabulate import tabulate

import pubench
from pubench.tasks.pu import PU

DATASETS = ["cora", "citeseer", "pubmed", "photo", "actor", "tolokers", "digits"]
SETTINGS = [(0.5, "random"), (0.2, "random"), (0.05, "random"), (0.2, "degree"), (0.2, "cluster")]
SEEDS = 5


def ratios(graph: pubench.Graph, task: PU) -> str:
    """The estimate over the truth: its mean and deviation over the seeds."""
    splits = [task.split(graph, seed) for seed in range(SEEDS)]
    values = [pubench.estimate_prior(graph, s.labeled_mask) / s.true_prior for s in splits]
    return f"{np.mean(values):.2f} ± {np.std(values, ddof=1):.2f}"


if __name__ == "__main__":
    tasks = [PU(label_rate=rate, labeling=labeling) for rate, labeling in SETTINGS]
    graphs = {name: pubench.load_dataset(name) for name in sys.argv[1:] or DATASETS}
    rows = [[name, *(ratios(graph, task) for task in tasks)] for name, graph in graphs.items()]
    print(tabulate(rows, ["", *(f"{rate:.0%}, {how}" for rate, how in SETTINGS)], "github"))
