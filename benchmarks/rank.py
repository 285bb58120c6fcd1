"""Time `pubench rank` on a generated graph or on files, and report its memory and precision.

python benchmarks/rank.py                 # 1 million nodes, 10 million edges, 32 features
python benchmarks/rank.py --nodes 100000  # a tenth of that
python benchmarks/rank.py --files edges.csv nodes.csv known.txt truth.csv
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from pubench.tasks.binary_metrics import ranking_metrics

TABLES = ("edges", "nodes", "positives", "truth")
EDGES_PER_NODE, FEATURES = 10, 32
POSITIVE_SHARE, LABEL_RATE, HOMOPHILY = 0.05, 0.2, 0.15


def generate(folder: Path, size: int) -> None:
    """Positives are shifted in eight features, and some edges stay within a class."""
    rng = np.random.default_rng(0)
    truth = rng.random(size) < POSITIVE_SHARE
    x = rng.standard_normal((FEATURES, size), np.float32)
    x[:8] += 0.5 * truth
    source, target = rng.integers(0, size, (2, EDGES_PER_NODE * size))
    within = rng.random(len(source)) < HOMOPHILY
    for side in (truth, ~truth):
        redrawn = within & side[source]
        target[redrawn] = rng.choice(np.flatnonzero(side), redrawn.sum())
    ids = pa.array([f"u{node}" for node in range(size)])
    known = truth & (rng.random(size) < LABEL_RATE)
    tables = {
        "nodes": {"id": ids} | {f"f{at}": column.round(4) for at, column in enumerate(x)},
        "edges": {"source": ids.take(source), "target": ids.take(target)},
        "positives": {"id": ids.filter(known)},
        "truth": {"id": ids, "label": truth.astype(int)},
    }
    plain = pyarrow.csv.WriteOptions(quoting_style="none")
    for name, columns in tables.items():
        pyarrow.csv.write_csv(pa.table(columns), folder / f"{name}.csv", plain)


def measure(files: list[Path], folder: Path, method: str) -> None:
    """`files` are the edges, the nodes, the positives, and the truth as `id,label`."""
    edges, nodes, positives, truth = files
    out, summary = folder / "ranked.csv", folder / "summary.json"
    options = {"edges": edges, "nodes": nodes, "positives": positives, "method": method}
    options |= {"out": out, "summary": summary}
    command = [sys.executable, "-m", "pubench", "rank", *(f"--{k}={v}" for k, v in options.items())]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit("pubench rank failed")
    ranked, labels = pyarrow.csv.read_csv(out), pyarrow.csv.read_csv(truth)
    hidden = np.asarray(labels["label"].take(pc.index_in(ranked["node"], labels["id"]))) == 1
    precision = ranking_metrics(hidden, np.asarray(ranked["score"]))["average_precision"]
    estimate = json.loads(summary.read_text())["hidden_positives"] or {"estimate": "none"}
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"\ntime               {seconds:.0f} s ({usage.ru_utime + usage.ru_stime:.0f} s of CPU)")
    print(f"peak memory        {peak / 1e9:.2f} GB")
    print(f"average precision  {precision:.3f} (chance: {hidden.mean():.3f})")
    print(f"hidden positives   {hidden.sum()} (estimated: {estimate['estimate']})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--method", default="crossfit")
    parser.add_argument("--files", type=Path, nargs=4, metavar=tuple(map(str.upper, TABLES)))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not arguments.files:
            # In a process of its own, since a child's peak memory starts from its parent's.
            generator = multiprocessing.Process(target=generate, args=(folder, arguments.nodes))
            generator.start()
            generator.join()
        files = arguments.files or [folder / f"{table}.csv" for table in TABLES]
        measure(files, folder, arguments.method)


if __name__ == "__main__":
    main()
