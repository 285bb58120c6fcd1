"""Small pieces of linear algebra on tall float32 matrices."""

from collections.abc import Callable

import numpy as np

from pubench_crossfit import threads

NOISE = 1e-5  # eigenvalues under this share of the largest are lost in float32's rounding


def column_means(x: np.ndarray) -> np.ndarray:
    total = threads.add_up(lambda rows: np.ones(len(x[rows]), np.float32) @ x[rows], len(x))
    return (total / len(x)).astype(np.float32)


def column_spreads(x: np.ndarray) -> np.ndarray:
    """The standard deviations, kept above zero."""
    mean = column_means(x)
    squares = threads.add_up(lambda rows: ((x[rows] - mean) ** 2).sum(axis=0), len(x))
    return np.sqrt(squares / len(x) + 1e-9).astype(np.float32)


def correlations(values: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Between `values` and each column of `x`."""
    values = centered(values[:, None])
    return inner(values, x)[0] / (len(x) * column_spreads(values) * column_spreads(x))


def centered(x: np.ndarray) -> np.ndarray:
    return x - column_means(x)


def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a.T @ b`."""
    return threads.add_up(lambda rows: a[rows].T @ b[rows], len(a))


def unit_rows(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)


def spectrum(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A Gram matrix's eigenvalues, largest first, and its eigenvectors, without rounding noise."""
    power, axes = np.linalg.eigh(gram.astype(float))
    keep = np.flatnonzero(power > max(NOISE * power.max(initial=0), 1e-8))[::-1]
    return power[keep].astype(np.float32), axes[:, keep].astype(np.float32)


def orthonormal(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The left singular vectors and the squared singular values, largest first."""
    power, axes = spectrum(inner(x, x))
    return x @ (axes / np.sqrt(power)), power


def gaussian_map(landmarks: np.ndarray, sharpness: float) -> Callable[[np.ndarray], np.ndarray]:
    """Gives rows the Nyström features of a Gaussian kernel, as wide as the landmarks' spread."""
    gamma = sharpness / max(2 * float(landmarks.var(axis=0).sum()), 1e-6)
    # Far from the origin, the distances below would be small differences of large numbers.
    center = landmarks.mean(axis=0)
    landmarks = landmarks - center

    def similarity(rows: np.ndarray) -> np.ndarray:
        exponent = rows @ (2 * gamma * landmarks.T)
        exponent -= gamma * np.einsum("ij,ij->i", rows, rows)[:, None]
        exponent -= gamma * np.einsum("ij,ij->i", landmarks, landmarks)
        return np.exp(exponent.clip(-30, 0, out=exponent), out=exponent)  # no slow denormals

    power, axes = spectrum(similarity(landmarks))
    # The weakest directions fade out, so it does not matter on which side of the cut they fall.
    whitening = axes * (ramp(power / power[0], NOISE, 3 * NOISE) / np.sqrt(power))
    return lambda x: threads.fill(
        np.empty((len(x), len(power)), np.float32),
        lambda rows: similarity(x[rows] - center) @ whitening,
    )


def ramp(value: float | np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low` and 1 from `high`, with a smooth rise between: a switch that cannot flip."""
    share = np.clip((value - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def auroc(score: np.ndarray, labeled: np.ndarray) -> float:
    """How often a labeled node scores above another node."""
    others = np.sort(score[~labeled])
    places = [np.searchsorted(others, score[labeled], side) for side in ("left", "right")]
    return float(np.mean(places) / len(others))
