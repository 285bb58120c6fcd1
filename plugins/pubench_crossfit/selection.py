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
    labeled = sharp.folds.labeled
    return {
        CHAINED: _too_few_alone(description, labeled),
        EXHAUSTED: float(ramp(link.label_rate, 0.58, 0.75) * ramp(link.explained, 0.12, 0.25)),
        NARROW: _still_rising(sharp.score, labeled, link.propensity),
    }


def may_be_partial(description: Description, sharp: Fit) -> float:
    """Whether the class follows the graph enough for `partial` to say anything.

    A large graph must do so more clearly, since asking costs a second fit.
    """
    low = 0.8 if description.large else 0.3
    return float(ramp(homophily(description, sharp), low, low + 0.1))


def partial(description: Description, sharp: Fit, blunt: Fit) -> float:
    """Whether the sharp fit's boundary cuts through a community, and the blunt one's goes round."""
    whole = homophily(description, blunt)
    gain = ramp(whole - homophily(description, sharp), 0.02, 0.055)
    bounded = 1 - ramp(blunt.chances.mean(), 0.42, 0.58)
    return float(gain * bounded * ramp(whole, 0.7, 0.82))


def any_of(evidence: Iterable[float]) -> float:
    return 1 - float(np.prod([1 - sign for sign in evidence]))


def _still_rising(score: np.ndarray, labeled: np.ndarray, propensity: np.ndarray) -> float:
    """Under random labeling the share of labels levels off at the top, or else stays low."""
    top, most = (score >= cut for cut in np.quantile(score[labeled], [0.7, 0.3], method="lower"))
    precisions = [labeled[part].sum() / propensity[part].sum() for part in (top, most)]
    share = labeled[top].mean()
    rise = np.log(precisions[0] / precisions[1]) - np.sqrt(2 * (1 - share) / labeled.sum())
    return float(ramp(rise, 0.25, 0.55) * ramp(share, 0.2, 0.35))


def _too_few_alone(description: Description, labeled: np.ndarray) -> float:
    """Whether fewer known positives lack a known neighbour than random labeling would leave.

    Uneven homophily only adds to their number, so it cannot raise a false alarm.
    """
    if description.walks is None:
        return 0.0
    known = description.nodes[labeled]
    known_neighbors = np.diff(description.walks.links[known][:, known].indptr)
    degree = description.walks.degree[known, 0]
    expected = ((1 - known_neighbors.sum() / max(degree.sum(), 1)) ** degree).sum()
    # Twice the root of a count has a standard deviation of 1.
    shortfall = 2 * (np.sqrt(0.85 * expected) - np.sqrt((known_neighbors == 0).sum() + 0.25))
    return float(ramp(shortfall, 1.5, 3.5))


def homophily(description: Description, fit: Fit) -> float:
    """The correlation between a node's chance and the mean of its neighbours'."""
    if description.walks is None:
        return 0.0
    own = np.where(fit.folds.labeled, 1, fit.chances).astype(np.float32)[:, None]
    near = description.restricted(description.walks.mean(description.lifted(own)))
    (first, both), (_, second) = np.cov(own[:, 0], near[:, 0])
    return float(both / np.sqrt(first * second + 1e-20))
