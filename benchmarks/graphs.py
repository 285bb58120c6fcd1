"""Generated graphs of a chosen size, with classes that both the edges and the features show."""

import numpy as np

import pubench

SIZES = {  # nodes, undirected edges, features
    "wikics-sized": (11_701, 215_603, 300),
    "arxiv-sized": (169_343, 1_157_799, 128),
    "tenth-of-arxiv": (16_934, 115_780, 128),
}


def generate(nodes, edges, features, classes=6, seed=0):
    """Node numbers carry no locality, which is the hard case for a sparse product."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=nodes)
    x = rng.standard_normal((nodes, features), np.float32)
    x += 0.2 * rng.standard_normal((classes, features), np.float32)[y]
    source = (nodes * rng.random(edges) ** 2).astype(int)  # a few hubs
    by_class, sizes = np.argsort(y), np.bincount(y)
    partner = np.where(rng.random(edges) < 0.65, y[source], rng.integers(classes, size=edges))
    target = by_class[(sizes.cumsum() - sizes)[partner] + rng.integers(sizes[partner])]
    return pubench.Graph(x, [source, target], y)


def load(name):
    return generate(*SIZES[name]) if name in SIZES else pubench.load_dataset(name)
