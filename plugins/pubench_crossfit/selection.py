"""The evidence that the known positives are not a random sample of the positives.

Each sign runs smoothly from 0 to 1, so that no rounding error can flip the answer.
"""

from collections.abc import Iterable

import numpy as np

from pubench_crossfit import flows
from pubench_crossfit.algebra import ramp
from pubench_crossfit.description import Description
from pubench_crossfit.fits import Fit
from pubench_crossfit.link import Link

# Each completes "The known positives do not look like a random sample: ...".
CHAINED = "they seem to have been found through their neighbours"
EXHAUSTED = "nearly all the best candidates are known already"
NARROW = "one kind of positive is known far more often than the rest"
PARTIAL = "they cover only a part of their community in the graph"
HUBS = "they have more neighbours than other nodes like them"
EARLY = "they appeared earlier than other nodes like them"

# What random labeling can show, however many labels there are.
USUAL_RISE = 0.12  # in the share of labels towards the top, where the classes overlap
FEWEST_ALONE = 0.6  # of the expected number, where nodes of low degree hang on positive hubs


def covariates(description: Description, labeled: np.ndarray) -> dict[str, np.ndarray]:
    """What may make a positive likelier to be known, centred on the known ones."""
    found = {}
    if description.walks:
        found[HUBS] = np.log1p(description.restricted(description.walks.degree)[:, 0])
    if flows.FIRST_SEEN in description.subjects:
        found[EARLY] = -description.x[:, description.subjects.index(flows.FIRST_SEEN)]
    return {sign: values - values[labeled].mean() for sign, values in found.items()}


def signs(description: Description, sharp: Fit, link: Link) -> dict[str, float]:
    """Those that show in the sharp fit."""
    labeled, rate = sharp.folds.labeled, link.label_rate
    share, rise = _top_of_ranking(sharp.score, labeled, link.propensity)
    noise = max(np.sqrt(2 * (1 - share) / labeled.sum()), USUAL_RISE)
    # A large random sample also fills the top with labels, but evenly.
    crowded = max(ramp(rate, 0.58, 0.75) * ramp(rise, 0.08, 0.2), ramp(rate, 0.76, 0.84))
    return {
        CHAINED: _too_few_alone(description, labeled),
        EXHAUSTED: float(crowded * ramp(link.explained, 0.12, 0.25)),
        NARROW: float(ramp(rise - noise, 0.25, 0.55) * ramp(share, 0.2, 0.35)),
    }


def finds_boundary(blunt: Fit, link: Link) -> float:
    """Low if the classes overlap so much that the blunt fit takes most nodes for positive."""
    called = np.where(blunt.folds.labeled, 1, blunt.chances).mean()
    return float(1 - ramp(called, 0.5, 0.65) * (1 - ramp(link.explained, 0.4, 0.55)))


def may_be_partial(description: Description, sharp: Fit) -> float:
    """Whether the class follows the graph enough for `partial` to say anything.

    A large graph must do so more clearly, since asking costs a second fit.
    """
    low = 0.8 if description.large else 0.3
    return float(ramp(homophily(description, sharp), low, low + 0.1))


def partial(description: Description, sharp: Fit, link: Link, blunt: Fit) -> float:
    """Whether the sharp fit's boundary cuts through a community, and the blunt one's goes round."""
    cut, whole = homophily(description, sharp), homophily(description, blunt)
    gain = ramp(whole - cut, 0.02, 0.055)
    # Many labels scatter the sharp fit's chances even at random, so then the gain must be larger.
    scatter = ramp(link.label_rate, 0.25, 0.45) * ramp((1 - whole) / max(1 - cut, 1e-6), 0.5, 0.62)
    bounded = 1 - ramp(blunt.chances.mean(), 0.42, 0.58)
    return float(gain * (1 - scatter) * bounded * ramp(whole, 0.7, 0.82))


def any_of(evidence: Iterable[float]) -> float:
    return 1 - float(np.prod([1 - sign for sign in evidence]))


def _top_of_ranking(
    score: np.ndarray, labeled: np.ndarray, propensity: np.ndarray
) -> tuple[float, float]:
    """The share of labels at the top, and the log of its ratio to that further down.

    Under random labeling the share levels off, or else stays low.
    """
    top, most = (score >= cut for cut in np.quantile(score[labeled], [0.7, 0.3], method="lower"))
    precisions = [labeled[part].sum() / propensity[part].sum() for part in (top, most)]
    return labeled[top].mean(), np.log(precisions[0] / precisions[1])


def _too_few_alone(description: Description, labeled: np.ndarray) -> float:
    """Whether fewer known positives lack a known neighbour than random labeling would leave."""
    if description.walks is None:
        return 0.0
    known = description.nodes[labeled]
    known_neighbors = np.diff(description.walks.links[known][:, known].indptr)
    degree = description.walks.degree[known, 0]
    expected = ((1 - known_neighbors.sum() / max(degree.sum(), 1)) ** degree).sum()
    # Twice the root of a count has a standard deviation of 1.
    shortfall = 2 * (
        np.sqrt(FEWEST_ALONE * expected) - np.sqrt((known_neighbors == 0).sum() + 0.25)
    )
    return float(ramp(shortfall, 1.2, 3))


def homophily(description: Description, fit: Fit) -> float:
    """The correlation between a node's chance and the mean of its neighbours'."""
    if description.walks is None:
        return 0.0
    own = np.where(fit.folds.labeled, 1, fit.chances).astype(np.float32)[:, None]
    near = description.restricted(description.walks.mean(description.lifted(own)))
    (first, both), (_, second) = np.cov(own[:, 0], near[:, 0])
    return float(both / np.sqrt(first * second + 1e-20))
