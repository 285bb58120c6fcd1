"""Rank real jobs with crossfit and with its simple rivals, and check its count.

python benchmarks/jobs.py FOLDER                       # every job in the folder
python benchmarks/jobs.py FOLDER --only amlsim --no-rivals

Each job is a subfolder with `edges.csv.gz`, perhaps `nodes.csv.gz`, lists `known_NAME.txt`, and
the truth as `id,label`, in `truth_NAME.csv.gz` or else `truth.csv.gz`.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from tabulate import tabulate

from pubench import Graph, PUProblem
from pubench.inputs.options import ReadOptions
from pubench.inputs.reading import read_inputs
from pubench_crossfit import embedding, flows
from pubench_crossfit.pu import Crossfit
from pubench_crossfit.walks import Walks


class Job(NamedTuple):
    name: str
    graph: Graph
    known: np.ndarray
    scored: np.ndarray
    hidden: np.ndarray
    """The truth at the scored nodes."""


def read_jobs(folder: Path, only: list[str]) -> Iterator[Job]:
    for listed in sorted(folder.glob("*/known_*.txt")):
        home, start = listed.parent, listed.stem.removeprefix("known_")
        if only and home.name not in only:
            continue
        nodes = next(home.glob("nodes.csv.gz"), None)
        inputs = read_inputs(home / "edges.csv.gz", nodes, listed, None, ReadOptions())
        truth = next(home.glob(f"truth_{start}.csv.gz"), home / "truth.csv.gz")
        labels = pd.read_csv(truth, dtype={"id": str}, index_col="id")["label"]
        labels = labels.reindex(np.asarray(inputs.ids)).to_numpy()
        scored = ~np.isnan(labels) & ~inputs.positive_mask
        name = f"{home.name}, {start}"
        yield Job(name, inputs.graph, inputs.positive_mask, scored, labels[scored] == 1)


def rivals(graph: Graph, known: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """What an analyst would try first. They get the same summaries of the edges as crossfit."""
    links, walks = graph.adjacency(), Walks(graph)
    degree = np.maximum(links.sum(axis=1), 1)
    yield "degree", degree
    pagerank = known.astype(float)
    for _ in range(30):
        pagerank = 0.15 * known + 0.85 * (links @ (pagerank / degree))
    yield "PageRank", pagerank
    yield "PageRank / degree", pagerank / degree

    def out_of_fold(model: object, x: np.ndarray | sparse.csr_array) -> np.ndarray:
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        return cross_val_predict(model, x, known, cv=folds, method="decision_function")

    words = embedding.word_columns(graph)
    summaries = flows.summaries(flows.without_giveaways(graph, known)[0]).values()
    own = embedding.normal_scores(np.column_stack([graph.x[:, ~words], degree, *summaries]))
    x = np.hstack([own, walks.mean(own)])
    linear = LogisticRegression(class_weight="balanced", max_iter=500)
    yield "logistic regression", out_of_fold(linear, x)
    trees = HistGradientBoostingClassifier(
        learning_rate=0.05, max_depth=4, max_bins=63, random_state=0
    )
    yield "boosted trees", out_of_fold(trees, x)
    if words.any():
        scores = out_of_fold(linear, embedding.tf_idf(graph)).astype(np.float32)[:, None]
        yield "smoothed TF-IDF", walks.pagerank(scores)[:, 0]


def measure(job: Job, seeds: int, with_rivals: bool) -> dict[str, object]:
    def precision(scores: np.ndarray) -> float:
        return float(average_precision_score(job.hidden, scores[job.scored]))

    problems = [PUProblem(graph=job.graph, seed=s, labeled_mask=job.known) for s in range(seeds)]
    predictions = Crossfit().fit_many(problems)
    ours = np.mean([precision(prediction.probabilities) for prediction in predictions])
    row = {"Job": job.name, "Chance": job.hidden.mean(), "crossfit": ours}
    if with_rivals:
        best = max((precision(scores), name) for name, scores in rivals(job.graph, job.known))
        row["Best rival"] = "{:.3f} {}".format(*best)
    low, high = (
        "?" if share is None else round(share * (~job.known).sum())
        for share in predictions[0].prior_interval or (None, None)
    )
    return row | {"Hidden": job.hidden.sum(), "Counted": f"{low} to {high}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="*", default=[], help="the subfolders to rank")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--no-rivals", action="store_true")
    arguments = parser.parse_args()
    jobs = read_jobs(arguments.folder, arguments.only)
    rows = [measure(job, arguments.seeds, not arguments.no_rivals) for job in jobs]
    print(tabulate(rows, headers="keys", tablefmt="github", floatfmt=".3f"))


if __name__ == "__main__":
    main()
