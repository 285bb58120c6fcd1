"""Feature scaling. Datasets give raw features, and each method chooses how to scale them."""

from typing import Literal

import numpy as np
from scipy import sparse

from pubench.core.graph import Matrix, dense

Scaling = Literal["auto", "rowsum", "standard", "none"]


def is_bag_of_words(features: Matrix) -> bool:
    """Whether the features look like word counts: many, never negative, and mostly zero."""
    rows, columns = features.shape
    values = features if isinstance(features, np.ndarray) else features.data
    mostly_zero = np.count_nonzero(values) < 0.4 * rows * columns
    return bool(columns >= 100 and mostly_zero and (values >= 0).all())


def scale_features(features: Matrix, scaling: Scaling = "auto") -> Matrix:
    """Scale a graph's features. `auto` is `rowsum` for a bag of words and `standard` otherwise."""
    if scaling == "auto":
        scaling = "rowsum" if is_bag_of_words(features) else "standard"
    if scaling == "rowsum":
        return _divide_by_row_sums(features)
    if scaling == "standard":
        return _standardize(dense(features))
    return features


def _divide_by_row_sums(features: Matrix) -> Matrix:
    """An all-zero row counts as all ones, as in the code of GRAB's authors."""
    empty = abs(features).sum(axis=1) == 0
    if isinstance(features, np.ndarray):
        features = features + empty[:, None]
    else:
        ones = sparse.csr_array(np.ones((1, features.shape[1]), np.float32))
        features = features + sparse.csr_array(empty[:, None]) @ ones
    sums = features.sum(axis=1)
    return sparse.diags_array(1 / np.where(sums == 0, 1, sums)) @ features


def _standardize(x: np.ndarray) -> np.ndarray:
    centered = x - x.mean(axis=0, dtype=np.float64).astype(np.float32)
    deviation = np.sqrt(np.einsum("ij,ij->j", centered, centered, dtype=np.float64) / len(x))
    centered /= np.where(deviation > 0, deviation, 1).astype(np.float32)
    return centered
