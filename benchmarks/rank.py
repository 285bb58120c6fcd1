"""Time `pubench rank` against the script that an analyst would write, from files to a file.

python benchmarks/rank.py                 # 1 million nodes, 10 million edges, 32 features
python benchmarks/rank.py --nodes 100000  # a tenth of that
python benchmarks/rank.py --files edges.csv nodes.csv known.txt truth.csv  # pubench alone

The script, plain_rank.py, needs LightGBM: pip install lightgbm.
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
from sklearn.metrics import average_precision_score
from tabulate import tabulate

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


def timed(command: list[str]) -> dict[str, float]:
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *command]).pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return {
        "seconds": time.perf_counter() - start,
        "CPU seconds": usage.ru_utime + usage.ru_stime,
        "peak GB": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9,
    }


def quality(out: Path, truth: Path) -> dict[str, float]:
    """`truth` has the columns `id` and `label`."""
    ranked, labels = pyarrow.csv.read_csv(out), pyarrow.csv.read_csv(truth)
    hidden = np.asarray(labels["label"].take(pc.index_in(ranked["node"], labels["id"]))) == 1
    precision = average_precision_score(hidden, np.asarray(ranked["score"]))
    return {"average precision": precision, "chance": hidden.mean(), "hidden": hidden.sum()}


def measure(files: list[Path], folder: Path, method: str, with_plain: bool) -> None:
    *inputs, truth = files
    summary, lists = folder / "summary.json", [folder / "pubench.csv", folder / "plain.csv"]
    options = dict(zip(TABLES, inputs, strict=False))
    options |= {"method": method, "out": lists[0], "summary": summary}
    costs = [timed(["-m", "pubench", "rank", *(f"--{k}={v}" for k, v in options.items())])]
    if with_plain:
        script = Path(__file__).with_name("plain_rank.py")
        costs.append(timed([str(path) for path in (script, *inputs, lists[1])]))
    # Only now, since a child's peak memory starts from its parent's.
    rows = [
        {"": out.stem} | cost | quality(out, truth) for out, cost in zip(lists, costs, strict=False)
    ]
    print(f"\n{tabulate(rows, 'keys', floatfmt='.3f')}\n")
    print(f"pubench's count: {json.loads(summary.read_text())['hidden_positives']}")
    if with_plain:
        ours, plain = (cost["seconds"] for cost in costs)
        print(f"pubench is {plain / ours:.2f} times as fast as the plain script.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--method", default="crossfit")
    parser.add_argument("--files", type=Path, nargs=4, metavar=tuple(map(str.upper, TABLES)))
    parser.add_argument("--alone", action="store_true", help="do not run the plain script")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not arguments.files:
            # In a process of its own, since a child's peak memory starts from its parent's.
            generator = multiprocessing.Process(target=generate, args=(folder, arguments.nodes))
            generator.start()
            generator.join()
        files = arguments.files or [folder / f"{table}.csv" for table in TABLES]
        measure(files, folder, arguments.method, not (arguments.files or arguments.alone))


if __name__ == "__main__":
    main()
