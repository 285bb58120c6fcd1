"""A node table's columns as one matrix of features."""

import re
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from pubench.core.features import is_bag_of_words
from pubench.core.graph import Matrix
from pubench.inputs import leaks
from pubench.inputs.columns import Categories, ColumnReader, Numbers, Unusable
from pubench.inputs.nodes import Nodes
from pubench.inputs.notes import Notes, counted
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Table

MAX_CATEGORIES = 64
LARGEST = 1e30  # well inside float32


@dataclass
class Features:
    matrix: Matrix | None = None
    numeric: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)


def read_features(
    nodes: Nodes, options: ReadOptions, known: leaks.Known | None, notes: Notes
) -> Features:
    if nodes.matrix is not None:
        return _from_matrix(nodes.matrix, known, notes)
    if (table := nodes.table) is None:
        return Features()
    reader = ColumnReader(table, nodes.ids, options.decimal)
    chosen, categorical = table.find_all(options.features), table.find_all(options.categorical)
    features, incomplete = Features(), 0
    numbers: list[np.ndarray] = []
    categories: list[np.ndarray] = []
    # By name, so that the order of the columns does not change the result.
    for at in sorted(nodes.feature_columns, key=lambda at: _natural_order(table, at)):
        column, name = reader.read(at, at in chosen, at in categorical), table.name(at)
        if isinstance(column, Unusable):
            notes.skipped_columns[name] = column.reason
        elif reason := _fault(column, known):
            notes.skipped_columns[name] = reason
        elif isinstance(column, Categories):
            features.categorical.append(name)
            categories += _indicators(column.values)
        else:
            features.numeric.append(name)
            incomplete += not np.isfinite(column.values).all()
            for values in column.values.reshape(len(table), -1).T:
                numbers += _filled(values)
    if incomplete:
        notes.decisions.append(
            f"{table.origin}: filled in missing or infinite numbers in "
            f"{counted(incomplete, 'column')}"
        )
    if categories or any(np.ptp(values) for values in numbers):
        features.matrix = matrix = np.stack(numbers + categories, axis=1, dtype=np.float32)
        if numbers and len(categories) > len(numbers) and is_bag_of_words(matrix):
            # Amounts beside many indicators must not be scaled as if they were word counts.
            matrix[:, : len(numbers)] -= matrix[:, : len(numbers)].mean(axis=0)
    return features


def _from_matrix(matrix: Matrix, known: leaks.Known | None, notes: Notes) -> Features:
    kept = np.arange(matrix.shape[1])
    if known and (repeating := known.repeating_columns(matrix)):
        notes.skipped_columns |= {str(at + 1): leaks.REASON for at in repeating}
        kept = np.delete(kept, repeating)
        matrix = sparse.csr_array(matrix)[:, kept] if sparse.issparse(matrix) else matrix[:, kept]
    return Features(matrix if len(kept) else None, [str(at + 1) for at in kept])


def _natural_order(table: Table, at: int) -> list[str]:
    parts = re.split(r"(\d+)", table.name(at).casefold())
    return [part.zfill(20) if part.isdigit() else part for part in parts]


def _fault(column: Numbers | Categories, known: leaks.Known | None) -> str | None:
    values = column.values
    if np.isnan(values).all():
        return "empty"
    if isinstance(column, Categories) and (values == 0).all():
        return "constant"
    return leaks.REASON if known and values.ndim == 1 and known.repeated_by(values) else None


def _filled(values: np.ndarray) -> list[np.ndarray]:
    """The median where a value is missing, beside a feature that says so."""
    ordinary = np.abs(values) < LARGEST
    if ordinary.all():
        return [values.astype(np.float32)]
    missing, rest = np.isnan(values), values[ordinary] if ordinary.any() else np.zeros(1)
    filled = np.where(missing, np.median(rest), values.clip(rest.min(), rest.max()))
    return [filled.astype(np.float32), (~ordinary).astype(np.float32)]


def _indicators(ranks: np.ndarray) -> list[np.ndarray]:
    """One 0/1 feature for each frequent category, one for the rest and one for the missing."""
    counts = np.bincount(ranks[~np.isnan(ranks)].astype(np.int64))
    frequent = min(int((counts > 1).sum()), MAX_CATEGORIES)
    indicators = [ranks == rank for rank in range(frequent)]
    return indicators + [rest for rest in (ranks >= frequent, np.isnan(ranks)) if rest.any()]
