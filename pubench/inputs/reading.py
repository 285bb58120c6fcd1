"""The ways in: a graph to rank, a dataset with labels, and a plain table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from pubench.core.errors import UsageError
from pubench.core.graph import UNKNOWN, Graph
from pubench.inputs import assembly, columns, encoding, graphs, headers, ids, leaks, lists, sources
from pubench.inputs.labels import read_labels
from pubench.inputs.network import Network, match_ids
from pubench.inputs.notes import Notes, counted, examples
from pubench.inputs.options import LabeledOptions, ReadOptions
from pubench.inputs.table import Text

MIN_POSITIVES = 5


@dataclass(frozen=True, eq=False)
class Inputs:
    """A user's graph with its known positives, ready for a method."""

    graph: Graph
    positive_mask: np.ndarray
    negative_mask: np.ndarray
    rankable: np.ndarray
    """The nodes of the kinds that the known positives are, these included."""
    notes: Notes
    network: Network

    @property
    def ids(self) -> Text:
        """The id of each node, as text. Two kinds of node may share ids."""
        return self.network.ids

    @property
    def originals(self) -> Any:
        """The ids in the type that they came in: an Arrow array or a list."""
        return self.network.originals

    def locate(self, values: Any) -> np.ndarray:
        """The index of the node with each of some ids, or -1."""
        return _locate(values, self.network, self.rankable)


def read_inputs(
    edges: Any,
    nodes: Any,
    positives: Any,
    negatives: Any,
    options: ReadOptions,
    reviewed: Sequence[str] = (),
) -> Inputs:
    """`reviewed` are the ids of nodes with a verdict: a column that marks them is a leak too."""
    notes = Notes()
    network = _read_network(edges, nodes, options, notes)
    positive = lists.read_list(
        lists.aligned(positives, nodes), "positives", network, options, notes
    )
    rankable, negative = network.of_same_kinds(positive), np.zeros_like(positive)
    if negatives is not None:
        negatives = lists.aligned(negatives, nodes)
        negative = lists.read_list(negatives, "negatives", network, options, notes, rankable)
    _check_known(network, positive, negative, rankable)
    seen = np.isin(np.arange(len(positive)), _locate(reviewed, network, rankable))
    known = leaks.Known(positive, rankable & ~(positive | negative | seen))
    graph = _encode_and_assemble(network, known, options, notes)
    if network.index is None:
        graph = assembly.with_similarity_edges(graph, notes)
    network = replace(network, nodes=None, index=None, edges=None, by_row=None)
    pa.default_memory_pool().release_unused()
    return Inputs(graph, positive, negative, rankable, notes, network)


def read_dataset(options: LabeledOptions, notes: Notes) -> Graph:
    """A graph with a class for each node, to benchmark on. It gets no edges that it lacks."""
    network = _read_network(options.edges, options.nodes, options, notes)
    y, classes, column = read_labels(network, options, notes)
    if nodes := network.nodes:
        features = [at for at in nodes.features if nodes.table.name(at) != column]
        network = replace(network, nodes=nodes._replace(features=features))
    positive = Graph(np.ones((len(y), 1)), None, y, classes).positive_mask()
    truth = leaks.Truth(positive, ~positive & (y != UNKNOWN))
    return _encode_and_assemble(network, truth, options, notes).with_labels(y, classes)


def read_table(source: Any, role: str, options: ReadOptions) -> dict[str, list[str]]:
    """Each column's cells by name or, with no header, by position. Blank cells are empty."""
    notes = Notes()
    table = sources.as_table(sources.open_source(source, role, notes), options.separator, notes)
    table = headers.with_plain_header(table, notes) if table.undecided else table
    return {table.name(at): table.text(at).to_pylist() for at in range(len(table.columns))}


def _read_network(edges: Any, nodes: Any, options: ReadOptions, notes: Notes) -> Network:
    opened = graphs.open_graph(edges, nodes, options, notes)
    edges, nodes = headers.with_headers(opened.edges, opened.nodes, options, notes)
    edges, nodes = columns.find_columns(edges, nodes, options, notes)
    return match_ids(opened, edges, nodes, options, notes)


def _encode_and_assemble(
    network: Network, known: leaks.Known, options: ReadOptions, notes: Notes
) -> Graph:
    pa.default_memory_pool().release_unused()
    features, attributes = [], {}
    if network.nodes is not None:
        described = known.at(network.described)
        features = encoding.node_features(network.nodes, options, described, notes)
    if network.edges is not None and network.index is not None:
        attributes = encoding.edge_attributes(network.edges, network.index, options, known, notes)
    edges = assembly.assemble_edges(network, attributes, options, notes)
    del attributes
    return assembly.assemble(network, features, edges, notes)


def _locate(values: Any, network: Network, among: np.ndarray) -> np.ndarray:
    text = ids.checked_text(sources.from_columns({"id": values}, "the list of ids"), 0)
    return network.locate(text, among)


def _check_known(
    network: Network, positive: np.ndarray, negative: np.ndarray, rankable: np.ndarray
) -> None:
    if (both := positive & negative).any():
        raise UsageError(
            f"The positives and the negatives share {counted(int(both.sum()), 'node')}: "
            f"{examples(network.ids.filter(both).to_pylist())}. Remove each from one of the lists."
        )
    if (count := int(positive.sum())) < MIN_POSITIVES:
        raise UsageError(
            f"Too few known positives: found {count} among the nodes, and at least "
            f"{MIN_POSITIVES} are needed. List one id a line, or pass a mask of booleans."
        )
    if (left := int((rankable & ~positive & ~negative).sum())) < 2:
        raise UsageError(
            f"All but {left} of the {rankable.sum():,} nodes of their kind are listed as known, so "
            "there is nothing to rank. List only the known positives."
        )
