"""The experts: cheap learners that turn `[nodes, folds]` targets into scores of that shape."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING

import numpy as np

from pubench_crossfit import threads
from pubench_crossfit.algebra import centered, column_means, column_spreads, gaussian_map, inner
from pubench_crossfit.description import Description
from pubench_crossfit.folds import Folds
from pubench_crossfit.ridge import Ridge
from pubench_crossfit.walks import Walks

if TYPE_CHECKING:
    from pubench_crossfit.trees import Trees

KERNEL_CELLS = 20_000_000  # nodes × landmarks: bounds a kernel's time and memory
FEWEST_LANDMARKS = 64  # a graph that cannot afford these has no kernels
TREE_TOPICS = 16
BLUNT_PENALTIES = (0.03, 1.0)  # relative to the largest squared singular value


@dataclass(frozen=True)
class Removals:
    """Things to take from one node, one at a time: a column's value, a word or a neighbour."""

    row: int
    x: np.ndarray
    """The node's row of the description, and then that row after each removal."""
    word: np.ndarray
    """The word that each removal takes, or -1."""
    neighbor: np.ndarray
    """The neighbour that each removal takes, or -1."""


@dataclass(frozen=True)
class Opinion:
    """An expert's `[nodes, folds]` scores, and how far its mean score falls with each removal."""

    scores: np.ndarray
    effects: Callable[[Removals], np.ndarray]
    is_standardized: bool = False

    def standardized(self) -> "Opinion":
        if self.is_standardized:
            return self
        scores = self.scores - np.float32(column_means(self.scores).mean())
        spread = float(np.sqrt(inner(scores, scores).trace() / scores.size))
        scale, effects = 1 / spread if spread > 1e-7 else 0.0, self.effects
        scores *= scale
        return Opinion(scores, lambda removals: scale * effects(removals), True)

    def held_out_and_mean(self, folds: Folds) -> "Opinion":
        """Two columns in place of the folds, so that opinions on different folds can be added."""
        return Opinion(np.c_[folds.held_out(self.scores), self.scores.mean(axis=1)], self.effects)


def weighted_sum(opinions: Sequence[Opinion], weights: np.ndarray) -> Opinion:
    """`weights` is `[opinions]`, or `[opinions, folds]`."""
    terms = list(zip(weights.astype(np.float32), opinions, strict=True))
    scores = threads.fill(
        np.empty_like(opinions[0].scores),
        lambda rows: reduce(np.add, (weight * opinion.scores[rows] for weight, opinion in terms)),
    )
    # Only the functions are kept, so that the opinions' scores can be freed.
    parts = [(weight.mean(), opinion.effects) for weight, opinion in terms]
    return Opinion(scores, lambda removals: np.sum([w * f(removals) for w, f in parts], axis=0))


def of_columns(scores: np.ndarray, columns: slice, predict: Callable[..., np.ndarray]) -> Opinion:
    """The opinion of an expert that reads these columns of the description."""

    def effects(removals: Removals) -> np.ndarray:
        predicted = predict(removals.x[:, columns])
        return predicted[0] - predicted[1:]

    return Opinion(scores, effects)


def of_column(x: np.ndarray, at: int, copies: int) -> Opinion:
    """One column of the description, standardised, as an opinion."""
    values = centered(x[:, [at]])
    spread = column_spreads(values)
    scores = np.broadcast_to(values / spread, (len(x), copies))
    return of_columns(scores, slice(at, at + 1), lambda rows: rows[:, 0] / spread)


class Regression:
    """Ridge regression on some columns of the description, or on a kernel's features of them."""

    def __init__(
        self,
        description: Description,
        columns: slice,
        labeled: np.ndarray,
        features: Callable[[np.ndarray], np.ndarray] = np.asarray,
    ) -> None:
        self.columns, self.features = columns, features
        self.ridge = Ridge(features(description.x[:, columns]), labeled)

    def opinion(self, targets: np.ndarray) -> Opinion:
        return self._opinion(*self.ridge.fit(targets))

    def blunt_opinions(self, targets: np.ndarray, trust: np.ndarray) -> list[Opinion]:
        """Fits so penalised that they keep only the main directions. `trust` scales the columns."""
        x, gram = self.ridge.x, self.ridge.gram * np.outer(trust, trust)
        moments = trust[:, None] * inner(x, centered(targets))
        largest, opinions = max(np.linalg.eigvalsh(gram)[-1], 1e-9), []
        for penalty in BLUNT_PENALTIES:
            solved = np.linalg.solve(gram + penalty * largest * np.eye(len(gram)), moments)
            coefficients = (trust[:, None] * solved).astype(np.float32)
            opinions.append(self._opinion(centered(x @ coefficients), coefficients))
        return opinions

    def _opinion(self, scores: np.ndarray, coefficients: np.ndarray) -> Opinion:
        mean, features = coefficients.mean(axis=1), self.features
        return of_columns(scores, self.columns, lambda x: features(x) @ mean)


class Experts:
    """Ridge and kernel regressions, averages over neighbourhoods, words and boosted trees."""

    def __init__(
        self,
        description: Description,
        labeled: np.ndarray,
        rng: np.random.Generator,
        landmarks: int,
        trees: int,
    ) -> None:
        self.description, self.rng = description, rng
        x, views = description.x, description.views
        self.trees = trees if "table" in views or "topics" not in views else 0
        self.linear = {
            name: Regression(description, views[name], labeled)
            for name in ("own", "smooth", "topics", "smooth topics", "communities")
            if name in views
        }
        self.regressions = list(self.linear.values())
        affordable = KERNEL_CELLS // len(x)

        def add_kernel(columns: slice, sharpness: float, most: int = landmarks) -> None:
            if affordable >= FEWEST_LANDMARKS:
                chosen = rng.choice(len(x), min(most, landmarks, affordable, len(x)), replace=False)
                features = gaussian_map(x[chosen, columns], sharpness)
                self.regressions.append(Regression(description, columns, labeled, features))

        for name, sharpness in {"own": 1, "smooth": 1, "topics": 2, "smooth topics": 4}.items():
            if name in views:
                add_kernel(views[name], sharpness)
        if "degrees" in views:
            add_kernel(views["degrees"], sharpness=1, most=20)
        if "near" in views:
            self.regressions.append(
                Regression(description, description.span("own", "near"), labeled)
            )
            add_kernel(description.span("own", "near"), sharpness=1)
        if "communities" in views and "table" not in views and "topics" not in views:
            add_kernel(views["communities"], sharpness=3)

    def opinions(self, targets: np.ndarray) -> list[Opinion]:
        """Those of the experts that are cheap enough to fit again in every round."""
        found = [regression.opinion(targets).standardized() for regression in self.regressions]
        return found + self.of_neighbors(targets) + self.of_words(targets)

    def blunt_opinions(self, targets: np.ndarray, trust: np.ndarray) -> list[Opinion]:
        """Those that are least able to learn how the targets were selected.

        `trust` says, for each column of the description, how far it may be relied on.
        """
        found = []
        for regression in self.linear.values():
            found += regression.blunt_opinions(targets, trust[regression.columns])
        return found

    def of_neighbors(self, targets: np.ndarray) -> list[Opinion]:
        """The targets' mean at one step, at two and by PageRank, and along each channel."""
        description, walks = self.description, self.description.walks
        if walks is None:
            return []
        whole = description.lifted(targets)
        near = walks.mean(whole)
        found = [self._averaged(walks, whole, near), self._averaged(walks, near, walks.mean(near))]
        if not description.large:
            far = walks.pagerank(near)
            found.append(self._averaged(walks, far, far))
        for onward, back in description.channels:
            shared = back.mean(whole)  # one step on and one back reaches the nodes that do the same
            found.append(self._averaged(onward, whole, onward.mean(whole)))
            found.append(self._averaged(onward, shared, onward.mean(shared)))
        return found

    def of_words(self, targets: np.ndarray) -> list[Opinion]:
        """Likeness to the targets' mean TF-IDF row, which hears words too rare for the topics."""
        description, words = self.description, self.description.words
        if words is None:
            return []
        targets = centered(targets)
        centroid = words.T @ targets
        scores = words @ centroid - targets * words.power(2).sum(axis=1)[:, None]
        weight = centroid.mean(axis=1)

        def effects(removals: Removals) -> np.ndarray:
            of_each = np.append(words[[removals.row]].toarray()[0] * weight, 0)
            return of_each[removals.word]

        found = [Opinion(scores, effects)]
        if description.walks:
            smooth = description.walks.pagerank(description.lifted(scores))
            found.append(self._averaged(description.walks, smooth, smooth))
        return found

    def of_trees(self, targets: np.ndarray, trust: np.ndarray | None = None) -> list[Opinion]:
        columns = self._tree_columns
        if not self.trees or columns.start == columns.stop:
            return []
        weights = None if trust is None else trust[columns] ** 4
        scores, predict = self._trees.fit(targets, self.trees, self.rng, weights)
        return [of_columns(centered(scores), columns, predict)]

    @cached_property
    def _tree_columns(self) -> slice:
        columns = self.description.span("table", "own", "degrees", "near")
        topics = self.description.span("topics")
        return slice(columns.start, columns.stop + min(topics.stop - topics.start, TREE_TOPICS))

    @cached_property
    def _trees(self) -> "Trees":
        from pubench_crossfit.trees import Trees  # bags of words never load Numba

        return Trees(self.description.x[:, self._tree_columns])

    def _averaged(self, walks: Walks, sources: np.ndarray, means: np.ndarray) -> Opinion:
        """The opinion `means`, to which each neighbour gives its share of `sources`."""
        nodes = self.description.nodes
        excess = sources @ np.full(sources.shape[1], 1 / sources.shape[1], np.float32)
        excess -= excess.mean()

        def effects(removals: Removals) -> np.ndarray:
            neighbors, shares = walks.neighbors(nodes[removals.row])
            return (removals.neighbor[:, None] == neighbors) @ (shares * excess[neighbors])

        # At once, so that a large graph never holds all its opinions twice.
        return Opinion(self.description.restricted(means), effects).standardized()
