"""The one graph type that datasets, tasks and methods share."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from pubench.core.arrays import (
    Categories,
    Matrix,
    as_array,
    as_categories,
    dense,
    digest_of,
    read_only,
    whole_numbers,
)
from pubench.core.edges import Edges, as_edge_index, pack, plain_edge_index
from pubench.core.errors import UsageError
from pubench.core.pyg import graph_arguments

UNKNOWN = -1
SPARSE_BELOW = 0.2  # the density under which sparse products beat dense ones
STATE = ("features", "edge_index", "y", "positive", "kinds", "columns", "splits", "_edges")


class Column(NamedTuple):
    """A column of the user's table, and the features that stand for it."""

    name: str
    kind: Literal["number", "category", "words"]
    start: int
    """The index of its first feature."""
    levels: tuple[str, ...] = ()
    """The category or word of each of its features. A number has one feature, and no levels."""

    @property
    def indices(self) -> range:
        return range(self.start, self.start + max(len(self.levels), 1))


class FixedSplit(NamedTuple):
    """One of a dataset's own splits, as boolean masks over the nodes."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @property
    def digest(self) -> str:
        return digest_of("split", self)


class Graph:
    """An immutable graph with node features and, for a dataset, class labels.

    `edge_index` and `adjacency()` are its plain view: undirected, with no self-loops or repeats.
    To keep direction, weights, times or types too, pass an `Edges` as `edge_index`. Arguments may
    be NumPy arrays or torch tensors, and `x` a SciPy sparse matrix. In `y`, -1 means unknown.
    `positive` is the positive class for PU, or several to merge: by default 1 if the labels are
    0 and 1, else the largest class.
    """

    features: Matrix
    """The raw float32 features: CSR when most are zero, else dense. `x` is always dense."""
    edge_index: np.ndarray
    """`[2, 2 * num_edges]`, sorted by source and then by target."""
    y: np.ndarray | None
    positive: int | tuple[int, ...] | None
    kinds: Categories | None
    """The kind of each node, such as user or item."""
    columns: tuple[Column, ...]
    """The features that have names."""
    splits: tuple[FixedSplit, ...]
    """The dataset's own splits. They are not part of `digest`, and each has its own."""
    _edges: Edges | None

    def __init__(
        self,
        x: Any,
        edge_index: Any = None,
        y: Any = None,
        positive: int | Sequence[int] | None = None,
        *,
        kinds: Any = None,
        columns: Iterable[Column] = (),
        splits: Iterable[Sequence[Any]] = (),
    ) -> None:
        self.features = _features(x)
        vars(self).update(_edge_fields(edge_index, self.num_nodes))
        vars(self).update(_label_fields(y, positive, self.num_nodes))
        self.kinds = None if kinds is None else as_categories(kinds, self.num_nodes, "kinds")
        self.columns = _columns(columns, self.num_features)
        self.splits = tuple(_split(masks, self.num_nodes) for masks in splits)
        self._freeze()

    @classmethod
    def from_pyg(cls, data: Any, positive: int | Sequence[int] | None = None) -> Graph:
        """Convert a PyTorch Geometric `Data` or `HeteroData`, with edge attributes and masks."""
        return cls(**graph_arguments(data), positive=positive)

    @property
    def num_nodes(self) -> int:
        return self.features.shape[0]

    @property
    def num_features(self) -> int:
        return self.features.shape[1]

    @property
    def num_edges(self) -> int:
        """The number of undirected edges in the plain view."""
        return self.edge_index.shape[1] // 2

    @cached_property
    def x(self) -> np.ndarray:
        """The raw features, dense."""
        return read_only(dense(self.features))

    @cached_property
    def edges(self) -> Edges:
        """The edges as given. A plain graph lists each of its edges once."""
        if self._edges is not None:
            return self._edges
        edges = Edges(self.edge_index[:, self.edge_index[0] < self.edge_index[1]])
        read_only(edges.index)
        return edges

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        """What it holds beyond the plain view.

        Any of "direction", "weights", "repeats", "times", "edge types", "edge columns" and
        "node kinds".
        """
        of_edges = () if self._edges is None else self._edges.attributes
        return of_edges if self.kinds is None else (*of_edges, "node kinds")

    def adjacency(self, weighted: bool = False) -> sparse.csr_array:
        """A new symmetric matrix, whose entries are in the order of `edge_index`.

        They are 1 or, if `weighted`, the total weight of the edges between two nodes in either
        direction. An edge with no weight counts 1. A negative weight, such as a bad rating, is
        no sign that two nodes are alike and counts 0, so an entry may be a stored zero.
        """
        source, target = self.edge_index
        index = sparse.get_index_dtype(maxval=max(len(target), self.num_nodes))
        starts = np.searchsorted(source, np.arange(self.num_nodes + 1)).astype(index)
        values = self._weights.copy() if weighted else np.ones(len(target), np.float32)
        return sparse.csr_array((values, target.astype(index), starts), (self.num_nodes,) * 2)

    def column_at(self, feature: int) -> Column | None:
        """The named column that a feature belongs to."""
        return next((column for column in self.columns if feature in column.indices), None)

    def feature_name(self, feature: int) -> str:
        """A feature in the user's words: `age`, `country = FR` or `"neural" in abstract`."""
        column = self.column_at(feature)
        if column is None:
            return f"feature {feature}"
        if column.kind == "number":
            return column.name
        level = column.levels[feature - column.start]
        if column.kind == "words":
            return f'"{level}" in {column.name}'
        return f"{column.name} = {level}"

    def labels(self) -> np.ndarray:
        """`y`, for callers that cannot do without it."""
        if self.y is None:
            raise UsageError("The graph has no labels (y), so nothing can be scored on it.")
        return self.y

    def positive_mask(self) -> np.ndarray:
        """Whether each node is of the positive class, or of one of them."""
        return np.isin(self.labels(), np.asarray(self.positive))

    def without_labels(self) -> Graph:
        """The graph that a method sees."""
        return self._replace(y=None, positive=None, splits=())

    def without_edges(self) -> Graph:
        return self.with_edges(None)

    def with_edges(self, edge_index: Any) -> Graph:
        """The same nodes with other edges: an array or an `Edges`."""
        return self._replace(**_edge_fields(edge_index, self.num_nodes))

    def with_features(self, x: Any, columns: Iterable[Column] | None = None) -> Graph:
        """The same graph with other features, in the same columns unless others are given."""
        features, columns = _features(x), self.columns if columns is None else columns
        if features.shape[0] != self.num_nodes:
            raise UsageError(f"x must have {self.num_nodes} rows, not {features.shape[0]}.")
        return self._replace(features=features, columns=_columns(columns, features.shape[1]))

    def with_labels(self, y: Any, positive: int | Sequence[int] | None = None) -> Graph:
        return self._replace(**_label_fields(y, positive, self.num_nodes))

    def with_positive(self, positive: int | Sequence[int]) -> Graph:
        """The same graph with another positive class, or with several merged."""
        return self._replace(positive=_positive_classes(self.labels(), positive))

    def subgraph(self, nodes: np.ndarray) -> Graph:
        """The subgraph that the node indices induce."""
        edges: Edges | np.ndarray
        if self._edges is None:
            edges = np.stack(self.adjacency()[nodes][:, nodes].nonzero())
        else:
            kept = np.arange(self.num_nodes)[nodes]
            numbers = np.full(self.num_nodes, -1)
            numbers[kept] = np.arange(len(kept))
            edges = self._edges.renumbered(numbers)
        return Graph(
            self.features[nodes],
            edges,
            None if self.y is None else self.y[nodes],
            self.positive,
            kinds=None if self.kinds is None else self.kinds.take(nodes),
            columns=self.columns,
            splits=[[mask[nodes] for mask in split] for split in self.splits],
        )

    @cached_property
    def digest(self) -> str:
        """A hash of the content, whichever files or formats it came from."""
        description: tuple = (self.features.shape, self.positive)
        if names := self._names():
            description += (json.dumps(names),)
        return digest_of(description, self._arrays().values())

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The whole graph as arrays that `numpy.savez` stores without pickling."""
        header = {"shape": self.features.shape, "positive": self.positive, **self._names()}
        splits = np.array(self.splits, bool).reshape(-1, len(FixedSplit._fields), self.num_nodes)
        return {**self._arrays(), "splits": splits, "header": np.array(json.dumps(header))}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Graph:
        """The graph that `to_arrays` gave."""
        header = json.loads(str(arrays["header"]))
        if "x" in arrays:
            x: Matrix = arrays["x"]
        else:
            parts = (arrays["data"], arrays["indices"], arrays["indptr"])
            x = sparse.csr_array(parts, shape=tuple(header["shape"]))
        graph = cls(
            x,
            y=arrays.get("y"),
            positive=header["positive"],
            kinds=Categories(arrays["kinds"], header["kinds"]) if "kinds" in header else None,
            columns=[Column(*fields) for fields in header.get("columns", ())],
            splits=arrays["splits"],
        )
        edges = Edges.restore(header["edges"], arrays) if "edges" in header else None
        return graph._replace(edge_index=arrays["edge_index"], _edges=edges)

    def __repr__(self) -> str:
        size = f"{self.num_nodes} nodes, {self.num_edges} edges, {self.num_features} features"
        return f"Graph({', '.join([size, *self.attributes])})"

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in STATE}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._freeze()

    def _replace(self, **fields: Any) -> Graph:
        changed = copy.copy(self)
        changed.__setstate__(fields)
        return changed

    @cached_property
    def _weights(self) -> np.ndarray:
        source, target = self.edge_index
        if self._edges is None:
            return np.ones(len(source), np.float32)
        index, weight = self._edges.index, self._edges.weight
        links = index[0] != index[1]
        keys = pack(index.min(axis=0)[links], index.max(axis=0)[links])
        strength = None if weight is None else np.maximum(weight[links], 0)
        totals = np.bincount(np.unique(keys, return_inverse=True)[1], strength)
        upper, lower = source < target, source > target
        shape = (self.num_nodes,) * 2
        mirrored = sparse.csr_array((totals, (target[upper], source[upper])), shape=shape)
        weights = np.empty(len(source), np.float32)
        weights[upper], weights[lower] = totals, mirrored.data
        return weights

    def _names(self) -> dict[str, Any]:
        """What describes the attributes, apart from their arrays. Empty for a plain graph."""
        names = {
            "kinds": self.kinds and self.kinds.names,
            "columns": self.columns,
            "edges": None if self._edges is None else self._edges.header(),
        }
        return {key: value for key, value in names.items() if value}

    def _arrays(self) -> dict[str, np.ndarray]:
        x = self.features
        if isinstance(x, np.ndarray):
            arrays = {"x": x}
        else:
            arrays = {"data": x.data, "indices": x.indices, "indptr": x.indptr}
        arrays["edge_index"] = self.edge_index
        if self.y is not None:
            arrays["y"] = self.y
        if self.kinds is not None:
            arrays["kinds"] = self.kinds.codes
        if self._edges is not None:
            arrays |= {"index": self._edges.index, **self._edges.values()}
        return arrays

    def _freeze(self) -> None:
        for array in [*self._arrays().values(), *(mask for each in self.splits for mask in each)]:
            read_only(array)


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


def _edge_fields(edges: Any, num_nodes: int) -> dict[str, Any]:
    index = edges.index if isinstance(edges, Edges) else as_edge_index(edges)
    if index.size and index.max() >= num_nodes:
        raise UsageError(
            f"edge_index holds nodes {index.min()} to {index.max()}, "
            f"but x has rows 0 to {num_nodes - 1}."
        )
    rich = isinstance(edges, Edges) and index.size and edges.attributes
    return {"edge_index": plain_edge_index(index), "_edges": edges if rich else None}


def _label_fields(y: Any, positive: Any, num_nodes: int) -> dict[str, Any]:
    if y is None:
        return {"y": None, "positive": None}
    y = as_array(y)
    if y.shape not in {(num_nodes,), (num_nodes, 1)}:
        raise UsageError(f"y must hold one class for each of {num_nodes} nodes, not {y.shape}.")
    y = whole_numbers(y, "y").astype(np.int64).ravel()
    if y.min() < UNKNOWN or y.max() == UNKNOWN:
        raise UsageError("y must hold classes from 0 up, with -1 for unknown.")
    return {"y": y, "positive": _positive_classes(y, positive)}


def _positive_classes(y: np.ndarray, chosen: int | Sequence[int] | None) -> int | tuple[int, ...]:
    classes, counts = np.unique(y[y != UNKNOWN], return_counts=True)
    if chosen is None:
        return 1 if classes[-1] == 1 else int(classes[counts.argmax()])
    merged = np.unique(np.asarray(chosen))
    absent = [label for label in merged if label not in classes]
    if absent or not merged.size:
        raise UsageError(
            f"No node has class {absent[0] if absent else chosen}. "
            f"Choose from: {', '.join(map(str, classes))}."
        )
    return int(merged[0]) if len(merged) == 1 else tuple(map(int, merged))


def _columns(columns: Iterable[Column], num_features: int) -> tuple[Column, ...]:
    checked = tuple(Column(c.name, c.kind, int(c.start), tuple(c.levels)) for c in columns)
    for column in checked:
        if column.start < 0 or column.indices.stop > num_features:
            raise UsageError(f"The column {column.name} lies outside the {num_features} features.")
    return checked


def _split(masks: Sequence[Any], num_nodes: int) -> FixedSplit:
    parts = [np.array(as_array(mask), bool) for mask in masks]
    if [part.shape for part in parts] != [(num_nodes,)] * len(FixedSplit._fields):
        raise UsageError(f"A split is three masks of {num_nodes} nodes: train, validation, test.")
    return FixedSplit(*parts)
