"""The cross-fitting loop.

Each fold has its own column in every `[nodes, folds]` array: a copy of the whole problem in which
that fold's known positives are hidden among the unlabeled nodes. No step mixes the columns'
targets, so however many rounds run, a node's label never reaches its score in its own column.
"""

import numpy as np

from pubench_crossfit.experts import Experts
from pubench_crossfit.link import Link
from pubench_crossfit.stacking import stack

FOLD_CELLS = 2_000_000  # nodes × folds: a large graph gets fewer folds


def cross_fit(
    experts: Experts, labeled: np.ndarray, fold: np.ndarray, rounds: int, rng: np.random.Generator
) -> tuple[np.ndarray, Link]:
    """Each node's chance of being positive if it is unlabeled, and the link that gave it."""
    nodes, folds = np.arange(len(labeled)), fold.max() + 1
    visible = labeled[:, None] & (fold[:, None] != np.arange(folds))
    targets = visible.astype(np.float32)
    # Later rounds learn from posteriors, and keep what the labels alone said as an anchor.
    anchors = experts.score_once(targets)
    for done in range(1, rounds + 1):
        opinions = [*anchors, *experts.score(targets)]
        scores = stack(opinions, labeled, fold, rng, cross_fitted=done == rounds)
        link = Link(scores[nodes, fold], labeled)
        if done == 1:
            anchors.append(scores)
        if done < rounds:
            chances = link.posterior(scores, visible_share=1 - 1 / folds)
            targets = np.where(visible, 1, chances).astype(np.float32)
    return link.posterior(scores).mean(axis=1), link


def deal(labeled: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """A random fold for each node, with the known positives spread evenly."""
    folds = min(folds, max(4, FOLD_CELLS // len(labeled)))
    fold = np.empty(len(labeled), int)
    fold[np.lexsort((rng.random(len(labeled)), labeled))] = np.arange(len(labeled)) % folds
    return fold
