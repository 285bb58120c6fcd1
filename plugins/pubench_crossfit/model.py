"""One fit, from the graph to the prediction."""

from dataclasses import dataclass

import numpy as np

from pubench import Graph, Prediction, PUProblem
from pubench_crossfit import flows, selection
from pubench_crossfit.algebra import auroc
from pubench_crossfit.bias import find_bias
from pubench_crossfit.description import Description
from pubench_crossfit.experts import Experts, Removals
from pubench_crossfit.fits import Fit, blunt_fit, sharp_fit
from pubench_crossfit.folds import Folds
from pubench_crossfit.link import Link
from pubench_crossfit.reasons import Explainer
from pubench_crossfit.verdicts import Labels, reviewed_fit

BLUNT_FOLDS = 5
SUSPECT = 0.25  # evidence of selection from which it is reported, and no upper end is given
LEAST_BLUNT = 0.1  # the blunt fit's weight when there is no sign, since selection can hide
WEAK, STRONG = 0.25, 0.35  # shares of the classes' variance explained: for one end, and for both
MARGIN = 1.1  # no curve is exactly right, so the interval is widened by this factor
GIVEAWAY = (
    "One range of {} is on the edges of nearly all known positives and of hardly any other node. "
    "It seems to be what made them known, so crossfit left those edges out."
)


@dataclass(frozen=True)
class Settings:
    folds: int
    rounds: int
    dimensions: int
    landmarks: int
    trees: int
    labeling: str


def predict(problem: PUProblem, settings: Settings) -> Prediction:
    graph, rng = problem.graph, np.random.default_rng(problem.seed)
    nodes = candidates(graph, problem.labeled_mask)
    labels = _labels(problem, nodes)
    graph, giveaways = flows.without_giveaways(graph, problem.labeled_mask)
    description = Description(graph, nodes, settings.dimensions)
    experts = Experts(description, labels.known, rng, settings.landmarks, settings.trees)
    fits, link, signs = _fit_known(experts, labels.known, settings, rng)

    chances = sum(weight * fit.chances for weight, fit in fits)
    held_out = sum(weight * fit.held_out for weight, fit in fits)
    parts = [(weight * fit.stack.slope, fit.stack.opinion.effects) for weight, fit in fits]
    folds = max(fits, key=lambda pair: pair[0])[1].folds
    positive, negative = labels.known | labels.confirmed, labels.negative | labels.rejected
    if (negative | labels.confirmed).any():
        folds = Folds.at_random(positive, settings.folds, rng)
        chances, opinion = reviewed_fit(experts, fits, labels, folds, rng)
        held_out, parts = opinion.scores[:, 0], [(1, opinion.effects)]

    def effects(removals: Removals) -> np.ndarray:
        return np.sum([weight * part(removals) for weight, part in parts if weight], axis=0)

    def whole(values: np.ndarray, others: float) -> np.ndarray:
        found = np.full(graph.num_nodes, others, values.dtype)
        found[nodes] = values
        return found

    probabilities = whole(np.where(positive, 1, np.where(negative, 0, chances)), 0)
    suspect = selection.any_of(signs.values()) > SUSPECT
    counts = _counts(fits, link, suspect)
    low, estimate, high = (
        None
        if count is None
        else max(count - labels.confirmed.sum(), 0) / (~problem.labeled_mask).sum()
        for count in counts
    )
    warnings = [GIVEAWAY.format(name) for name in giveaways]
    if suspect:
        warnings.append(_selected(signs))
    return Prediction(
        probabilities,
        decisions=probabilities >= best_cut(chances[~positive & ~negative]),
        prior=estimate,
        prior_interval=(low, high),
        calibrated=high is not None or bool((labels.confirmed | labels.rejected).any()),
        warnings=warnings,
        explain=Explainer(description, effects, probabilities),
        artifacts={"held_out_scores": whole(held_out, held_out.min()), "folds": whole(folds.of, 0)}
        if description.large
        else {},
    )


def candidates(graph: Graph, labeled: np.ndarray) -> np.ndarray:
    """The nodes that can be positive: those of the kinds that the known positives are."""
    if graph.kinds is None:
        return np.arange(graph.num_nodes)
    return np.flatnonzero(np.isin(graph.kinds.codes, graph.kinds.codes[labeled]))


def best_cut(chances: np.ndarray) -> float:
    """The threshold with the highest F1, taking hits and positives at their expected counts."""
    values, counts = np.unique(chances, return_counts=True)
    hits, called = np.cumsum((values * counts)[::-1]), np.cumsum(counts[::-1])
    return float(values[::-1][np.argmax(hits / (called + hits[-1]))]) if len(values) else 1.0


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


def _fit_known(
    experts: Experts, known: np.ndarray, settings: Settings, rng: np.random.Generator
) -> tuple[list[tuple[float, Fit]], Link, dict[str, float]]:
    """The fits to the known positives with their weights, and the signs of selection."""
    description = experts.description
    rounds = min(settings.rounds, 2) if description.large else settings.rounds
    biases = {} if settings.labeling == "random" else selection.covariates(description, known)
    covariates = np.array(list(biases.values()), float).reshape(len(biases), len(known)).T
    folds = Folds.at_random(known, settings.folds, rng)
    sharp, link = sharp_fit(experts, covariates, folds, rounds, rng)
    if settings.labeling == "random":
        return [(1.0, sharp)], link, {}

    signs = selection.signs(description, sharp, link)
    if settings.labeling == "cluster":
        signs[selection.CHAINED] = 1.0
    bias = find_bias(description, known, link, sharp.stack.bias)
    signs[bias.sign] = bias.strength

    fits = [(1.0, sharp)]
    homophily = selection.may_be_partial(description, sharp)
    if homophily or any(signs.values()) or not description.large:
        folds = Folds.in_blocks(description, known, min(settings.folds, BLUNT_FOLDS), rng)
        blunt = blunt_fit(experts, covariates, bias, folds, rounds, rng)
        signs[selection.PARTIAL] = homophily * selection.partial(description, sharp, blunt)
        weight = selection.any_of([LEAST_BLUNT, *signs.values()])
        fits = [(1 - weight, sharp), (weight, blunt)]
    # The sharp fit corrects these by itself, so they give the blunt one no weight.
    tilts = sharp.stack.bias * covariates.std(axis=0)
    signs |= {
        sign: sharp.stack.evidence * min(4 * t, 1) for sign, t in zip(biases, tilts, strict=True)
    }
    return fits, link, signs


def _counts(
    fits: list[tuple[float, Fit]], link: Link, suspect: bool
) -> tuple[float | None, float | None, float | None]:
    """The fewest, likeliest and most hidden positives, or None for what cannot be told."""
    _, sharp = fits[0]
    known = sharp.folds.labeled
    if link.explained < WEAK or auroc(sharp.score, known) < 0.68 + 0.5 / known.sum() ** 0.5:
        return None, None, None
    fewest = link.fewest / MARGIN
    if suspect or link.explained < STRONG:
        return fewest, None, None
    # A rule that picks among the positives often leaves no sign, so the blunt count is covered.
    most = max(link.most, *(fit.chances[~known].sum() for _, fit in fits))
    return fewest, link.hidden, min(MARGIN * most, (~known).sum())


def _selected(signs: dict[str, float]) -> str:
    strongest = max(signs.values())
    found = "; ".join(sign for sign, evidence in signs.items() if evidence >= 0.8 * strongest)
    return (
        f"The known positives do not look like a random sample: {found}. crossfit allowed for "
        "that, but only verdicts from a review can tell how many more there are."
    )
