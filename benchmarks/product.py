"""Time every method, command and input format, on a small and a large generated graph.

    python benchmarks/product.py [methods] [commands] [formats] [costly] [--against PYTHON]

Run it on a quiet machine. PYTHON is an interpreter with another version of pubench, whose commands
are timed in turn with ours. `costly` times the slowest work, on real data.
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
import networkx as nx
import numpy as np
import pandas as pd
from tabulate import tabulate

import pubench

SIZES = {"small": (1_000, 3_000, 64), "large": (20_000, 100_000, 64)}
WORDS = 50
REPEATS = 2  # the quickest counts, so that no command is charged for a cold cache
SMALL_ONLY = {"lsdan"}  # its work grows with the pairs within four hops, here nearly all of them
NETWORKS = ["nre[backbone=sage]", "nre[backbone=gat]", "nre[backbone=mlp]", "nre[dropout=0.5]"]
COSTLY = [
    *(f"run --methods lsdan --datasets {name} --seeds 2" for name in ("cora", "cora-ml")),
    *(f"run --methods distpu --datasets {n} --seeds 4" for n in ("photo", "cs", "tolokers")),
    *(f"run --methods {name} --datasets cora --seeds 6" for name in ("node2vec", "argva")),
    "run --task ssl --methods pssl --datasets cora --seeds 6",
    "reproduce grab-table4 --methods nre,grab --datasets cora --seeds 1",
]


def methods():
    """CPU seconds of one seed with default parameters, once the kernels are compiled."""
    data = {size: graphs.generate(*counts, seed=1) for size, counts in SIZES.items()}
    for task, offered in pubench.available("methods").groupby("task"):
        names = [*offered.name, *(NETWORKS if task == "pu" else [])]
        pubench.run(names, graphs.generate(100, 300, 8), task=task, seeds=1, results="warm")
        for size, graph in data.items():
            chosen = [name for name in names if size == "small" or name not in SMALL_ONLY]
            pubench.run(chosen, {size: graph}, task=task, seeds=1, results="timed")
    runs = pubench.load_results("timed")
    table = runs.pivot(index=["task", "label"], columns="dataset", values="cpu_seconds")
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
                if way in pythons:
                    seconds = seconds_of(shell, pythons[way], words, options)
                else:
                    seconds = seconds_of(twin, **options)
                row = times.setdefault(name, {})
                row[f"{way} (s)"] = min(seconds, row.get(f"{way} (s)", seconds))
            for folder in (way, f"board-{way}", f"pubench-{way.lower()}"):
                shutil.rmtree(folder)
    rows = [{"Command": name} | row for name, row in times.items()]
    print(tabulate(rows, "keys", "pipe", floatfmt=".2f"))


def write_formats(size):
    """The inputs of `rank` that hold one graph, by the name of their format."""
    write_files(size)
    edges, nodes = (pd.read_csv(f"{size}-{role}.csv") for role in ("edges", "nodes"))
    edges.to_parquet(f"{size}-edges.parquet")
    nodes.to_parquet(f"{size}-nodes.parquet")
    with pd.ExcelWriter(f"{size}.xlsx") as book:
        edges.to_excel(book, sheet_name="edges", index=False)
        nodes.to_excel(book, sheet_name="nodes", index=False)
    nx.write_graphml(nx.from_pandas_edgelist(edges), f"{size}.graphml")
    words = np.random.default_rng(0).zipf(1.3, (len(nodes), WORDS)) % 20_000
    texts = [" ".join(f"word{word}" for word in row) for row in words]
    nodes.assign(text=texts).to_csv(f"{size}-text.csv", index=False)
    return {
        "CSV": (f"{size}-edges.csv", f"{size}-nodes.csv"),
        "Parquet": (f"{size}-edges.parquet", f"{size}-nodes.parquet"),
        "Excel": (f"{size}.xlsx", f"{size}.xlsx"),
        "GraphML edges": (f"{size}.graphml", f"{size}-nodes.csv"),
        f"CSV with {WORDS} words a node": (f"{size}-edges.csv", f"{size}-text.csv"),
    }


def formats():
    """Wall seconds of `rank` with a method that costs next to nothing."""
    rows = {}
    for size in SIZES:
        for name, (edges, nodes) in write_formats(size).items():
            options = {"edges": edges, "nodes": nodes, "positives": f"{size}-known.txt"}
            options |= {"method": "ppr", "out": "ranked.csv"}
            row = rows.setdefault(name, {"Format": name})
            row[f"Shell, {size}"] = seconds_of(shell, sys.executable, "rank", options)
            row[f"Python, {size}"] = min(
                seconds_of(pubench.rank, **options) for _ in range(REPEATS)
            )
    print(tabulate(rows.values(), "keys", "pipe", floatfmt=".2f"))


def costly(against):
    """Wall seconds from the shell, start-up included."""
    pythons = {"Shell (s)": sys.executable} | ({"Other (s)": against} if against else {})
    rows = []
    for words in COSTLY:
        rows.append({"Command": words})
        for name, python in pythons.items():
            with TemporaryDirectory() as folder:
                rows[-1][name] = seconds_of(shell, python, words, {"results": folder})
    print(tabulate(rows, "keys", "pipe", floatfmt=".1f"))


def seconds_of(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def shell(python, words, options):
    words = [*words.split(), *(f"--{option}={value}" for option, value in options.items())]
    subprocess.run([python, "-m", "pubench", *words], check=True, capture_output=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["methods", "commands", "formats"])
    parser.add_argument("--against", type=os.path.abspath, metavar="PYTHON")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        if "methods" in arguments.parts:
            methods()
        if "commands" in arguments.parts:
            commands(arguments.against)
        if "formats" in arguments.parts:
            formats()
        if "costly" in arguments.parts:
            costly(arguments.against)
