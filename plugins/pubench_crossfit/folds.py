"""Folds for cross-fitting.

Each fold has its own column in every `[nodes, folds]` array: a copy of the whole problem in which
that fold's known positives are hidden among the unlabeled nodes. No expert mixes the columns'
targets, so however many rounds run, a node's label never reaches its score in its own column.
"""

from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from pubench_crossfit.description import Description

FOLD_CELLS = 2_000_000  # nodes × folds: a large graph gets fewer folds
FEWEST_FOLDS = 4
MOST_PAIRED = 5000  # known positives whose shared neighbours are sought, pair by pair


class Folds:
    """`of` is each node's fold, and `labeled` the nodes whose labels the folds hide."""

    def __init__(self, of: np.ndarray, count: int, labeled: np.ndarray) -> None:
        self.of, self.count, self.labeled = of, count, labeled
        self._cells = np.arange(len(of)) * count + of

    @classmethod
    def at_random(cls, labeled: np.ndarray, count: int, rng: np.random.Generator) -> Self:
        """With the known positives spread evenly."""
        count = min(count, max(FEWEST_FOLDS, FOLD_CELLS // len(labeled)))
        of = rng.integers(count, size=len(labeled))
        of[labeled] = rng.permutation(labeled.sum()) % count
        return cls(of, count, labeled)

    @classmethod
    def in_blocks(
        cls, description: Description, labeled: np.ndarray, count: int, rng: np.random.Generator
    ) -> Self:
        """Linked known positives share a fold, and so do the nodes around them.

        A held-out score then shows how an expert does on a cluster that it has not seen.
        """
        folds, walks = cls.at_random(labeled, count, rng), description.walks
        if walks is None:
            return folds
        of, count, known = folds.of, folds.count, rng.permutation(np.flatnonzero(labeled))
        links = walks.links[description.nodes[known]]
        among_known = links[:, description.nodes[known]]
        if len(labeled) < description.graph.num_nodes and len(known) < MOST_PAIRED:
            among_known = among_known + links @ links.T  # users are linked by what they share
        known = known[_neighbors_together(among_known.tocsr())]
        of[known] = np.arange(len(known)) * count // len(known)
        seeds = np.zeros((description.graph.num_nodes, count), np.float32)
        # Each fold weighs a little more than the last, so that no tie is left to rounding.
        seeds[description.nodes[known], of[known]] = 1 + of[known] / 1000
        reach = description.restricted(walks.pagerank(seeds, steps=3))
        reached = reach.any(axis=1) & ~labeled
        of[reached] = reach[reached].argmax(axis=1)
        return cls(of, count, labeled)

    def visible(self, mask: np.ndarray) -> np.ndarray:
        """`[nodes, folds]`: the nodes of `mask`, except each in its own fold."""
        return mask[:, None] & (self.of[:, None] != np.arange(self.count))

    def held_out(self, values: np.ndarray) -> np.ndarray:
        """Each node's value in its own fold's column."""
        return values.ravel()[self._cells]


def _neighbors_together(links: sparse.csr_array) -> np.ndarray:
    """The nodes by component, and in each breadth first from a node with the fewest links.

    SciPy's Cuthill-McKee order would do, but it breaks ties differently on each processor.
    """
    count, (_, component) = links.shape[0], csgraph.connected_components(links, directed=False)
    by_degree = np.argsort(np.diff(links.indptr), kind="stable")
    starts = by_degree[np.unique(component[by_degree], return_index=True)[1]]
    # One more node, linked to every start, lets a single search cover all components.
    indices, bounds = np.r_[links.indices, starts], np.r_[links.indptr, links.nnz + len(starts)]
    rooted = sparse.csr_array((np.ones(len(indices)), indices, bounds), (count + 1, count + 1))
    order = csgraph.breadth_first_order(rooted, count, return_predecessors=False)[1:]
    return order[np.argsort(component[order], kind="stable")]
