"""The processor time and peak memory of reading CSV files, by the number of edges.

python benchmarks/inputs.py [--attributes] [--text-ids] [--no-nodes] MILLIONS_OF_EDGES...

There is a node for every ten edges, with 8 numeric features. `--attributes` gives each edge an
amount, a time and a type.
"""

import argparse
import multiprocessing
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pubench.inputs.options import ReadOptions
from pubench.inputs.reading import read_inputs

PART = 1_000_000


def write(folder: Path, edges: int, options: argparse.Namespace) -> None:
    rng, nodes = np.random.default_rng(0), edges // 10
    plain = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")

    def named(numbers: np.ndarray) -> pa.Array:
        text = pa.array(numbers).cast(pa.string())
        return pc.binary_join_element_wise("u", text, "") if options.text_ids else text

    def append(name: str, columns: dict) -> None:
        with (folder / name).open("ab") as file:
            if not file.tell():
                file.write(f"{','.join(columns)}\n".encode())
            pyarrow.csv.write_csv(pa.table(columns), file, plain)

    for start in range(0, edges, PART):
        size = min(PART, edges - start)
        columns = {end: named(rng.integers(nodes, size=size)) for end in ("source", "target")}
        if options.attributes:
            columns["amount"] = rng.lognormal(4, 1, size).round(2)
            columns["time"] = rng.integers(1_600_000_000, 1_700_000_000, size)
            columns["type"] = pa.array(["card", "wire", "cash"]).take(rng.integers(3, size=size))
        append("edges.csv", columns)
    features = {f"f{at}": rng.normal(size=nodes).round(3) for at in range(8)}
    append("nodes.csv", {"id": named(rng.permutation(nodes)), **features})
    append("known.csv", {"id": named(rng.choice(nodes, nodes // 100, replace=False))})


def read(folder: Path, options: argparse.Namespace) -> None:
    start = time.process_time()
    nodes = None if options.no_nodes else folder / "nodes.csv"
    graph = read_inputs(
        folder / "edges.csv", nodes, folder / "known.csv", None, ReadOptions()
    ).graph
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{graph}: {time.process_time() - start:.1f} processor seconds, {peak:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("millions", type=float, nargs="+")
    for flag in ("--attributes", "--text-ids", "--no-nodes"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    for millions in options.millions:
        with TemporaryDirectory() as name:
            steps = {write: (int(millions * 1e6), options), read: (options,)}
            for step, arguments in steps.items():  # each in a process with its own peak
                context = multiprocessing.get_context("spawn")
                process = context.Process(target=step, args=(Path(name), *arguments))
                process.start()
                process.join()
