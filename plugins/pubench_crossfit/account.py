"""What the known positives alone can tell: the two fits, their weights, and the count."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pubench_crossfit import selection
from pubench_crossfit.algebra import auroc, ramp
from pubench_crossfit.bias import find_bias
from pubench_crossfit.experts import Experts, Opinion
from pubench_crossfit.fits import Fit, blunt_fit, sharp_fit
from pubench_crossfit.folds import Folds
from pubench_crossfit.link import Link

BLUNT_FOLDS = 5
LEAST_HEDGE = 0.15
SUSPECT = 0.25  # evidence of selection from which it is reported, and no upper end is given
WEAK, STRONG = 0.25, 0.35  # shares of the classes' variance explained: for one end, and for both
MARGIN = 1.1  # no curve is exactly right, so the interval is widened by this factor
UNNOTICED = 3  # how many times more positives a selection that leaves no sign is taken to hide


class Count(NamedTuple):
    """Of the hidden positives. What cannot be told is None."""

    fewest: float | None = None
    likeliest: float | None = None
    most: float | None = None


@dataclass(frozen=True)
class Account:
    sharp: Fit
    link: Link
    signs: dict[str, float]
    """The evidence for each sign of selection, from 0 to 1."""
    blunt: Fit | None = None
    blunt_weight: float = 0.0
    hedge: float = 0.0
    """Its further weight in `hedged_chances`."""

    @property
    def fits(self) -> list[tuple[float, Fit]]:
        """Each fit with its weight."""
        if self.blunt is None:
            return [(1.0, self.sharp)]
        return [(1 - self.blunt_weight, self.sharp), (self.blunt_weight, self.blunt)]

    @property
    def chances(self) -> np.ndarray:
        return np.sum([weight * fit.chances for weight, fit in self.fits], axis=0)

    @property
    def held_out(self) -> np.ndarray:
        """Each node's chance by the folds that did not see its label."""
        return np.sum([weight * fit.held_out for weight, fit in self.fits], axis=0)

    @property
    def opinions(self) -> list[Opinion]:
        """Each fit's opinion, in two columns: held out, and the mean over its folds."""
        return [fit.stack.opinion.held_out_and_mean(fit.folds) for _, fit in self.fits]

    @property
    def slopes(self) -> np.ndarray:
        """The log-odds that one unit of each of `opinions` is worth, times its fit's weight."""
        return np.array([weight * fit.stack.slope for weight, fit in self.fits])

    @property
    def hedged_chances(self) -> np.ndarray:
        """With more weight on the blunt fit, for choosing how many nodes to call.

        A selection can leave no sign, and then too few calls cost far more than too many would.
        """
        if self.blunt is None:
            return self.chances
        return (1 - self.hedge) * self.chances + self.hedge * self.blunt.chances

    @property
    def findings(self) -> list[str]:
        """The strongest signs of selection, if together they make it suspect."""
        if selection.any_of(self.signs.values()) <= SUSPECT:
            return []
        strongest = max(self.signs.values())
        return [sign for sign, evidence in self.signs.items() if evidence >= 0.8 * strongest]

    def count(self) -> Count:
        link, known = self.link, self.sharp.folds.labeled
        least_auroc = 0.68 + 0.5 / np.sqrt(known.sum())
        if link.explained < WEAK or auroc(self.sharp.score, known) < least_auroc:
            return Count()
        if self.findings or link.explained < STRONG:
            return Count(link.fewest / MARGIN)
        most = link.most
        if self.blunt:  # a rule that picks among the positives often leaves no sign
            most = np.clip(self.blunt.chances[~known].sum(), most, UNNOTICED * most)
        return Count(link.fewest / MARGIN, link.hidden, min(MARGIN * most, (~known).sum()))


def account_for(
    experts: Experts, folds: Folds, rounds: int, labeling: str, rng: np.random.Generator
) -> Account:
    """Fit the known positives, look for signs of selection, and weigh the blunt fit by them."""
    description, known = experts.description, folds.labeled
    named = {} if labeling == "random" else selection.covariates(description, known)
    covariates = np.array(list(named.values()), float).reshape(len(named), len(known)).T
    sharp, link = sharp_fit(experts, covariates, folds, rounds, rng)
    if labeling == "random":
        return Account(sharp, link, {})

    bias = find_bias(description, known, link, sharp.stack.bias)
    signs = selection.signs(description, sharp, link) | {bias.sign: bias.strength}
    if labeling == "cluster":
        signs[selection.CHAINED] = 1.0
    # The sharp fit corrects these by itself, so they give the blunt one no weight.
    sizes = ramp(sharp.stack.bias * covariates.std(axis=0), 0.1, 0.3)
    corrected = dict(zip(named, (sharp.stack.evidence * sizes).tolist(), strict=True))

    may_be_partial = selection.may_be_partial(description, sharp)
    if description.large and not (may_be_partial or any(signs.values())):
        return Account(sharp, link, corrected)
    blocks = Folds.in_blocks(description, known, min(folds.count, BLUNT_FOLDS), rng)
    blunt = blunt_fit(experts, covariates, bias, blocks, rounds, rng)
    signs[selection.PARTIAL] = may_be_partial * selection.partial(description, sharp, link, blunt)
    bounded = selection.finds_boundary(blunt, link)
    signs[selection.EXHAUSTED] *= bounded
    # This one shows as readily in a weak signal, which the sharp fit ranks better.
    weight = selection.any_of(value for sign, value in signs.items() if sign != selection.NARROW)
    # The blunt count deserves more trust where the graph can show it the class's boundary.
    unnoticed = LEAST_HEDGE * (1 + float(ramp(selection.homophily(description, sharp), 0.6, 0.8)))
    hedge = selection.any_of([bounded * unnoticed, signs[selection.NARROW]])
    return Account(sharp, link, signs | corrected, blunt, weight, hedge)
