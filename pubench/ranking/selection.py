"""How the known positives differ from their look-alikes, which hints at how they were found.

If they are a random sample, the top of the list resembles them, or is more extreme. A trait in
which they stand out even from it points to a selection. A sharp model learns the selection, and
then its list shares the trait. So each trait is also tested on the nodes that resemble the known
positives in all the other traits.
"""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import special

from pubench.core.arrays import dense
from pubench.core.graph import Graph
from pubench.ranking.held_out import share_above
from pubench.ranking.labels import Labels
from pubench.ranking.structure import Structure

FEWEST_LOOK_ALIKES = 30
SAMPLE, SAMPLE_OF_LIST = 1000, 20_000
MOST_FEATURES = 30  # of a wide table, only those that differ most are ranked and tested
MOST_COLUMNS_NAMED = 3
MIN_AUROC = 0.65
SIGNIFICANCE = 0.01
MOST_CUT_OFF = 0.4
MOST_PURITY = 0.25  # the most that is asked of look-alikes, in case most positives are known
DEGREE, CLOSENESS = "the number of neighbours", "the share of neighbours that are known positives"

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
    feature: int | None
    """The index of a column's feature."""


@dataclass(frozen=True, eq=False)
class Trait:
    """Its values in samples of the known positives, of the top of the list and of all the list."""

    kind: Kind
    name: str
    known: np.ndarray
    top: np.ndarray
    listed: np.ndarray
    _: KW_ONLY
    feature: int | None = None
    abrupt: bool = False
    """Whether the known positives stop short in it, as only a selection would make them."""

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
    structure: Structure, labels: Labels, top: np.ndarray, seed: int
) -> list[Difference]:
    """The strongest first. `top` is as much of the list as looks positive, which may be none."""
    known = np.flatnonzero(labels.first_positives)
    confirmed = np.flatnonzero(labels.positive & labels.reviewed)
    top = confirmed if len(confirmed) >= FEWEST_LOOK_ALIKES else np.append(confirmed, top)
    rest = np.flatnonzero(labels.listed | labels.reviewed)  # as it was before any review
    rng = np.random.default_rng(seed)
    groups = [
        rng.choice(nodes, min(len(nodes), size), replace=False)
        for nodes, size in ((known, SAMPLE), (top, SAMPLE), (rest, SAMPLE_OF_LIST))
    ]
    traits = _structural_traits(structure, labels, groups) + _column_traits(structure.graph, groups)
    tests = {"column": structure.graph.num_features}
    traits = [each for each in traits if _differ(each.known, each.listed, tests.get(each.kind, 3))]
    traits = list({each.lead: each for each in traits[::-1]}.values())  # degree, not its logarithm
    beyond = [each for each in traits if _beyond(each, each.top, len(traits))]
    differences = [_difference(each, each.top) for each in beyond]
    traits = [each for each in traits if each not in beyond]
    for trait in traits:
        among_known, among_listed = _resembling(trait, traits)
        alike = trait.listed[among_listed]
        lacking = _shortfall(trait, among_known, among_listed, len(known) / len(rest))
        if (trait.abrupt or lacking) and _beyond(trait, alike, len(traits)):
            differences.append(_difference(trait, alike))
    differences.sort(key=lambda each: -each.auroc)
    too_many = [each for each in differences if each.kind == "column"][MOST_COLUMNS_NAMED:]
    return [each for each in differences if each not in too_many]


def find_peers(structure: Structure, labels: Labels, difference: Difference) -> np.ndarray | None:
    """A mask of the listed nodes that have as much of the trait as the known positives do."""
    values = {"degree": structure.degree, "time": structure.first_seen}.get(difference.kind)
    if difference.feature is not None:
        values = dense(structure.graph.features[:, [difference.feature]])[:, 0]
    if values is None:
        return None
    values = values if difference.higher else -values
    peers = labels.listed & (values >= np.quantile(values[labels.first_positives], 0.05))
    return peers if peers.sum() >= FEWEST_LOOK_ALIKES else None


def _structural_traits(
    structure: Structure, labels: Labels, groups: list[np.ndarray]
) -> list[Trait]:
    is_known = labels.first_positives.astype(np.float32)
    degrees = [structure.degree[nodes] for nodes in groups]
    counts = [structure.links[nodes] @ is_known for nodes in groups]
    shares = [count / np.maximum(degree, 1) for count, degree in zip(counts, degrees, strict=True)]
    traits = [
        Trait("degree", DEGREE, *degrees, abrupt=_cut_off(degrees[0], degrees[-1])),
        Trait("closeness", CLOSENESS, *shares, abrupt=_too_few_alone(counts[0], degrees[0])),
    ]
    if structure.first_seen is not None:
        times = [structure.first_seen[nodes] for nodes in groups]
        name = f"the {structure.graph.edges.time_name} of the first edge"
        traits.append(Trait("time", name, *times, abrupt=_cut_off(-times[0], -times[-1])))
    return traits


def _cut_off(known: np.ndarray, listed: np.ndarray) -> bool:
    """Whether much of the list lies below nearly all the known positives."""
    below = np.mean(listed < np.quantile(known, 0.02, method="lower"))
    return bool(len(known) >= FEWEST_LOOK_ALIKES and below > MOST_CUT_OFF)


def _too_few_alone(known_neighbors: np.ndarray, degree: np.ndarray) -> bool:
    """Whether far fewer known positives lack a known neighbour than random labeling would leave."""
    expected = ((1 - known_neighbors.sum() / max(degree.sum(), 1)) ** degree).sum()
    alone = (known_neighbors == 0).sum()
    return bool(alone < expected / 2 and special.pdtr(alone, expected) < SIGNIFICANCE)


def _column_traits(graph: Graph, groups: list[np.ndarray]) -> list[Trait]:
    known, listed = (graph.features[nodes[:SAMPLE]].astype(float) for nodes in groups[::2])
    means = [x.mean(axis=0) for x in (known, listed)]
    variance = sum((x * x).mean(axis=0) for x in (known, listed)) - means[0] ** 2 - means[1] ** 2
    gaps = np.abs(means[0] - means[1]) / np.sqrt(np.maximum(variance, 1e-12))
    features = np.argsort(-gaps, kind="stable")[:MOST_FEATURES]
    values = [dense(graph.features[nodes][:, features]) for nodes in groups]
    return [
        Trait("column", graph.feature_name(feature), *(x[:, at] for x in values), feature=feature)
        for at, feature in enumerate(features.tolist())
    ]


def _differ(first: np.ndarray, second: np.ndarray, tests: int) -> bool:
    """Widely, and by Mann and Whitney's test with Bonferroni's correction for so many tests."""
    lead = abs(0.5 - share_above(first, second).mean())
    error = np.sqrt((1 / len(first) + 1 / len(second)) / 12)
    return bool(0.5 + lead >= MIN_AUROC and 2 * special.ndtr(-lead / error) < SIGNIFICANCE / tests)


def _beyond(trait: Trait, alike: np.ndarray, tests: int) -> bool:
    """Whether the known positives differ from look-alikes in the same direction as from all."""
    if not len(alike):
        return False
    further_out = (0.5 - share_above(trait.known, alike).mean()) * trait.lead > 0
    return bool(further_out) and _differ(trait.known, alike, tests)


def _resembling(trait: Trait, traits: list[Trait]) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the known and the listed nodes that look most positive by the other traits."""
    others = [each for each in traits if each is not trait]
    of_known = sum((each.evidence[0] for each in others), np.zeros(len(trait.known)))
    of_listed = sum((each.evidence[1] for each in others), np.zeros(len(trait.listed)))
    bar = min(np.median(of_known), np.sort(of_listed)[-FEWEST_LOOK_ALIKES:][0])
    return of_known >= bar, of_listed >= bar


def _shortfall(
    trait: Trait, among_known: np.ndarray, among_listed: np.ndarray, known_odds: float
) -> bool:
    """Whether the listed nodes that resemble the known positives have too little of the trait.

    A random sample of at most half the positives leaves as many hidden among those nodes as are
    known there, and the hidden ones would pull the trait towards the known positives' values.
    """
    known, alike = trait.known[among_known], trait.listed[among_listed]
    enrichment = among_known.mean() / among_listed.mean() - 1
    purity = min(known_odds * enrichment, MOST_PURITY)
    expected, found = purity * trait.quantiles(known).mean(), trait.quantiles(alike).mean()
    z_score = np.sign(trait.lead) * (expected - found) * np.sqrt(12 * len(alike))
    return bool(special.ndtr(-z_score) < SIGNIFICANCE)


def _difference(trait: Trait, alike: np.ndarray) -> Difference:
    auroc = float(1 - share_above(trait.known, alike).mean())
    is_flag = np.isin(trait.listed, (0, 1)).all()
    middle = np.mean if is_flag or np.median(trait.known) == np.median(alike) else np.median
    known, look_alikes, listed = (float(middle(x)) for x in (trait.known, alike, trait.listed))
    higher, auroc = auroc > 0.5, max(auroc, 1 - auroc)
    return Difference(
        trait.kind, trait.name, higher, auroc, known, look_alikes, listed, trait.feature
    )
