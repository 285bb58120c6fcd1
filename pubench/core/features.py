"""Feature scaling. Datasets give raw features, and each method chooses how to scale them."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy import sparse

from pubench.core.arrays import Matrix, dense
from pubench.core.graph import Column

Scaling = Literal["auto", "rowsum", "standard", "none"]


def is_bag_of_words(features: Matrix) -> bool:
    """Whether the features look like word counts: many, never negative, and mostly zero."""
    rows, columns = features.shape
    values = features if isinstance(features, np.ndarray) else features.data
    mostly_zero = np.count_nonzero(values) < 0.4 * rows * columns
    return bool(columns >= 100 and mostly_zero and (values >= 0).all())


def mixes_scales(columns: Sequence[Column]) -> bool:
    """Whether a table has text, or so many categories that its amounts would pass for words."""
    widths = Counter(column.kind for column in columns for _ in column.indices)
    return widths["words"] > 0 or 0 < widths["number"] < widths["category"] >= 50


def scale_features(
    features: Matrix, scaling: Scaling = "auto", columns: Sequence[Column] = ()
) -> Matrix:
    """Scale a graph's features. `auto` is `rowsum` for a bag of words and `standard` otherwise.

    Given a graph's `columns` that `mixes_scales`, `auto` scales each by what it holds.
    """
    if scaling == "auto" and mixes_scales(columns):
        return _scale_by_kind(features, columns)
    if scaling == "auto":
        scaling = "rowsum" if is_bag_of_words(features) else "standard"
    if scaling == "rowsum":
        return _divide_by_row_sums(features)
    if scaling == "standard":
        return _standardize(dense(features))
    return features


def _scale_by_kind(features: Matrix, columns: Sequence[Column]) -> sparse.csr_array:
    """Numbers are standardised, and a column of words becomes TF-IDF rows of length 1."""
    matrix, parts, end = sparse.csc_array(features), [], 0
    for column in sorted(columns, key=lambda column: column.start):
        part = matrix[:, column.start : column.indices.stop]
        if column.kind == "number":
            part = sparse.csc_array(_standardize(part.toarray()))
        elif column.kind == "words":
            rarity = np.log((1 + part.shape[0]) / (1 + np.diff(part.indptr))) + 1
            part = part.log1p() * rarity
            part = part * (1 / np.maximum(np.sqrt(part.power(2).sum(axis=1)), 1e-12))[:, None]
        parts += [matrix[:, end : column.start], part]
        end = column.indices.stop
    return sparse.hstack([*parts, matrix[:, end:]], format="csr", dtype=np.float32)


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
