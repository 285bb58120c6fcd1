"""Self-training, cross-fitted so that held-out labels can weigh the experts.

Every `[points, copies, classes]` array holds copies of the whole problem. Each but the last hides
one fold of the labels. The copies share only the experts' weights, a handful of numbers, so the
score of a hidden label shows what an unlabeled point can expect.
"""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from pubench_crossfit.algebra import centered
from pubench_crossfit.ssl_experts import Expert

FOLD_CELLS = 60_000_000  # points × copies × classes: a large problem gets fewer folds
TOTAL_WEIGHT = 2.0  # of the experts before any label is heard, each with a deviation of 1
ANCHOR = 0.1  # in later rounds, the weight of an expert's first opinion, relative to its latest
TEMPERATURE = 2  # neighbours echo each other, so the scores show classes as tighter than they are
SHARPNESS = (2, 5)  # bounds on the root mean square of the logits
MOMENTUM = 0.5  # the power of a class's last share that is its next prior; 1 lets it run away
PULL, PULL_PER_LABEL, MAX_PULL = 0.5, 0.4, 5  # towards the labels' class shares
CREDIBLE = 0.03  # the divergence between those and the predicted shares at which the pull fades
BALANCING_STEPS = 8
TRUST = 0.7  # the factor on the final logits before any label is heard


class Folds:
    """The labels of `y`, dealt evenly into folds. The only label of a class is never hidden."""

    def __init__(self, y: np.ndarray, classes: int, folds: int, rng: np.random.Generator) -> None:
        self.points, self.labeled = len(y), np.flatnonzero(y >= 0)
        known = y[self.labeled]
        spare = self.labeled[np.bincount(known)[known] > 1]
        folds = min(folds, len(spare), max(2, FOLD_CELLS // (len(y) * classes) - 1))
        self.hidden = spare[np.lexsort((rng.random(len(spare)), y[spare]))]
        self.hidden_in = np.arange(len(spare)) % max(folds, 1)
        self.hidden_classes = y[self.hidden]
        self.visible = np.ones((len(known), folds + 1, 1), bool)
        self.visible[np.searchsorted(self.labeled, self.hidden), self.hidden_in] = False
        self.labels = self.visible * np.eye(classes, dtype=np.float32)[known, None]
        """`[labeled, copies, classes]`: one-hot where a copy sees the label, and zero elsewhere."""

    def held_out(self, values: np.ndarray) -> np.ndarray:
        """`[hidden, classes]`: each hidden point's values in the copy that hides it."""
        return values[self.hidden, self.hidden_in]

    def with_labels(self, probabilities: np.ndarray) -> np.ndarray:
        """Overwrite the probabilities with the labels that each copy can see."""
        guesses = probabilities[self.labeled]
        probabilities[self.labeled] = np.where(self.visible, self.labels, guesses)
        return probabilities


def self_train(
    experts: Sequence[Expert], folds: Folds, counts: np.ndarray, rounds: int
) -> np.ndarray:
    """`[points, classes]` probabilities. `counts` are the labels that tell of the class shares."""
    shape = (folds.points, *folds.labels.shape[1:])
    weights = np.array([expert.weight for expert in experts])
    # What the labels alone said stays in every round, in case self-training drifts from them.
    anchors = [_standardized(e.first(folds.labeled, folds.labels), shape) for e in experts]
    prior = np.ones(shape[1:], np.float32)
    scores = _stacked(anchors, weights, np.log(counts + 1) * prior, folds)
    logits = SHARPNESS[0] * scores
    logits = _nearest_mean(scores, logits + _offsets(logits, prior, counts), folds)
    offsets = _offsets(logits, prior, counts)
    for _ in range(rounds):
        targets = folds.with_labels(special.softmax(logits + offsets, axis=2))
        prior = (targets.mean(axis=0, dtype=float) + 1e-9) ** MOMENTUM
        opinions = [_standardized(e.again(targets.reshape(shape[0], -1)), shape) for e in experts]
        scores = _stacked(opinions + anchors, np.append(weights, ANCHOR * weights), offsets, folds)
        logits = _nearest_mean(scores, logits + offsets, folds)
        offsets = _offsets(logits, prior, counts)
    return _calibrated(logits + offsets, folds)


def _standardized(scores: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Centred for each class, with a root mean square of 1 in each copy."""
    scores = centered(scores.reshape(shape[0], -1)).reshape(shape)
    scores /= _root_mean_square(scores)
    return scores


def _root_mean_square(values: np.ndarray) -> np.ndarray:
    """`[copies, 1]`, and never 0."""
    squares = np.einsum("pfc,pfc->fc", values, values).mean(axis=1, keepdims=True)
    return np.sqrt(squares / len(values)) + 1e-12


def _stacked(
    opinions: Sequence[np.ndarray], expected: np.ndarray, offsets: np.ndarray, folds: Folds
) -> np.ndarray:
    """The weighted sum that best predicts the hidden labels, standardised."""
    held_out = np.stack([folds.held_out(opinion) for opinion in opinions])
    expected = TOTAL_WEIGHT * expected / expected.sum()
    weights = _fit_weights(held_out, offsets[folds.hidden_in], folds.hidden_classes, expected)
    total = np.zeros_like(opinions[0])
    for weight, opinion in zip(weights.tolist(), opinions, strict=True):
        total += weight * opinion
    return _standardized(total, total.shape)


def _fit_weights(
    scores: np.ndarray, offsets: np.ndarray | float, classes: np.ndarray, expected: np.ndarray
) -> np.ndarray:
    """The likeliest positive weights of `[experts, points, classes]` logits, near `expected`."""
    truth = np.eye(scores.shape[2])[classes]

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_chances = special.log_softmax(np.tensordot(weights, scores, 1) + offsets, axis=1)
        change = weights - expected
        loss = change @ change / 2 - (truth * log_chances).sum()
        return loss, change + np.tensordot(scores, np.exp(log_chances) - truth)

    bounds = optimize.Bounds(1e-3, np.inf)
    return optimize.minimize(loss_and_gradient, expected, jac=True, bounds=bounds).x


def _nearest_mean(scores: np.ndarray, last_logits: np.ndarray, folds: Folds) -> np.ndarray:
    """The logits of round Gaussians around each class's mean score, by the last round's calls.

    Raw scores put a large class's border inside it, and do not tell how clear the classes are.
    """
    calls = np.eye(scores.shape[2], dtype=np.float32)[last_logits.argmax(axis=2)]
    members, by_copy = folds.with_labels(calls).swapaxes(0, 1), scores.swapaxes(0, 1)
    sizes = members.sum(axis=1)
    means = members.mT @ by_copy / sizes[..., None]
    lengths = (means**2).sum(axis=2)
    # The scores have a variance of 1, and the means explain the rest of it.
    variance = 1 - (sizes * lengths).mean(axis=1, keepdims=True) / len(scores)
    logits = np.empty_like(scores)
    np.matmul(by_copy, means.mT, out=logits.swapaxes(0, 1))
    logits -= lengths / 2
    logits -= logits.mean(axis=2, keepdims=True)
    size = _root_mean_square(logits)
    logits *= np.clip(size / (TEMPERATURE * np.maximum(variance, 1e-6)), *SHARPNESS) / size
    return logits


def _offsets(logits: np.ndarray, prior: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`[copies, classes]`: the log prior + pull × log(the labels' share / the predicted share).

    The pull grows with the labels, and settles the shares of classes that overlap. It fades where
    the points contradict the labels' shares, which are then unlucky or not a random sample.
    """
    shares = ((counts + 1) / (counts + 1).sum())[:, None]
    odds, prior = special.softmax(logits, axis=2).swapaxes(0, 1), prior[..., None]

    def predicted(factors: np.ndarray) -> np.ndarray:
        """The shares under `factors` of the odds, over those factors."""
        return odds.mT @ (1 / (odds @ factors.astype(np.float32))) / len(logits) + 1e-9

    unpulled = prior * predicted(prior)
    divergence = ((shares - unpulled) * np.log(shares / unpulled)).sum(axis=1, keepdims=True) / 2
    pull = min(PULL + PULL_PER_LABEL * counts.mean(), MAX_PULL) * np.exp(-divergence / CREDIBLE)
    factors = prior
    for _ in range(BALANCING_STEPS):
        factors = prior * (shares / (prior * predicted(factors))) ** (pull / (1 + pull))
    return np.log(factors[..., 0]).astype(np.float32)


def _calibrated(logits: np.ndarray, folds: Folds) -> np.ndarray:
    """The last copy's probabilities, as sure as the hidden labels bear out."""
    final = logits[:, -1].astype(float)
    final[folds.hidden] = folds.held_out(logits)
    scale = _fit_weights(final[None, folds.hidden], 0, folds.hidden_classes, np.array([TRUST]))
    # Self-training confirms its own mistakes, and a few hidden labels may show none of them.
    doubt = 1 / (len(folds.hidden) + 4)
    return (1 - doubt) * special.softmax(scale * final, axis=1) + doubt / final.shape[1]
