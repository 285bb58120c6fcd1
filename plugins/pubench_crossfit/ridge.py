"""Ridge regression of many targets at once, with each node left out of its own fit."""

import numpy as np

from pubench_crossfit.algebra import centered, orthonormal

PENALTIES = np.logspace(-4, 1, 26)[:, None]  # relative to the largest squared singular value


class Ridge:
    """A linear smoother, whose penalty maximises the marginal likelihood of `targets`.

    They are `[nodes]` or `[nodes, columns]`, and only choose the penalty: a call fits any others.
    """

    def __init__(self, x: np.ndarray, targets: np.ndarray) -> None:
        self.basis, power = orthonormal(centered(x))
        targets = centered(targets.astype(np.float32).reshape(len(x), -1))
        shrinks = power / (power + PENALTIES * power.max(initial=0))
        unexplained = 1 - shrinks @ ((targets.T @ self.basis) ** 2).sum(axis=0) / (targets**2).sum()
        cost = len(x) * np.log(np.maximum(unexplained, 1e-9)) - np.log1p(-shrinks).sum(axis=1)
        self.shrink = shrinks[cost.argmin()].astype(np.float32)
        self.leverage = np.einsum("ij,ij,j->i", self.basis, self.basis, self.shrink)[:, None]

    def __call__(self, targets: np.ndarray) -> np.ndarray:
        targets = centered(targets)
        fitted = self.basis @ (self.shrink[:, None] * (self.basis.T @ targets))
        return (fitted - self.leverage * targets) / (1 - self.leverage)
