"""What an analyst would write instead of `pubench rank`: boosted trees on neighbourhood means.

python benchmarks/plain_rank.py edges.csv nodes.csv positives.csv ranked.csv
"""

import sys

import lightgbm
import numpy as np
import pandas as pd
from scipy import sparse

edges_file, nodes_file, positives_file, out = sys.argv[1:]
nodes = pd.read_csv(nodes_file, engine="pyarrow", index_col="id")
edges = pd.read_csv(edges_file, engine="pyarrow")
known = nodes.index.isin(pd.read_csv(positives_file).id)

source, target = nodes.index.get_indexer(edges.source), nodes.index.get_indexer(edges.target)
both_ways = (np.r_[source, target], np.r_[target, source])
links = sparse.csr_array((np.ones(2 * len(edges), "float32"), both_ways), (len(nodes),) * 2)
degree = np.maximum(links.sum(1), 1)[:, None]
x = nodes.to_numpy("float32")
near = links @ x / degree
x = np.hstack([x, near, links @ near / degree])

score = lightgbm.LGBMClassifier(verbose=-1).fit(x, known).predict_proba(x)[:, 1]
ranked = pd.DataFrame({"node": nodes.index, "score": score})[~known]
ranked.sort_values("score", ascending=False).to_csv(out, index=False)
