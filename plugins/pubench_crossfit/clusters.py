"""A second opinion for known positives that were found through their neighbours.

There, a labeled neighbour predicts a label so well that the usual fit finds hardly any hidden
positives. A node's own features do not share that fault, so the two fits then disagree.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from pubench_crossfit.experts import Experts
from pubench_crossfit.link import Link
from pubench_crossfit.rounds import cross_fit

SUSPECT_RATE = 0.6  # an estimated label rate above this gets the second opinion
DISAGREEMENT = 2  # which wins if it finds this many times more hidden positives


def allow_for_clusters(
    experts: Experts,
    labeled: np.ndarray,
    fold: np.ndarray,
    rounds: int,
    rng: np.random.Generator,
    usual: Link,
    forced: bool,
) -> tuple[np.ndarray, Link] | None:
    """What `cross_fit` gives when whole clusters are held out, or None if the usual fit stands."""
    walks = experts.walks
    if walks is None or not experts.own_ridges:
        return None
    known = np.flatnonzero(labeled)
    among_known = walks.links[known][:, known]
    rate = len(known) / (len(known) + usual.prior * (~labeled).sum())
    chained = too_few_alone(among_known, walks.degree[known, 0])
    if not (forced or chained or rate > SUSPECT_RATE):
        return None
    fold = fold.copy()
    order = reverse_cuthill_mckee(among_known, symmetric_mode=True)  # keeps neighbours together
    fold[known[order]] = fold.max() - np.arange(len(known)) * (fold.max() + 1) // len(known)
    chances, link = cross_fit(experts.without_graph(), labeled, fold, rounds, rng)
    # A high label rate may be true, so without other evidence the whole interval must disagree.
    prior = link.prior if chained else link.prior_interval[0]
    if not forced and prior < DISAGREEMENT * usual.prior:
        return None
    around = walks.pagerank(np.where(labeled, 1, chances).astype(np.float32)[:, None])[:, 0]
    return np.clip((chances + around) / 2, 0, 1), link


def too_few_alone(among_known: sparse.csr_array, degree: np.ndarray) -> bool:
    """Whether far fewer known positives lack a known neighbour than random labeling would leave."""
    known_neighbors = np.diff(among_known.indptr)
    share = known_neighbors.sum() / max(degree.sum(), 1)
    expected = ((1 - share) ** degree).sum()
    return bool((known_neighbors == 0).sum() < 0.8 * expected - 2 * np.sqrt(expected))
