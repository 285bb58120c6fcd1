"""How often crossfit's count of hidden positives holds, on generated graphs of every labeling.

python benchmarks/counts.py # 30 graphs for each labeling
python benchmarks/counts.py --graphs 100 --first-seed 1000
"""

import argparse

import numpy as np
from tabulate import tabulate

from pubench import Graph, PUProblem
from pubench.tasks.pu import PU
from pubench_crossfit.pu import Crossfit

LABELINGS = ("random", "degree", "cluster", "rule", "hubs", "oldest", "appended")
STRONG = 0.8  # the average precision from which a signal counts as strong
AGE = 0  # a feature that says nothing of the class


def generate(seed: int) -> Graph:
    """A graph with hubs and communities. Its size, balance and signal vary with the seed."""
    rng = np.random.default_rng(seed)
    size, width = rng.integers(1000, 3000), rng.choice([4, 8, 16])
    truth = rng.random(size) < rng.uniform(0.06, 0.3)
    community = 6 * truth + rng.integers(6, size=size)
    direction = rng.normal(size=width) * (rng.random(width) < 0.7) + 0.1
    x = rng.normal(size=(size, width)) + 0.3 * rng.normal(size=(12, width))[community]
    x += np.outer(truth, rng.uniform(0.5, 4) * direction / np.linalg.norm(direction))
    activity = rng.lognormal(sigma=0.8, size=size)
    source, target = rng.choice(size, (2, size * rng.integers(2, 7)), p=activity / activity.sum())
    for groups, share in ((truth, rng.uniform(0, 0.7)), (community, rng.uniform(0, 0.4))):
        for group in np.unique(groups):
            members = np.flatnonzero(groups == group)
            redrawn = (groups[source] == group) & (rng.random(len(source)) < share)
            chances = activity[members] / activity[members].sum()
            target[redrawn] = rng.choice(members, redrawn.sum(), p=chances)
    return Graph(np.c_[rng.random(size), x], np.stack([source, target]), truth.astype(int))


def label(graph: Graph, labeling: str, seed: int) -> np.ndarray:
    """The known positives: a tenth to a half of all, and for `appended` a review's finds too."""
    truth, rate = graph.positive_mask(), (0.1, 0.2, 0.3, 0.5)[seed % 4]
    if labeling in ("hubs", "oldest"):
        degree = np.bincount(graph.edge_index[0], minlength=graph.num_nodes)
        key = np.where(truth, degree if labeling == "hubs" else graph.x[:, AGE], -1)
        return np.isin(np.arange(len(key)), np.argsort(-key)[: int(rate * truth.sum())])
    if labeling != "appended":
        return PU(label_rate=rate, labeling=labeling).split(graph, seed).labeled_mask
    known = label(graph, "random", seed).copy()
    first = Crossfit().fit(PUProblem(graph=graph, seed=seed, labeled_mask=known))
    reviews = int((truth & ~known).sum() * (0.2, 0.4, 0.6)[seed % 3])
    reviewed = np.argsort(np.where(known, np.inf, -first.probabilities))[:reviews]
    known[reviewed] = truth[reviewed]
    return known


def trial(labeling: str, seed: int) -> tuple[bool, int, bool]:
    """Whether the stated ends hold, how many there are, and whether the signal is strong."""
    from sklearn.metrics import average_precision_score

    graph = generate(seed)
    known = label(graph, labeling, seed)
    problem = PUProblem(graph=graph.without_labels(), seed=seed, labeled_mask=known)
    prediction, hidden = Crossfit().fit(problem), graph.positive_mask()[~known]
    low, high = prediction.prior_interval or (None, None)
    holds = (low is None or low <= hidden.mean()) and (high is None or hidden.mean() <= high)
    strong = average_precision_score(hidden, prediction.probabilities[~known]) > STRONG
    return holds, (low is not None) + (high is not None), strong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--graphs", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    seeds, rows = range(arguments.first_seed, arguments.first_seed + arguments.graphs), []
    for labeling in LABELINGS:
        holds, ends, strong = np.array([trial(labeling, seed) for seed in seeds]).T
        parts = {
            "Holds": holds,
            "Holds, where stated": holds[ends > 0],
            "Both ends": ends == 2,
            "Lower end only": ends == 1,
            "Both, with strong signal": ends[strong == 1] == 2,
        }
        rows.append({"Labeling": labeling} | {k: f"{v.sum()}/{len(v)}" for k, v in parts.items()})
    print(tabulate(rows, headers="keys", tablefmt="github"))


if __name__ == "__main__":
    main()
