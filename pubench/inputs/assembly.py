"""A user's graph with its known positives, ready for a method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pubench.core.errors import UsageError
from pubench.core.graph import Graph
from pubench.inputs import completion, leaks, sources
from pubench.inputs.features import Features, read_features
from pubench.inputs.ids import Text
from pubench.inputs.lists import read_list
from pubench.inputs.network import Network, read_network
from pubench.inputs.nodes import Nodes
from pubench.inputs.notes import Notes, counted, examples
from pubench.inputs.options import ReadOptions

MIN_POSITIVES = 5


@dataclass(frozen=True, eq=False)
class OwnGraph:
    graph: Graph
    ids: Text
    originals: Any
    """The ids in the type that they came in."""
    positive_mask: np.ndarray
    negative_mask: np.ndarray
    numeric: list[str]
    categorical: list[str]
    notes: Notes


def read_own(
    edges: Any, nodes: Any, positives: Any, negatives: Any, options: ReadOptions
) -> OwnGraph:
    notes = Notes()
    network = read_network(edges, nodes, options, notes)

    def mask(source: Any, role: str) -> np.ndarray:
        return read_list(_aligned(source, nodes), role, network.nodes, options, notes)

    positive = mask(positives, "positives")
    negative = np.zeros_like(positive) if negatives is None else mask(negatives, "negatives")
    _check_known(network.nodes, positive, negative)
    features = read_features(
        network.nodes, options, leaks.Known(positive, ~positive & ~negative), notes
    )
    if leaking := [name for name, why in notes.skipped_columns.items() if why == leaks.REASON]:
        notes.warnings.append(
            f"Left out {counted(len(leaking), 'column')} that {leaks.REASON} and would hide all "
            f"the others: {examples(leaking)}"
        )
    graph = build_graph(network, features, notes)
    if network.pairs is None:
        graph = Graph(graph.features, completion.similarity_edges(graph.features))
        notes.decisions.append(
            f"No edges: linked each node to its {completion.NEIGHBORS} nearest neighbours"
        )
    return OwnGraph(
        graph,
        network.nodes.ids,
        network.nodes.originals,
        positive,
        negative,
        features.numeric,
        features.categorical,
        notes,
    )


def build_graph(network: Network, features: Features, notes: Notes) -> Graph:
    """The graph, with features from its structure if it has no others."""
    pairs, matrix = network.pairs, features.matrix
    if matrix is None:
        if pairs is None:
            skipped = [f"{name} is {why}" for name, why in notes.skipped_columns.items()]
            raise UsageError(
                "There are no edges and no usable features"
                + (f": {examples(skipped)}." if skipped else ".")
            )
        matrix = completion.structural_features(pairs, len(network.nodes.ids))
        notes.decisions.append("No features: used the structure alone")
    graph = Graph(matrix, pairs)
    if pairs is not None:
        loops = int((pairs[0] == pairs[1]).sum())
        degrees = np.bincount(graph.edge_index[0], minlength=graph.num_nodes)
        notes.counts["self_loops"] = loops
        notes.counts["duplicate_edges"] = pairs.shape[1] - loops - graph.num_edges
        notes.counts["isolated_nodes"] = int((degrees == 0).sum())
    return graph


def _aligned(source: Any, nodes: Any) -> Any:
    """A boolean pandas series aligns with the node table's index, or else is indexed by id."""
    is_series = hasattr(source, "iloc") and not sources.is_frame(source)
    if not is_series or source.dtype.kind != "b":
        return source
    source = source.fillna(False).astype(bool)
    if sources.is_frame(nodes) and source.index.equals(nodes.index):
        return source
    if sources.is_frame(nodes) and _shares_index(source, nodes):  # say, since sorted or filtered
        return source.reindex(nodes.index)
    numbered = np.array_equal(source.index, np.arange(len(source)))
    return source if numbered and not sources.is_frame(nodes) else source.index[source]


def _shares_index(series: Any, frame: Any) -> bool:
    same_kind = series.index.names == frame.index.names and series.index.is_unique
    return bool(same_kind and frame.index.isin(series.index).all())


def _check_known(nodes: Nodes, positive: np.ndarray, negative: np.ndarray) -> None:
    if (both := positive & negative).any():
        raise UsageError(
            f"The positives and the negatives share {counted(int(both.sum()), 'node')}: "
            f"{examples(nodes.ids.filter(both).to_pylist())}. Remove each from one of the lists."
        )
    if (count := int(positive.sum())) < MIN_POSITIVES:
        raise UsageError(
            f"Too few known positives: found {count} among the nodes, and at least "
            f"{MIN_POSITIVES} are needed. List one id a line, or pass a mask of booleans."
        )
    if (left := int((~positive & ~negative).sum())) < 2:
        raise UsageError(
            f"All but {left} of the {len(positive):,} nodes are listed as known, so there is "
            "nothing to rank. List only the known positives."
        )
