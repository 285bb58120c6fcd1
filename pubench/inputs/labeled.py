"""A user's tables with a column of labels, as a graph to benchmark on."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pubench.core.errors import UsageError
from pubench.core.graph import UNKNOWN, Graph
from pubench.inputs import ids, keys, sources
from pubench.inputs.assembly import build_graph
from pubench.inputs.features import read_features
from pubench.inputs.labels import Labels, label_column, read_labels
from pubench.inputs.network import read_network
from pubench.inputs.nodes import Nodes
from pubench.inputs.notes import Notes, examples
from pubench.inputs.options import LabeledOptions
from pubench.inputs.table import Table


def read_labeled(options: LabeledOptions, notes: Notes) -> Graph:
    network = read_network(options.edges, options.nodes, options, notes)
    nodes = network.nodes
    if options.labels is not None:
        labels, column = _from_file(options.labels, nodes, options, notes)
        table = nodes.table
        copies = [at for at in nodes.feature_columns if table and table.name(at) == column]
    elif nodes.table is not None:
        copies = [label_column(nodes.table, options.label, nodes.id_column, only_labels=False)]
        labels = read_labels(nodes.table, copies[0], options.positive)
    else:
        raise UsageError("A dataset needs labels. Give --labels FILE, or a node table with them.")
    nodes = replace(nodes, feature_columns=[c for c in nodes.feature_columns if c not in copies])
    if nodes.table is not None and not options.features:
        _check_no_copy(nodes.table, nodes.feature_columns, labels.y)
    if labels.names:
        numbered = ", ".join(f"{number} = {name}" for number, name in enumerate(labels.names[:20]))
        notes.warnings.append(f"Classes are numbered by alphabet: {numbered}")
    graph = build_graph(network, read_features(nodes, options, None, notes), notes)
    return Graph(graph.features, graph.edge_index, labels.y, labels.positive)


def _from_file(
    path: Path, nodes: Nodes, options: LabeledOptions, notes: Notes
) -> tuple[Labels, str]:
    """The label of every node, and the name of their column if it has one."""
    table = sources.read_table(path, "labels", options.separator, notes)
    table, key = keys.keyed(table, nodes, options.positives_column, notes)
    at = label_column(table, options.label, key, only_labels=True)
    if at == key:
        raise UsageError(f"{path} needs a column of ids beside its labels. Call it id.")
    rows = keys.match_rows(table, key, nodes, "labels", notes)
    table, rows = table.rows(np.flatnonzero(rows >= 0)), rows[rows >= 0]
    labels = read_labels(table, at, options.positive)
    y = np.full(len(nodes.ids), UNKNOWN)
    y[rows] = labels.y
    if (clashing := y[rows] != labels.y).any():
        some = examples(nodes.ids.take(rows[clashing]).to_pylist())
        raise UsageError(f"{path} gives different labels to the same id: {some}.")
    return replace(labels, y=y), table.name(at) if table.names else ""


def _check_no_copy(table: Table, columns: list[int], y: np.ndarray) -> None:
    """A column that is the labels in other words would hand every method the answers."""
    known = np.flatnonzero(y != UNKNOWN)
    classes, first, rank = np.unique(y[known], return_index=True, return_inverse=True)
    for at in columns:
        column = table.columns[at]
        words = ids.as_text(column.take(known[first]))
        if len(words.unique()) == len(classes) and ids.as_text(column.take(known)).equals(
            words.take(rank)
        ):
            raise UsageError(
                f"In {table.origin}, {table.describe(at)} repeats the labels. Give --exclude "
                f"{table.name(at)} or, to keep it, list the columns with --features COLUMNS."
            )
