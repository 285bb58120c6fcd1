"""Small pieces of linear algebra on tall float32 matrices."""

import numpy as np


def centered(x: np.ndarray) -> np.ndarray:
    return x - x.mean(axis=0, dtype=float).astype(np.float32)


def unit_rows(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)


def spectrum(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A Gram matrix's eigenvalues, largest first, and its eigenvectors, without rounding noise."""
    power, axes = np.linalg.eigh(gram.astype(float))
    keep = np.flatnonzero(power > max(1e-5 * power.max(initial=0), 1e-8))[::-1]
    return power[keep].astype(np.float32), axes[:, keep].astype(np.float32)


def orthonormal(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The left singular vectors and the squared singular values, largest first."""
    power, axes = spectrum(x.T @ x)
    return x @ (axes / np.sqrt(power)), power


def gaussian_features(x: np.ndarray, landmarks: np.ndarray, sharpness: float) -> np.ndarray:
    """Nyström features of a Gaussian kernel, whose width follows the landmarks' spread."""
    gamma = sharpness / max(2 * float(landmarks.var(axis=0).sum()), 1e-6)

    def similarity(rows: np.ndarray) -> np.ndarray:
        exponent = rows @ (2 * gamma * landmarks.T)
        exponent -= gamma * np.einsum("ij,ij->i", rows, rows)[:, None]
        exponent -= gamma * np.einsum("ij,ij->i", landmarks, landmarks)
        return np.exp(exponent.clip(-30, 0, out=exponent), out=exponent)  # no slow denormals

    power, axes = spectrum(similarity(landmarks))
    return similarity(x) @ (axes / np.sqrt(power))
