"""How the known positives differ from their look-alikes, which hints at how they were found.

If they are a random sample, the top of the list resembles them, or is more extreme. A trait in
which they stand out even from it points to a selection. A sharp model learns the selection, and
then its list shares the trait. So each trait is also tested on the nodes that resemble the known
positives in all the other traits.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import special

from pubench.core.graph import Graph, dense
from pubench.ranking.held_out import share_above
from pubench.ranking.labels import Labels
from pubench.ranking.structure import Structure

FEWEST_LOOK_ALIKES = 30
SAMPLE, SAMPLE_OF_LIST = 1000, 20_000
MOST_FEATURES = 30  # of a wide table, only those that differ most are ranked and tested
MOST_COLUMNS_NAMED = 3
MIN_AUROC = 0.65
SIGNIFICANCE = 0.01
MOST_PURITY = 0.25  # the most that is asked of look-alikes, in case most positives are known

Kind = Literal["degree", "time", "closeness", "column"]


@dataclass(frozen=True)
class Difference:
    kind: Kind
    name: str
    higher: bool
    """Whether the known positives have more of it."""
    auroc: float
    """The chance that a known positive differs from a look-alike in that direction."""
    known: float
    """The median of the known positives or, if it tells too little, the mean. So are the others."""
    look_alikes: float
    all_nodes: float


@dataclass(frozen=True, eq=False)
class Trait:
    """Its values in samples of the known positives, of the top of the list and of all the list."""

    kind: Kind
    name: str
    known: np.ndarray
    top: np.ndarray
    listed: np.ndarray

    def quantiles(self, values: np.ndarray) -> np.ndarray:
        """Where values lie among the listed nodes, from -0.5 to 0.5."""
        return 0.5 - share_above(values, self.listed)

    @cached_property
    def lead(self) -> float:
        """The known positives' AUROC against the listed nodes, less 0.5."""
        return float(self.quantiles(self.known).mean())

    @cached_property
    def evidence(self) -> tuple[np.ndarray, np.ndarray]:
        """How much each known positive, and each listed node, looks positive by this trait."""
        return self.lead * self.quantiles(self.known), self.lead * self.quantiles(self.listed)


def find_differences(
    structure: Structure, labels: Labels, ranked: np.ndarray, predicted: int, seed: int
) -> list[Difference]:
    """The strongest first. `predicted` is how many of the `ranked` nodes are called positive."""
    known = np.flatnonzero(labels.first_positives)
    top = np.flatnonzero(labels.positive & labels.reviewed)
    if len(top) < FEWEST_LOOK_ALIKES:
        top = np.append(top, ranked[: max(predicted, FEWEST_LOOK_ALIKES)])
    rest = np.flatnonzero(labels.listed | labels.reviewed)  # as it was before any review
    rng = np.random.default_rng(seed)
    groups = [
        rng.choice(nodes, min(len(nodes), size), replace=False)
        for nodes, size in ((known, SAMPLE), (top, SAMPLE), (rest, SAMPLE_OF_LIST))
    ]
    traits = _structural_traits(structure, labels, groups) + _column_traits(structure.graph, groups)
    tests = {"column": structure.graph.num_features}
    traits = [each for each in traits if _differ(each.known, each.listed, tests.get(each.kind, 3))]
    differences = []
    for trait in traits:
        alike: np.ndarray | None = trait.top
        beyond = (0.5 - share_above(trait.known, trait.top).mean()) * trait.lead > 0
        if not (beyond and _differ(trait.known, trait.top, len(traits))):
            alike = _unlike_look_alikes(trait, traits, len(known) / len(rest))
        if alike is not None:
            differences.append(_difference(trait, alike))
    differences.sort(key=lambda each: -each.auroc)
    too_many = [each for each in differences if each.kind == "column"][MOST_COLUMNS_NAMED:]
    return [each for each in differences if each not in too_many]


def _structural_traits(
    structure: Structure, labels: Labels, groups: list[np.ndarray]
) -> list[Trait]:
    known, degree = labels.first_positives.astype(np.float32), structure.degree
    closeness = [structure.links[nodes] @ known / np.maximum(degree[nodes], 1) for nodes in groups]
    traits = [
        Trait("degree", "the number of neighbours", *(degree[nodes] for nodes in groups)),
        Trait("closeness", "the share of neighbours that are known positives", *closeness),
    ]
    if (first_seen := structure.first_seen) is not None:
        name = f"the first {structure.graph.edges.time_name}"
        traits.append(Trait("time", name, *(first_seen[nodes] for nodes in groups)))
    return traits


def _column_traits(graph: Graph, groups: list[np.ndarray]) -> list[Trait]:
    known, listed = (graph.features[nodes[:SAMPLE]].astype(float) for nodes in groups[::2])
    means = [x.mean(axis=0) for x in (known, listed)]
    variance = sum((x * x).mean(axis=0) for x in (known, listed)) - means[0] ** 2 - means[1] ** 2
    gaps = np.abs(means[0] - means[1]) / np.sqrt(np.maximum(variance, 1e-12))
    features = np.argsort(-gaps, kind="stable")[:MOST_FEATURES]
    values = [dense(graph.features[nodes][:, features]) for nodes in groups]
    return [
        Trait("column", graph.feature_name(feature), *(x[:, at] for x in values))
        for at, feature in enumerate(features)
    ]


def _differ(first: np.ndarray, second: np.ndarray, tests: int) -> bool:
    """Widely, and by Mann and Whitney's test with Bonferroni's correction for so many tests."""
    lead = abs(0.5 - share_above(first, second).mean())
    error = np.sqrt((1 / len(first) + 1 / len(second)) / 12)
    return bool(0.5 + lead >= MIN_AUROC and 2 * special.ndtr(-lead / error) < SIGNIFICANCE / tests)


def _unlike_look_alikes(trait: Trait, traits: list[Trait], known_odds: float) -> np.ndarray | None:
    """Its values at the nodes that look positive by the other traits, if too few of them have it.

    A random sample of at most half the positives leaves as many hidden among those nodes as are
    known there, and the hidden ones would pull the trait towards the known positives' values.
    """
    if not (others := [each.evidence for each in traits if each is not trait]):
        return None
    of_known, of_listed = (np.sum(scores, axis=0) for scores in zip(*others, strict=True))
    bar = np.median(of_known)
    known, alike = trait.known[of_known >= bar], trait.listed[of_listed >= bar]
    if len(alike) < FEWEST_LOOK_ALIKES or not _differ(known, alike, len(traits)):
        return None
    recall, reach = len(known) / len(of_known), len(alike) / len(of_listed)
    purity = min(known_odds * (recall / reach - 1), MOST_PURITY)  # beyond that of all the list
    expected, found = purity * trait.quantiles(known).mean(), trait.quantiles(alike).mean()
    shortfall = np.sign(trait.lead) * (expected - found) * np.sqrt(12 * len(alike))
    return alike if special.ndtr(-shortfall) < SIGNIFICANCE / len(traits) else None


def _difference(trait: Trait, alike: np.ndarray) -> Difference:
    auroc = float(1 - share_above(trait.known, alike).mean())
    is_flag = np.isin(trait.listed, (0, 1)).all()
    middle = np.mean if is_flag or np.median(trait.known) == np.median(alike) else np.median
    typical = (float(middle(values)) for values in (trait.known, alike, trait.listed))
    return Difference(trait.kind, trait.name, auroc > 0.5, max(auroc, 1 - auroc), *typical)
