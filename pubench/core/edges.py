"""A graph's edges as they were given: direction, repeats, weights, times, types and columns."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from pubench.core.arrays import Categories, as_array, as_categories, whole_numbers
from pubench.core.errors import UsageError

BLOCK = 1 << 16  # edges hashed at a time, so that the temporaries stay in the cache
MIXER = np.uint64(0x9E3779B97F4A7C15)


class Edges:
    """One row for each edge, with repeats and self-loops, sorted by ends and then by values.

    An undirected edge is one row, with its smaller end first. With `directed=None`, the edges are
    directed unless the direction says nothing: every edge is listed both ways with the same
    values (then one copy is kept), or the smaller end is always on the same side.
    """

    index: np.ndarray
    """`[2, edges]`, int32: the sources, then the targets."""
    directed: bool
    weight: np.ndarray | None
    """float32, of either sign."""
    time: np.ndarray | None
    """float64, later is larger. Dates are in seconds since 1970."""
    type: Categories | None
    columns: dict[str, np.ndarray]
    """Other numbers by name, float32."""
    weight_name: str
    """What the user calls the weight, such as "amount". Likewise `time_name` and `type_name`."""
    time_name: str
    type_name: str

    def __init__(
        self,
        index: Any,
        *,
        directed: bool | None = False,
        weight: Any = None,
        time: Any = None,
        type: Any = None,
        columns: Mapping[str, Any] | None = None,
        weight_name: str = "weight",
        time_name: str = "time",
        type_name: str = "type",
    ) -> None:
        self.index = as_edge_index(index).astype(np.int32, copy=False)
        count = len(self)
        self.weight = None if weight is None else _numbers(weight, count, weight_name, np.float32)
        self.time = None if time is None else _numbers(time, count, time_name, np.float64)
        self.type = None if type is None else as_categories(type, count, type_name)
        self.columns = {
            name: _numbers(values, count, name, np.float32)
            for name, values in (columns or {}).items()
        }
        self.weight_name, self.time_name, self.type_name = weight_name, time_name, type_name
        if directed is None and self._listed_both_ways():
            self._keep(np.flatnonzero(self.source <= self.target))
        if directed is None:
            directed = goes_both_ways(self.index)
        self.directed = directed
        self._sort()

    @property
    def source(self) -> np.ndarray:
        return self.index[0]

    @property
    def target(self) -> np.ndarray:
        return self.index[1]

    def __len__(self) -> int:
        return self.index.shape[1]

    @property
    def attributes(self) -> tuple[str, ...]:
        """What these edges hold that a plain undirected graph does not."""
        repeated = (self.index[:, 1:] == self.index[:, :-1]).all(axis=0)
        held = {
            "direction": self.directed,
            "weights": self.weight is not None,
            "repeats": (repeated & (self.source != self.target)[1:]).any(),
            "times": self.time is not None,
            "edge types": self.type is not None,
            "edge columns": bool(self.columns),
        }
        return tuple(name for name, present in held.items() if present)

    def values(self) -> dict[str, np.ndarray]:
        """Every array that has one value for each edge."""
        codes = None if self.type is None else self.type.codes
        fixed = {"weight": self.weight, "time": self.time, "type": codes}
        present = {name: array for name, array in fixed.items() if array is not None}
        return present | {f"column{at}": array for at, array in enumerate(self.columns.values())}

    def header(self) -> dict[str, Any]:
        """Everything but the arrays, as plain values."""
        names = {name: vars(self)[name] for name in ("weight_name", "time_name", "type_name")}
        types = self.type and self.type.names
        return {"directed": self.directed, **names, "type": types, "columns": list(self.columns)}

    @classmethod
    def restore(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Edges:
        """The edges that had this `header()`, from their `index` and `values()`."""
        edges = cls.__new__(cls)
        vars(edges).update(header)
        edges.index = arrays["index"]
        edges.weight, edges.time = arrays.get("weight"), arrays.get("time")
        edges.type = header["type"] and Categories(arrays["type"], tuple(header["type"]))
        edges.columns = {name: arrays[f"column{at}"] for at, name in enumerate(header["columns"])}
        return edges

    def renumbered(self, numbers: np.ndarray) -> Edges:
        """The edges with node `i` as `numbers[i]`, less those at a node whose number is -1."""
        edges = copy.copy(self)
        edges.index = numbers.astype(np.int32)[self.index]
        edges._keep(np.flatnonzero((edges.index >= 0).all(axis=0)))
        edges._sort()
        return edges

    def undirected(self) -> Edges:
        if not self.directed:
            return self
        edges = copy.copy(self)
        edges.directed = False
        edges._sort()
        return edges

    def _listed_both_ways(self) -> bool:
        """Whether turning every edge round gives the same rows, judged by sums of their hashes."""
        difference = np.zeros(1, np.uint64)
        for start in range(0, len(self), BLOCK):
            rows = slice(start, start + BLOCK)
            source, target = self.index[:, rows]
            values = [array[rows] for array in self.values().values()]
            difference += _hashes(source, target, *values).sum(keepdims=True)
            difference -= _hashes(target, source, *values).sum(keepdims=True)
        return not difference.any()

    def _keep(self, rows: np.ndarray) -> None:
        self.index = self.index.take(rows, axis=1)
        self._keep_values(rows)

    def _keep_values(self, rows: np.ndarray) -> None:
        self.weight = None if self.weight is None else self.weight[rows]
        self.time = None if self.time is None else self.time[rows]
        self.type = None if self.type is None else self.type.take(rows)
        self.columns = {name: array[rows] for name, array in self.columns.items()}

    def _sort(self) -> None:
        first, second = self.index if self.directed else (self.index.min(0), self.index.max(0))
        keys = pack(first, second)
        del first, second
        if values := list(self.values().values()):
            order = np.argsort(keys)
            keys = keys[order]
            same = keys[1:] == keys[:-1]
            tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
            rows = order[tied]
            order[tied] = rows[np.lexsort([*(array[rows] for array in values), keys[tied]])]
            self._keep_values(order)
        else:
            keys.sort()
        self.index = unpack(keys, np.int32)


def as_edge_index(edge_index: Any) -> np.ndarray:
    """A checked `[2, edges]` array of node indices."""
    if edge_index is None or (edges := as_array(edge_index)).size == 0:
        return np.empty((2, 0), np.int64)
    if edges.ndim != 2 or len(edges) != 2:
        raise UsageError(f"edge_index must have shape [2, edges], not {list(edges.shape)}.")
    edges = whole_numbers(edges, "edge_index")
    if edges.min() < 0 or edges.max() > np.iinfo(np.int32).max:
        raise UsageError(
            f"edge_index holds nodes {edges.min()} to {edges.max()}, but must hold rows of x."
        )
    return edges


def goes_both_ways(index: np.ndarray) -> bool:
    """Whether some edges lead to a larger node and others to a smaller."""
    return bool((index[0] < index[1]).any() and (index[0] > index[1]).any())


def plain_edge_index(index: np.ndarray) -> np.ndarray:
    """Every edge once in each direction, sorted, without self-loops."""
    source, target = index
    keys: np.ndarray = np.empty((2, len(source)), np.int64)
    pack(source, target, out=keys[0])
    pack(target, source, out=keys[1])
    keys[:, source == target] = -1
    keys = keys.ravel()
    keys.sort()
    keys = keys[np.searchsorted(keys, 0) :]
    if not (first := keys[1:] != keys[:-1]).all():
        keys = keys[np.r_[True, first]]
    return unpack(keys, np.int64)


def pack(source: np.ndarray, target: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """One integer for each pair, which sorts as the pair does."""
    keys = np.left_shift(source, 32, dtype=np.int64, out=out)
    keys |= target
    return keys


def unpack(keys: np.ndarray, dtype: type) -> np.ndarray:
    index: np.ndarray = np.empty((2, len(keys)), dtype)
    np.right_shift(keys, 32, out=index[0], casting="unsafe")
    np.bitwise_and(keys, 0xFFFFFFFF, out=index[1], casting="unsafe")
    return index


def _hashes(*columns: np.ndarray) -> np.ndarray:
    hashes = np.ones(len(columns[0]), np.uint64)
    for column in columns:
        hashes ^= column.astype(np.float64).view(np.uint64)
        for _ in range(2):
            hashes ^= hashes >> np.uint64(32)
            hashes *= MIXER
    return hashes


def _numbers(values: Any, count: int, name: str, dtype: type) -> np.ndarray:
    numbers = as_array(values)
    if numbers.shape not in {(count,), (count, 1)} or numbers.dtype.kind not in "biuf":
        raise UsageError(
            f"{name} must hold one number for each of {count} edges, "
            f"not {numbers.dtype} of shape {numbers.shape}."
        )
    with np.errstate(over="ignore"):
        numbers = numbers.astype(dtype, copy=False).ravel()
    if not np.isfinite(numbers).all():
        raise UsageError(f"The edges' {name} holds NaN or infinite values. Fill them in first.")
    return numbers
