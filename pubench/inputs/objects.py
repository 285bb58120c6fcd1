"""Graphs and matrices in memory: SciPy, NumPy, torch, NetworkX and PyTorch Geometric."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from pubench.core.errors import UsageError
from pubench.core.graph import as_array
from pubench.inputs import sources
from pubench.inputs.nodes import Nodes, read_nodes
from pubench.inputs.notes import Notes
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Table


def is_table(source: Any) -> bool:
    return sources.is_path(source) or sources.is_frame(source)


def is_networkx(source: Any) -> bool:
    return hasattr(source, "adj") and hasattr(source, "nodes") and hasattr(source, "is_directed")


def is_pyg(source: Any) -> bool:
    return hasattr(source, "edge_index") and hasattr(source, "num_nodes")


def numbered(count: int) -> Nodes:
    """Nodes whose ids are their row numbers."""
    rows = pa.array(np.arange(count))
    return Nodes(rows.cast(pa.string()), rows)


def matrix_nodes(x: Any, options: ReadOptions, notes: Notes) -> Nodes:
    """Numbered nodes from a matrix of features, one row a node."""
    x = sparse.csr_array(x) if sparse.issparse(x) else as_array(x)
    if x.ndim != 2 or x.dtype.kind not in "biuf":
        raise UsageError(
            "The nodes must be a path, a data frame, or a matrix of numbers with one row a node."
        )
    nodes = numbered(x.shape[0])
    table = Table("the matrix of features", [nodes.ids] * x.shape[1])
    kept = table.find_all(options.features) or set(range(x.shape[1]))
    kept -= table.find_all(options.exclude)
    if isinstance(x, np.ndarray) and (options.categorical or not np.isfinite(x).all()):
        table = replace(table, columns=[pa.chunked_array([column]) for column in x.T])
        return replace(nodes, table=table, feature_columns=sorted(kept))
    notes.skipped_columns |= {str(at + 1): "excluded" for at in range(x.shape[1]) if at not in kept}
    return replace(nodes, matrix=x if len(kept) == x.shape[1] else x[:, sorted(kept)])


def networkx_nodes(graph: Any, options: ReadOptions, notes: Notes) -> Nodes:
    """The graph's nodes, with their attributes as columns."""
    originals = list(graph.nodes)
    if len(set(map(str, originals))) < len(originals):
        raise UsageError("Ids are text, and two nodes of the graph have the same text.")
    attributes = [data for _, data in graph.nodes(data=True)]
    keys = dict.fromkeys(key for data in attributes for key in data)
    columns = {str(key): [data.get(key) for data in attributes] for key in keys}
    named = "(node)"  # no attribute is taken for the ids
    table = sources.from_columns({named: list(map(str, originals))} | columns, "the graph")
    nodes = read_nodes(
        replace(table, hidden=1), [], options.model_copy(update={"id_column": named}), notes
    )
    return replace(nodes, originals=originals)


def networkx_edges(graph: Any) -> Table:
    """The graph's edges. Their attributes become empty columns, to be named as unused."""
    edges = list(graph.edges(data=True))
    columns = {str(key): [None] * len(edges) for key in {key for *_, data in edges for key in data}}
    ends = {name: [str(edge[at]) for edge in edges] for at, name in enumerate(("source", "target"))}
    return sources.from_columns(dict(sorted(columns.items())) | ends, "the graph")


def adjacency_edges(source: Any, notes: Notes) -> tuple[np.ndarray, int] | None:
    """The edges and the size of a square matrix. None for a list of pairs."""
    if not sparse.issparse(source):
        if getattr(source, "is_sparse", False):  # torch, which must not be made dense
            entries = source.coalesce().cpu()
            source = sparse.coo_array((entries.values(), tuple(entries.indices())), source.shape)
        elif getattr(source, "ndim", 0) == 2 and source.shape[0] == source.shape[1] > 2:
            source = as_array(source)
        else:
            return None
    matrix = sparse.csr_array(source)
    if matrix.shape[0] != matrix.shape[1]:
        raise UsageError(f"An adjacency matrix must be square, not of shape {matrix.shape}.")
    if not np.isin(matrix.data, (0, 1)).all():
        notes.unused_edge_columns.append("weights")
    return np.stack(matrix.nonzero()), matrix.shape[0]


def pair_table(source: Any) -> Table:
    """An edge table from `[2, edges]` or from a sequence of pairs."""
    if hasattr(source, "shape"):
        pairs = as_array(source)
        pairs = pairs.T if pairs.ndim == 2 and len(pairs) == 2 else pairs
    else:
        pairs = np.array(list(source) if hasattr(source, "__iter__") else [], dtype=object)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise UsageError(
            "The edges must be a path, a data frame, pairs of ids, an adjacency matrix, a NetworkX "
            f"graph or PyG data, not {type(source).__name__} of shape {pairs.shape}."
        )
    return sources.from_columns({"source": pairs[:, 0], "target": pairs[:, 1]}, "the edge list")
