"""Does learning the graph help? PSSL against a GCN on the fixed kNN graph, on the same splits.

python benchmarks/pssl_graph.py   # reuses the runs of `pubench reproduce pssl-table2`
"""

import argparse

import numpy as np

import pubench
from pubench.core.registry import Registry
from pubench.plan.datasets import find_sources


def same_class_shares(artifacts: str, y: np.ndarray) -> dict[str, float]:
    """The share of edges within a class; in a random graph, of the expected number of edges."""
    with np.load(artifacts) as graph:
        within = np.equal(*y[graph["edges"]])
        prior, learned = graph["edge_prior"], graph["edge_probability"]
    return {
        "kNN": within[prior > 0.5].mean(),
        "prior": np.average(within, weights=prior),
        "learned": np.average(within, weights=learned),
        "edges kept": learned.sum() / prior.sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", default="results", help="a folder with only this experiment")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    pubench.reproduce("pssl-table2", methods="gcn-knn,pssl", **vars(options))
    runs = pubench.load_results(options.results).query("task == 'ssl' and chosen.notna()")
    for source in find_sources(Registry(), "wine,20news3,cora"):
        name = source.name
        rows = runs[runs.dataset == name].set_index(["method", "seed"])
        pssl, fixed, y = rows.loc["pssl"], rows.loc["gcn-knn"], source.graph.labels()
        gains = pssl.accuracy - fixed.accuracy
        print(
            f"{name}: PSSL {pssl.accuracy.mean():.3f}, GCN+knn {fixed.accuracy.mean():.3f}, "
            f"difference {gains.mean():+.3f} ± {gains.sem():.3f} (standard error), "
            f"ahead on {(gains > 0).sum()} of {len(gains)} splits"
        )
        shares = [same_class_shares(path, y) for path in pssl.artifacts]
        print("  " + ", ".join(f"{k} {np.mean([s[k] for s in shares]):.3f}" for k in shares[0]))


if __name__ == "__main__":
    main()
