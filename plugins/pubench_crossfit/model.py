"""One fit, from the problem to the prediction."""

from typing import NamedTuple

import numpy as np

from pubench import Graph, Prediction, PUProblem
from pubench_crossfit import flows
from pubench_crossfit.account import account_for
from pubench_crossfit.description import Description
from pubench_crossfit.experts import Experts, weighted_sum
from pubench_crossfit.folds import Folds
from pubench_crossfit.reasons import Explainer
from pubench_crossfit.verdicts import Labels, reviewed_fit

REFITS_COSTLY = 1_000_000  # nodes and edges, above which `rank` measures on crossfit's own folds
GIVEAWAY = (
    "One range of {} is on the edges of nearly all known positives and of hardly any other node. "
    "It seems to be what made them known, so crossfit ignored those values."
)
SELECTED = "The known positives do not look like a random sample: {}. crossfit allowed for that."


class Settings(NamedTuple):
    folds: int
    rounds: int
    dimensions: int
    landmarks: int
    trees: int
    labeling: str


def predict(problem: PUProblem, settings: Settings) -> Prediction:
    rng = np.random.default_rng(problem.seed)
    graph, giveaways = flows.without_giveaways(problem.graph, problem.labeled_mask)
    nodes = candidates(graph, problem.labeled_mask)
    labels = _labels(problem, nodes)
    description = Description(graph, nodes, settings.dimensions)
    experts = Experts(description, labels.known, rng, settings.landmarks, settings.trees)
    folds = Folds.at_random(labels.known, settings.folds, rng)
    account = account_for(experts, folds, settings.rounds, settings.labeling, rng)

    positive, negative = labels.known | labels.confirmed, labels.negative | labels.rejected
    if (negative | labels.confirmed).any():
        folds = Folds.at_random(positive, settings.folds, rng)
        chances, opinion = reviewed_fit(experts, account, labels, folds, rng)
        held_out, hedged = opinion.scores[:, 0], chances
    else:
        chances, held_out, hedged = account.chances, account.held_out, account.hedged_chances
        opinion = weighted_sum(account.opinions, account.slopes)
        _, heaviest = max(account.fits, key=lambda pair: pair[0])
        folds = heaviest.folds

    def whole(values: np.ndarray, others: float = 0) -> np.ndarray:
        """With `others` at the nodes that are no candidates."""
        found = np.full(graph.num_nodes, others, values.dtype)
        found[nodes] = values
        return found

    undecided = ~positive & ~negative
    calls = undecided & (chances >= best_cut(chances[undecided], hedged[undecided]))
    probabilities = whole(np.where(undecided, chances, positive))
    found, unlabeled = labels.confirmed.sum(), (~problem.labeled_mask).sum()
    low, prior, high = (
        None if count is None else float(max(count - found, 0) / unlabeled)
        for count in account.count()
    )
    warnings = [GIVEAWAY.format(name) for name in giveaways]
    if account.findings:
        warnings.append(SELECTED.format("; ".join(account.findings)))
    artifacts = {}
    if graph.num_nodes + graph.num_edges > REFITS_COSTLY:
        artifacts = {"held_out_scores": whole(held_out, held_out.min()), "folds": whole(folds.of)}
    return Prediction(
        probabilities,
        decisions=whole(positive | calls),
        prior=prior,
        prior_interval=(low, high),
        calibrated=high is not None or bool((labels.confirmed | labels.rejected).any()),
        warnings=warnings,
        explain=Explainer(description, opinion.effects, probabilities),
        artifacts=artifacts,
    )


def candidates(graph: Graph, labeled: np.ndarray) -> np.ndarray:
    """The nodes that can be positive: those of the kinds that the known positives are."""
    if graph.kinds is None:
        return np.arange(graph.num_nodes)
    return np.flatnonzero(np.isin(graph.kinds.codes, graph.kinds.codes[labeled]))


def best_cut(scores: np.ndarray, chances: np.ndarray) -> float:
    """The threshold on the scores with the highest F1, taking hits at their expected counts."""
    if not len(scores):
        return 1.0
    order = np.argsort(-scores)
    hits = np.cumsum(chances[order])
    return float(scores[order[np.argmax(hits / (np.arange(1, len(hits) + 1) + hits[-1]))]])


def _labels(problem: PUProblem, nodes: np.ndarray) -> Labels:
    masks = problem.labeled_mask, problem.negative_mask, problem.reviewed_mask
    positive, negative, reviewed = (
        np.zeros(len(nodes), bool) if mask is None else mask[nodes] for mask in masks
    )
    if not (positive & ~reviewed).any():  # there is nothing else to start from
        reviewed = reviewed & ~positive
    return Labels(
        positive & ~reviewed, negative & ~reviewed, positive & reviewed, negative & reviewed
    )
