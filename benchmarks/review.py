"""Simulate the review loop: does the count hold, and do three queues beat one long list?

python benchmarks/review.py                      # 8 generated graphs for each kind of start
python benchmarks/review.py --graphs 40 --method sgc
python benchmarks/review.py --edges edges.csv --truth truth.csv --positives known.txt
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

import pubench
from pubench.core.registry import Registry
from pubench.inputs.options import ReadOptions
from pubench.inputs.reading import read_inputs
from pubench.plan.methods import find_rows
from pubench.ranking import counting
from pubench.ranking.fitting import Fitter
from pubench.ranking.labels import Labels
from pubench.ranking.review_queue import draw_queue

ROUNDS, QUEUE_SIZE = 3, 100
NODES, COMMUNITIES, COLUMNS = 4000, 40, 12
STARTS = ("random", "degree", "hubs", "cluster", "rule", "oldest")


def generate(rng):
    """Positives of three sorts, each with its own columns and communities. Column 0 is an age."""
    truth = rng.random(NODES) < rng.uniform(0.05, 0.15)
    sort = rng.integers(3, size=NODES)
    x = rng.normal(size=(NODES, COLUMNS))
    shifts = np.zeros((3, COLUMNS))
    shifts[:, 1:3] = 0.6
    for each in range(3):
        shifts[each, 3 + 2 * each : 5 + 2 * each] = 1
    x += rng.uniform(0.7, 1.8) * shifts[sort] * truth[:, None]
    community = rng.integers(COMMUNITIES, size=NODES)
    gathered = truth & (rng.random(NODES) < rng.uniform(0.2, 0.9))
    community[gathered] = (2 * sort + rng.integers(2, size=NODES))[gathered]
    activity = rng.pareto(2, NODES) + 1
    source, target = rng.choice(NODES, (2, 4 * NODES), p=activity / activity.sum())
    for each in range(COMMUNITIES):
        inside = (community[source] == each) & (rng.random(len(source)) < 0.6)
        target[inside] = rng.choice(np.flatnonzero(community == each), inside.sum())
    return pubench.Graph(x, [source, target]), truth


def first_positives(start, graph, truth, rng):
    """A fifth of the positives: those with the highest priority."""
    links, noise = graph.adjacency(), rng.gumbel(size=NODES)
    degree = links.sum(axis=1)
    near = np.zeros(NODES)
    near[rng.choice(np.flatnonzero(truth & (degree > 3)), 2)] = 1
    for _ in range(6):
        near += truth * (links @ near) / 50
    priority = {
        "random": noise,
        "degree": np.log1p(degree) + noise,
        "hubs": degree + noise / 100,
        "cluster": np.log(near + 1e-30) + noise / 100,
        "rule": graph.x[:, 3] + graph.x[:, 4] + noise / 4,
        "oldest": graph.x[:, 0],
    }[start]
    known = np.zeros(NODES, bool)
    known[np.argsort(-np.where(truth, priority, -np.inf))[: truth.sum() // 5]] = True
    return known


def review(row, graph, truth, known, eligible, seed):
    """Review three queues, and compare what would be said with the truth."""
    nobody = np.zeros_like(known)
    labels, queues, yields = Labels(known, nobody, nobody, eligible), [], []
    for done in range(ROUNDS):
        prediction = Fitter(graph, labels, seed).final(row)
        ranked = labels.best_first(prediction.probabilities)
        top = ranked[:QUEUE_SIZE]
        if done == 0:
            in_first_list = truth[ranked[: ROUNDS * QUEUE_SIZE]].sum()
        else:
            chances, _ = counting.chances_by_rank(
                prediction.probabilities[ranked], prediction.calibrated, queues, labels
            )
            yields.append(abs(chances[:QUEUE_SIZE].sum() - truth[top].sum()))
        queues.append(draw_queue(ranked, QUEUE_SIZE, seed))
        reviewed = labels.reviewed | np.isin(np.arange(len(known)), queues[-1].nodes)
        positive, negative = known | (reviewed & truth), reviewed & ~truth
        labels = replace(labels, positive=positive, negative=negative, reviewed=reviewed)
    left, count = truth[labels.listed].sum(), counting.count_from_reviews(queues, labels)
    return {
        "holds": (count.low or 0) <= left <= (count.high or len(known)),
        "first list": in_first_list,
        "loop": truth[labels.reviewed].sum(),
        "gain": truth[labels.reviewed].sum() / max(in_first_list, 1),
        "left": left,
        "low": count.low,
        "high": count.high,
        "error": count.estimate and abs(count.estimate / max(left, 1) - 1),
        "yield error": np.mean(yields),
    }


def generated_jobs(graphs, first_seed):
    for at, start in enumerate(STARTS):
        for seed in range(first_seed, first_seed + graphs):
            rng = np.random.default_rng([seed, at])
            graph, truth = generate(rng)
            known = first_positives(start, graph, truth, rng)
            yield start, (graph, truth, known, np.ones_like(known), seed)


def given_jobs(arguments):
    """One for each list of positives. The truth is a table with the columns `id` and `label`."""
    table = pd.read_csv(arguments.truth, dtype={"id": str})
    for path in arguments.positives:
        inputs = read_inputs(arguments.edges, arguments.nodes, path, None, ReadOptions())
        nodes = inputs.locate(table.id[table.label == 1].tolist())
        known = inputs.positive_mask
        truth = known | np.isin(np.arange(len(known)), nodes)
        yield path.stem, (inputs.graph, truth, known, inputs.rankable, arguments.first_seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--graphs", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--method", default="crossfit")
    for name in ("--edges", "--nodes", "--truth"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--positives", type=Path, nargs="+")
    arguments = parser.parse_args()
    (row,) = find_rows(Registry(), arguments.method, "pu")
    jobs = generated_jobs(arguments.graphs, arguments.first_seed)
    if arguments.truth:
        jobs = given_jobs(arguments)
    results = [{"start": start, **review(row, *job)} for start, job in jobs]
    groups = pd.DataFrame(results).set_index("start").astype(float).groupby("start", sort=False)
    table = groups.median().assign(holds=groups["holds"].mean())
    print(tabulate(table, "keys", floatfmt=".2f"))
    print("\nholds: the share of intervals that held the truth. The other columns are medians.")
    print("first list, loop: the positives in its top 300, and in three queues. gain: their ratio.")
    print("error: of the estimate, as a share. yield error: of the next 100, in positives.")


if __name__ == "__main__":
    main()
