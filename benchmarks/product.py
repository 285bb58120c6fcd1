"""Time every method and every command, on a small and a large generated graph.

    python benchmarks/product.py [methods] [commands] [--against PYTHON]

Run it on a quiet machine. PYTHON is an interpreter with another version of pubench, whose commands
are timed in turn with ours.
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

import graphs
import numpy as np
import pandas as pd
from tabulate import tabulate

import pubench

SIZES = {"small": (1_000, 3_000, 64), "large": (20_000, 100_000, 64)}
REPEATS = 2  # the quickest counts, so that no command is charged for a cold cache
SMALL_ONLY = {"lsdan"}  # its work grows with the pairs within four hops, here nearly all of them


def methods():
    """CPU seconds of one seed with default parameters, once the kernels are compiled."""
    data = {size: graphs.generate(*counts, seed=1) for size, counts in SIZES.items()}
    for task, offered in pubench.available("methods").groupby("task"):
        names = list(offered.name)
        pubench.run(names, graphs.generate(100, 300, 8), task=task, seeds=1, results="warm")
        for size, graph in data.items():
            chosen = [name for name in names if size == "small" or name not in SMALL_ONLY]
            pubench.run(chosen, {size: graph}, task=task, seeds=1, results="timed")
    runs = pubench.load_results("timed")
    table = runs.pivot(index=["task", "method"], columns="dataset", values="cpu_seconds")
    rows = table[list(SIZES)].reset_index().replace(np.nan, None).to_dict("list")
    print(tabulate(rows, "keys", "pipe", floatfmt=".1f", missingval="not run"))


def write_files(size):
    graph = graphs.generate(*SIZES[size], seed=1)
    np.savez(f"{size}.npz", x=graph.x, edge_index=graph.edge_index, y=graph.y)
    pd.DataFrame(graph.x).add_prefix("f").to_csv(f"{size}-nodes.csv", index_label="id")
    pd.DataFrame(graph.edge_index.T, columns=["source", "target"]).to_csv(
        f"{size}-edges.csv", index=False
    )
    np.savetxt(f"{size}-known.txt", np.flatnonzero(graph.y == 0)[::5], "%d")


def calls(way):
    """Each command's description, its words, its Python twin, and their arguments."""
    yield "list", "list methods", pubench.available, {}
    yield "fetch digits", "fetch digits", lambda: pubench.fetch("digits"), {}
    for size in SIZES:
        run = {"methods": "nre", "datasets": f"{size}.npz", "seeds": 2, "results": way}
        yield f"run, {size}: 2 seeds of nre", "run", pubench.run, run
        yield f"run, {size}: stored", "run", pubench.run, run
        files = {"edges": "edges.csv", "nodes": "nodes.csv", "positives": "known.txt"}
        files = {option: f"{size}-{name}" for option, name in files.items()}
        yield f"rank, {size}", "rank", pubench.rank, files | {"out": "ranked.csv"}
    yield "report", "report", pubench.report, {"results": way, "out": "report.html"}
    paper = {"methods": "nre", "datasets": "small.npz", "seeds": 1, "results": way}
    yield (
        "reproduce: 1 seed of nre, small",
        "reproduce grab-table3",
        lambda **options: pubench.reproduce("grab-table3", **options),
        paper,
    )
    board = f"board-{way}"
    for name in ("leaderboard update: a new board", "leaderboard update: stored"):
        yield (
            name,
            f"leaderboard update --dir {board}",
            lambda **options: pubench.update_leaderboard(board, **options),
            paper | {"seeds": 2},
        )
    yield (
        "leaderboard check: 2 seeds of nre, small",
        f"leaderboard check --dir {board}",
        lambda: pubench.check_leaderboard(board),
        {},
    )
    yield "check grab", "check grab", lambda: pubench.check("grab"), {}
    yield "new method", f"new method {way}", lambda: pubench.new("method", way), {}


def commands(against):
    """Wall seconds from the shell, start-up included, and from a running Python."""
    for size in SIZES:
        write_files(size)
    pythons = {"Shell": sys.executable} | ({"Other": against} if against else {})
    times = {}
    for _ in range(REPEATS):
        for way in [*pythons, "Python"]:
            for name, words, twin, options in calls(way):
                start = time.perf_counter()
                if way in pythons:
                    shell(pythons[way], words, options)
                else:
                    twin(**options)
                seconds, row = time.perf_counter() - start, times.setdefault(name, {})
                row[f"{way} (s)"] = min(seconds, row.get(f"{way} (s)", seconds))
            for folder in (way, f"board-{way}", f"pubench-{way.lower()}"):
                shutil.rmtree(folder)
    rows = [{"Command": name} | row for name, row in times.items()]
    print(tabulate(rows, "keys", "pipe", floatfmt=".2f"))


def shell(python, words, options):
    words = [*words.split(), *(f"--{option}={value}" for option, value in options.items())]
    subprocess.run([python, "-m", "pubench", *words], check=True, capture_output=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["methods", "commands"])
    parser.add_argument("--against", type=os.path.abspath, metavar="PYTHON")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        if "methods" in arguments.parts:
            methods()
        if "commands" in arguments.parts:
            commands(arguments.against)
