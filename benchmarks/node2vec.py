"""Node2Vec beside PecanPy: the time to embed a graph, and the F1 of one classifier on each result.

PecanPy pins an old NumPy, so it runs from an environment of its own:

    python -m venv ../pecanpy && ../pecanpy/bin/pip install pecanpy
    python benchmarks/node2vec.py --pecanpy ../pecanpy

Each side is timed as a whole process, from start-up to a saved embedding, with the same settings.
PecanPy gets every core and its fastest exact mode. It compiles its kernels in every process,
whereas pubench reads them from Numba's cache, which a first, untimed run fills.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tabulate import tabulate

import pubench
from pubench.tasks.pu import PU
from pubench_pu.node2vec import Node2Vec

OURS = """
import sys, numpy as np, pubench
from pubench_pu.node2vec import Node2Vec
edges, out, nodes, seed, settings = sys.argv[1:]
graph = pubench.Graph(np.ones((int(nodes), 1)), np.loadtxt(edges, int).T)
problem = pubench.Problem(graph=graph, seed=int(seed))
np.savez(out, IDs=np.arange(int(nodes)), data=Node2Vec.model_validate_json(settings).embed(problem))
"""


def commands(method, graph, seed, pecanpy, edges, out):
    options = {
        "input": edges,
        "output": out,
        "mode": "FirstOrderUnweighted" if method.p == method.q == 1 else "PreComp",
        "dimensions": method.hidden,
        "num-walks": method.walks,
        "walk-length": method.length - 1,  # it counts steps, not nodes
        "window-size": method.window,
        "p": method.p,
        "q": method.q,
        "workers": os.cpu_count(),
        "random_state": seed,
    }
    ours = [sys.executable, "-c", OURS, edges, out, graph.num_nodes, seed, method.model_dump_json()]
    theirs = [pecanpy / "bin/pecanpy", *(f"--{name}={value}" for name, value in options.items())]
    return {"pubench": ours, "PecanPy": theirs}


def timed(command):
    """CPU seconds and wall seconds."""
    before, start = os.times(), time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return sum(os.times()[2:4]) - sum(before[2:4]), time.perf_counter() - start


def downstream_f1(path, graph, seed):
    class Stored(Node2Vec):
        def embed(self, problem):
            embedding = np.zeros((graph.num_nodes, self.hidden), np.float32)
            with np.load(path) as stored:  # PecanPy leaves out isolated nodes
                embedding[stored["IDs"].astype(int)] = stored["data"]
            return embedding

    split = PU(prior="known").split(graph, seed)
    return 100 * split.score(Stored().fit(split.problem())).metrics["f1"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pecanpy", type=Path, required=True, help="its virtual environment")
    parser.add_argument("--dataset", default="cora")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--p", type=float, default=1)
    parser.add_argument("--q", type=float, default=1)
    args = parser.parse_args()
    graph, method = pubench.load_dataset(args.dataset), Node2Vec(p=args.p, q=args.q)
    Node2Vec(walks=1, length=2).embed(pubench.Problem(graph=graph, seed=0))
    runs = {}
    with tempfile.TemporaryDirectory() as folder:
        edges, out = Path(folder, "graph.edg"), Path(folder, "embedding.npz")
        np.savetxt(edges, graph.edge_index[:, np.less(*graph.edge_index)].T, "%d", "\t")
        for seed in range(args.seeds):
            for tool, command in commands(method, graph, seed, args.pecanpy, edges, out).items():
                runs.setdefault(tool, []).append([*timed(command), downstream_f1(out, graph, seed)])
    rows = [
        [tool, *(f"{np.mean(v):.1f} ± {np.std(v):.1f}" for v in np.transpose(figures))]
        for tool, figures in runs.items()
    ]
    print(tabulate(rows, [args.dataset, "CPU (s)", "Wall (s)", "F1 (%)"], "github"))


if __name__ == "__main__":
    main()
