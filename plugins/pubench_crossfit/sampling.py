"""Weighted samples, which keep the cost of a fit flat as the graph grows."""

import numpy as np


def weighted_sample(chance: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw each row with its `chance`, capped at 1. Weighted sums over the draw are unbiased."""
    rows = np.flatnonzero(rng.random(len(chance)) < chance)
    return rows, 1 / np.minimum(chance[rows], 1).astype(float)
