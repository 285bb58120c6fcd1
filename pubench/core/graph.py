"""The one graph type that datasets, tasks and methods share."""

from __future__ import annotations

import copy
import hashlib
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from pubench.core.errors import UsageError

Matrix: TypeAlias = np.ndarray | sparse.csr_array
UNKNOWN = -1
SPARSE_BELOW = 0.2  # the density under which sparse products beat dense ones


class Graph:
    """An immutable undirected graph with node features and, for a dataset, class labels.

    Edges are made symmetric, and self-loops and duplicates are dropped. Arguments may be NumPy
    arrays or torch tensors, and `x` a SciPy sparse matrix. In `y`, -1 means unknown. `positive`
    is the positive class for PU: by default 1 if the labels are 0 and 1, else the largest class.
    """

    features: Matrix
    """The raw float32 features: CSR when most are zero, else dense. `x` is always dense."""
    edge_index: np.ndarray
    """`[2, 2 * num_edges]`, sorted by source and then by target."""
    y: np.ndarray | None
    positive: int | None

    def __init__(
        self, x: Any, edge_index: Any = None, y: Any = None, positive: int | None = None
    ) -> None:
        self.features = _features(x)
        self.edge_index = _edges(edge_index, self.num_nodes)
        self.y = None if y is None else _labels(y, self.num_nodes)
        self.positive = None if self.y is None else _positive_class(self.y, positive)
        self._freeze()

    @classmethod
    def from_pyg(cls, data: Any, positive: int | None = None) -> Graph:
        """Convert a PyTorch Geometric `Data`."""
        return cls(data.x, data.edge_index, data.y, positive)

    @property
    def num_nodes(self) -> int:
        return self.features.shape[0]

    @property
    def num_features(self) -> int:
        return self.features.shape[1]

    @property
    def num_edges(self) -> int:
        """The number of undirected edges."""
        return self.edge_index.shape[1] // 2

    @cached_property
    def x(self) -> np.ndarray:
        """The raw features, dense."""
        return read_only(dense(self.features))

    def adjacency(self) -> sparse.csr_array:
        """A new symmetric 0/1 matrix, whose entries are in the order of `edge_index`."""
        source, target = self.edge_index
        starts = np.searchsorted(source, np.arange(self.num_nodes + 1))
        ones = np.ones(len(target), np.float32)
        return sparse.csr_array((ones, target.copy(), starts), shape=(self.num_nodes,) * 2)

    def without_labels(self) -> Graph:
        """The graph that a method sees."""
        return self._replace(y=None, positive=None)

    def without_edges(self) -> Graph:
        return self._replace(edge_index=_edges(None, self.num_nodes))

    def with_positive(self, positive: int) -> Graph:
        """The same graph with another positive class."""
        return self._replace(positive=_positive_class(self.labels(), positive))

    def subgraph(self, nodes: np.ndarray) -> Graph:
        """The subgraph that the node indices induce."""
        edges = self.adjacency()[nodes][:, nodes].nonzero()
        y = None if self.y is None else self.y[nodes]
        return Graph(self.features[nodes], np.stack(edges), y, self.positive)

    def labels(self) -> np.ndarray:
        """`y`, for callers that cannot do without it."""
        if self.y is None:
            raise UsageError("The graph has no labels (y), so nothing can be scored on it.")
        return self.y

    @cached_property
    def digest(self) -> str:
        """A hash of the content, whichever files or formats it came from."""
        digest = hashlib.sha256(repr((self.features.shape, self.positive)).encode())
        for array in self._arrays():
            digest.update(repr(array.shape).encode())
            digest.update(array.data)
        return digest.hexdigest()[:32]

    def __repr__(self) -> str:
        return (
            f"Graph({self.num_nodes} nodes, {self.num_edges} edges, {self.num_features} features)"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("features", "edge_index", "y", "positive")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._freeze()

    def _replace(self, **fields: Any) -> Graph:
        changed = copy.copy(self)
        changed.__setstate__(fields)
        return changed

    def _arrays(self) -> list[np.ndarray]:
        x = self.features
        arrays = [x] if isinstance(x, np.ndarray) else [x.data, x.indices, x.indptr]
        return [*arrays, self.edge_index, *([] if self.y is None else [self.y])]

    def _freeze(self) -> None:
        for array in self._arrays():
            read_only(array)


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def dense(matrix: Matrix) -> np.ndarray:
    """The matrix as a NumPy array."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def as_array(values: Any) -> np.ndarray:
    """A NumPy view of an array, a list or a torch tensor on any device."""
    return np.asarray(values.detach().cpu().to_dense() if hasattr(values, "detach") else values)


def _features(x: Any) -> Matrix:
    x = x if sparse.issparse(x) else as_array(x)
    if x.ndim != 2 or 0 in x.shape or x.dtype.kind not in "biuf":
        raise UsageError(
            f"x must be numbers of shape [nodes, features], not {x.dtype} of shape {x.shape}."
        )
    nonzero = x.count_nonzero() if sparse.issparse(x) else np.count_nonzero(x)
    if nonzero < SPARSE_BELOW * x.shape[0] * x.shape[1]:
        x = sparse.csr_array(x, dtype=np.float32, copy=True)
        x.sum_duplicates()
        x.eliminate_zeros()
        x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    else:
        x = np.array(dense(x), dtype=np.float32, order="C")
    if not np.isfinite(x.data if sparse.issparse(x) else x).all():
        raise UsageError("x holds NaN or infinite values. Fill them in first.")
    return x


def _edges(edge_index: Any, num_nodes: int) -> np.ndarray:
    if edge_index is None or (edges := as_array(edge_index)).size == 0:
        return np.empty((2, 0), np.int64)
    if edges.ndim != 2 or len(edges) != 2:
        raise UsageError(f"edge_index must have shape [2, edges], not {list(edges.shape)}.")
    edges = _whole_numbers(edges, "edge_index")
    if edges.min() < 0 or edges.max() >= num_nodes:
        raise UsageError(
            f"edge_index holds nodes {edges.min()} to {edges.max()}, "
            f"but x has rows 0 to {num_nodes - 1}."
        )
    source, target = edges[:, edges[0] != edges[1]]
    pairs = np.concatenate([source * num_nodes + target, target * num_nodes + source])
    pairs.sort()
    return np.stack(np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], num_nodes))


def _labels(y: Any, num_nodes: int) -> np.ndarray:
    y = as_array(y)
    if y.shape not in {(num_nodes,), (num_nodes, 1)}:
        raise UsageError(f"y must hold one class for each of {num_nodes} nodes, not {y.shape}.")
    y = _whole_numbers(y, "y").flatten()
    if y.min() < UNKNOWN or y.max() == UNKNOWN:
        raise UsageError("y must hold classes from 0 up, with -1 for unknown.")
    return y


def _whole_numbers(values: np.ndarray, name: str) -> np.ndarray:
    if values.dtype.kind not in "biu" and (values.dtype.kind != "f" or (values % 1 != 0).any()):
        raise UsageError(f"{name} must hold whole numbers.")
    return values.astype(np.int64, copy=False)


def _positive_class(y: np.ndarray, chosen: int | None) -> int:
    classes, counts = np.unique(y[y != UNKNOWN], return_counts=True)
    if chosen is None:
        return 1 if classes[-1] == 1 else int(classes[counts.argmax()])
    if chosen not in classes:
        raise UsageError(
            f"No node has class {chosen}. Choose from: {', '.join(map(str, classes))}."
        )
    return int(chosen)
