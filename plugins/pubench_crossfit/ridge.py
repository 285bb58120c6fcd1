"""Ridge regression of many targets at once, with each node left out of its own fit."""

import numpy as np
from scipy import special

from pubench_crossfit import threads
from pubench_crossfit.algebra import centered, column_means, inner, spectrum

PENALTIES = np.logspace(-4, 1, 26)  # relative to the largest squared singular value


class Ridge:
    """A linear smoother, whose penalty follows the marginal likelihood of `targets`.

    They are `[nodes]` or `[nodes, columns]`, and only set the penalty: a call fits any others.
    A `penalty`, relative to the largest squared singular value, can be given in their place.
    """

    def __init__(
        self, x: np.ndarray, targets: np.ndarray | None = None, penalty: float = 1.0
    ) -> None:
        self.x, self.mean = x, column_means(x)
        self.gram = threads.add_up(lambda rows: _gram(x[rows] - self.mean), len(x))
        power, axes = spectrum(self.gram)
        largest = float(power.max(initial=0))
        if targets is not None:
            targets = centered(targets.astype(np.float32).reshape(len(x), -1))
            explained = ((axes.T @ inner(x, targets)) ** 2).sum(axis=1) / power
            shares = explained / max((targets**2).sum(), 1e-9)
            penalty = _likely_penalty(power / max(largest, 1e-30), shares, len(x))
        self.root = axes / np.sqrt(power + penalty * largest)  # of the penalised Gram's inverse
        self.leverage = threads.fill(np.empty((len(x), 1), np.float32), self._leverage)

    def __call__(self, targets: np.ndarray) -> np.ndarray:
        return self.fit(targets)[0]

    def fit(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The leave-one-out scores, and the coefficients of the fit to all nodes."""
        targets = centered(targets)
        coefficients = (self.root @ (self.root.T @ inner(self.x, targets))).astype(np.float32)
        intercept = -self.mean @ coefficients

        def left_out(rows: slice) -> np.ndarray:
            fitted, leverage = self.x[rows] @ coefficients + intercept, self.leverage[rows]
            return (fitted - leverage * targets[rows]) / (1 - leverage)

        return threads.fill(np.empty_like(targets), left_out), coefficients

    def _leverage(self, rows: slice) -> np.ndarray:
        whitened = (self.x[rows] - self.mean) @ self.root
        return np.einsum("ij,ij->i", whitened, whitened)[:, None]


def _gram(x: np.ndarray) -> np.ndarray:
    return x.T @ x


def _likely_penalty(power: np.ndarray, explained: np.ndarray, count: int) -> float:
    """The posterior's geometric mean, given the share of the targets that each axis explains."""
    shrinks = power / (power + PENALTIES[:, None])
    unexplained = np.maximum(1 - shrinks @ explained, 1e-9)
    evidence = (np.log1p(-shrinks).sum(axis=1) - count * np.log(unexplained)) / 2
    return float(np.exp(special.softmax(evidence) @ np.log(PENALTIES)))
