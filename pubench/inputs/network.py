"""Nodes and the edges between them, from whatever the user has."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pubench.core.errors import UsageError
from pubench.core.graph import as_array
from pubench.inputs import ids, objects, sources
from pubench.inputs.edges import read_edges
from pubench.inputs.matching import match_edges, nodes_of
from pubench.inputs.nodes import Nodes, likely_id_column, open_nodes, read_nodes
from pubench.inputs.notes import Notes
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Table


@dataclass(frozen=True, eq=False)
class Network:
    nodes: Nodes
    pairs: np.ndarray | None
    """`[2, edges]` of row numbers, as they were listed. None if there is no edge table."""


def read_network(edges: Any, nodes: Any, options: ReadOptions, notes: Notes) -> Network:
    """Either may be None. A graph object, as `edges`, brings its nodes unless others are given."""
    if edges is None and nodes is None:
        raise UsageError("There is nothing to read. Give --edges FILE, --nodes FILE or both.")
    if not objects.is_table(edges) and edges is not None:
        if hasattr(edges, "node_types"):
            raise UsageError("The graph has several node types. Convert it with to_homogeneous().")
        if objects.is_networkx(edges):
            nodes = objects.networkx_nodes(edges, options, notes) if nodes is None else nodes
            edges = objects.networkx_edges(edges) if edges.number_of_edges() else None
        elif objects.is_pyg(edges):
            return _from_pyg(edges, nodes, options, notes)
        elif adjacency := objects.adjacency_edges(edges, notes):
            return _by_position(*adjacency, nodes, options, notes)
        else:
            edges = objects.pair_table(edges)
    return _by_id(edges, nodes, options, notes)


def _open_nodes(nodes: Any, options: ReadOptions, notes: Notes) -> Table | Nodes:
    if isinstance(nodes, Nodes):
        return nodes
    if not objects.is_table(nodes):
        return objects.matrix_nodes(nodes, options, notes)
    table = sources.read_table(nodes, "nodes", options.separator, notes)
    return open_nodes(table, options.id_column, notes)


def _by_id(edges: Any, nodes: Any, options: ReadOptions, notes: Notes) -> Network:
    if nodes is None and (options.id_column or options.features or options.exclude):
        raise UsageError(
            "Columns of a node table are chosen, but there is none. Give --nodes FILE."
        )
    opened = None if nodes is None else _open_nodes(nodes, options, notes)
    if objects.is_table(edges):
        edges = sources.read_table(edges, "edges", options.separator, notes)
    links = (
        None if edges is None else read_edges(edges, _likely_ids(opened, options), options, notes)
    )
    if isinstance(opened, Table):
        opened = read_nodes(opened, links.text if links else [], options, notes)
    if links is None:
        assert opened is not None
        return Network(opened, None)
    opened = opened or nodes_of(links, notes)
    return Network(opened, match_edges(links, opened, notes))


def _likely_ids(nodes: Table | Nodes | None, options: ReadOptions) -> ids.Text | None:
    if not isinstance(nodes, Table):
        return None if nodes is None else nodes.ids
    column = nodes.columns[likely_id_column(nodes, options.id_column)]
    return ids.as_text(column[1:] if nodes.undecided else column)


def _from_pyg(data: Any, nodes: Any, options: ReadOptions, notes: Notes) -> Network:
    names = ("edge_attr", "edge_weight")
    notes.unused_edge_columns += [name for name in names if getattr(data, name, None) is not None]
    pairs = None if data.edge_index is None else as_array(data.edge_index)
    return _by_position(pairs, data.num_nodes, data.x if nodes is None else nodes, options, notes)


def _by_position(
    pairs: np.ndarray | None, size: int, nodes: Any, options: ReadOptions, notes: Notes
) -> Network:
    """Edges between row numbers: row i of the nodes is node i."""
    opened = objects.numbered(size) if nodes is None else _open_nodes(nodes, options, notes)
    if isinstance(opened, Table):
        opened = read_nodes(opened, [], options, notes)
    if len(opened.ids) != size or "duplicate_nodes" in notes.counts:
        raise UsageError(
            f"The graph has {size:,} nodes, so it needs as many rows of distinct nodes, in the "
            f"same order. There are {len(opened.ids):,}."
        )
    return Network(opened, pairs if pairs is not None and pairs.size else None)
