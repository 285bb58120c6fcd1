"""PyTorch Geometric's `Data` and `HeteroData`, as the arguments of a `Graph`."""

from typing import Any

import numpy as np
from scipy import sparse

from pubench.core.arrays import Categories, as_array
from pubench.core.edges import Edges, as_edge_index
from pubench.core.errors import UsageError

MASKS = ("train_mask", "val_mask", "test_mask")
ROLES = {
    "weight": ("edge_weight", "weight"),
    "time": ("edge_time", "time", "timestamp", "t"),
    "type": ("edge_type",),
}


def graph_arguments(data: Any) -> dict[str, Any]:
    """`x`, `edge_index`, `y`, `kinds` and `splits`. Each is None or empty if the data lack it."""
    if hasattr(data, "node_types"):
        return _heterogeneous(data)
    index, values = _edge_values(data)
    return {
        "x": data.x,
        "edge_index": _edges(index, values),
        "y": data.y,
        "kinds": getattr(data, "node_type", None),
        "splits": splits_of(data, data.num_nodes),
    }


def _edge_values(store: Any) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The edges, and every numeric attribute that has a row for each of them."""
    values = {}
    index = getattr(store, "edge_index", None)
    if index is None and ("adj_t" in store or "adj" in store):
        index, weight = entries(store["adj_t" if "adj_t" in store else "adj"])
        index = index[::-1] if "adj_t" in store else index
        if weight is not None and (weight != 1).any():
            values["edge_weight"] = weight
    index = as_edge_index(index)
    for name in sorted(store.keys()):
        if name == "edge_index" or "label" in name or name.endswith("mask"):
            continue
        if not hasattr(store[name], "shape") or not store.is_edge_attr(name):
            continue
        array = as_array(store[name])
        if array.dtype.kind in "biuf" and len(array) == index.shape[1] > 0 and name != "y":
            columns = array.reshape(len(array), -1).T
            names = [name] if len(columns) == 1 else [f"{name}[{i}]" for i in range(len(columns))]
            values |= dict(zip(names, columns, strict=True))
    return index, values


def entries(matrix: Any) -> tuple[np.ndarray, np.ndarray | None]:
    if hasattr(matrix, "coo"):  # torch_sparse
        rows, columns, weight = matrix.coo()
        index = np.stack([as_array(rows), as_array(columns)])
        return index, None if weight is None else as_array(weight)
    matrix = matrix.to_sparse_coo().coalesce()
    return as_array(matrix.indices()), as_array(matrix.values())


def _edges(index: np.ndarray, values: dict[str, Any]) -> Edges:
    roles: dict[str, Any] = {}
    for role, names in ROLES.items():
        if name := next((name for name in names if name in values), None):
            roles |= {role: values.pop(name), f"{role}_name": name}
    if "weight" not in roles and "edge_attr" in values:  # a single column
        roles |= {"weight": values.pop("edge_attr"), "weight_name": "edge_attr"}
    return Edges(index, directed=None, columns=values, **roles)


def splits_of(store: Any, nodes: int) -> list[tuple[np.ndarray, ...]]:
    """Masks may be `[nodes]` or `[nodes, splits]`, and one mask may serve every split."""
    if "train_mask" not in store or "test_mask" not in store:
        return []
    masks = [as_array(store[name]) if name in store else np.zeros(nodes, bool) for name in MASKS]
    if any(len(mask) != nodes for mask in masks):  # they split edges, or they are indices
        return []
    columns = np.broadcast_arrays(*(mask.reshape(nodes, -1).T for mask in masks))
    return list(zip(*columns, strict=True))


def _heterogeneous(data: Any) -> dict[str, Any]:
    """Kinds follow each other in the order of `node_types`, each with features of its own."""
    stores = {kind: data[kind] for kind in data.node_types}
    sizes = [store.num_nodes for store in stores.values()]
    if None in sizes:
        raise UsageError("Give each node type of the HeteroData an x or a num_nodes.")
    starts = dict(zip(stores, np.cumsum([0, *sizes]), strict=False))
    blocks = [
        sparse.csr_array(as_array(store.x).astype(np.float32) if "x" in store else np.ones((n, 1)))
        for store, n in zip(stores.values(), sizes, strict=True)
    ]
    arguments = {
        "x": sparse.block_diag(blocks, format="csr"),
        "edge_index": _relations(data, starts),
        "y": None,
        "kinds": Categories(np.repeat(np.arange(len(sizes)), sizes), tuple(stores)),
        "splits": [],
    }
    labeled = [kind for kind, store in stores.items() if "y" in store]
    if len(labeled) > 1:
        raise UsageError(f"The node types {' and '.join(labeled)} have labels (y). Keep one's.")
    for kind in labeled:
        margins = (starts[kind], sum(sizes) - starts[kind] - stores[kind].num_nodes)
        y = as_array(stores[kind].y).astype(np.float64).ravel()
        arguments["y"] = np.pad(y, margins, constant_values=-1)
        arguments["splits"] = [
            [np.pad(mask, margins) for mask in split] for split in splits_of(stores[kind], len(y))
        ]
    return arguments


def _relations(data: Any, starts: dict[str, int]) -> Edges | None:
    """All edge types in one list, less the mirror images that `ToUndirected` adds."""
    indices, tables, names = [], [], []
    for source, name, target in data.edge_types:
        if name.startswith("rev_") and (target, name[4:], source) in data.edge_types:
            continue
        index, values = _edge_values(data[source, name, target])
        indices.append(index + np.array([[starts[source]], [starts[target]]]))
        tables.append(values)
        names.append(f"{source} {name} {target}")
    if not indices:
        return None
    counts = [index.shape[1] for index in indices]
    joined: dict[str, Any] = {}
    for name in sorted(set().union(*tables)):
        absent = 1.0 if name in (*ROLES["weight"], "edge_attr") else 0.0
        parts = zip(tables, counts, strict=True)
        joined[name] = np.concatenate([table.get(name, np.full(n, absent)) for table, n in parts])
    if len(names) > 1:
        joined["edge_type"] = Categories(np.repeat(np.arange(len(names)), counts), tuple(names))
    return _edges(np.concatenate(indices, axis=1), joined)
