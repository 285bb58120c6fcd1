"""The parts as one `Graph`: the edges' direction, and the half of a graph that is missing."""

from typing import Any

import numpy as np
import pyarrow.compute as pc
from scipy import linalg, sparse

from pubench.core.arrays import Matrix, dense
from pubench.core.edges import Edges, goes_both_ways
from pubench.core.errors import UsageError
from pubench.core.features import is_bag_of_words, mixes_scales, scale_features
from pubench.core.graph import Column, Graph
from pubench.core.neighbors import knn_edges
from pubench.inputs.encoding import Block, indicators
from pubench.inputs.network import Network
from pubench.inputs.notes import Notes, examples
from pubench.inputs.options import ReadOptions

COORDINATES = 32
NEIGHBORS = 10


def assemble_edges(
    network: Network, attributes: dict[str, Any], options: ReadOptions, notes: Notes
) -> Edges | None:
    """Directed, unless the user or the format says otherwise, or the direction only sorts ids."""
    if network.index is None:
        return None
    if network.by_row is not None:
        return network.by_row.undirected() if options.undirected else network.by_row
    forced = options.undirected is False
    edges = Edges(network.index, directed=True if forced else None, **attributes)
    if forced or options.undirected or network.directed is False:
        return edges if forced else edges.undirected()
    if len(edges) < network.index.shape[1]:
        reason = "each is listed both ways"
    elif not edges.directed or _follows_alphabet(edges, network):
        reason = "the smaller id is always at the same end"
    elif not network.directed and edges.time is None and not _has_cycle(edges, len(network.ids)):
        reason = "they all follow one order of the nodes"
    else:
        return edges
    notes.decisions.append(f"Read the edges as undirected, since {reason} (see --directed)")
    return edges.undirected()


def _follows_alphabet(edges: Edges, network: Network) -> bool:
    rows = edges.index[:, :: len(edges) // 1000 + 1]
    if goes_both_ways(np.array([network.ids.take(end).to_pylist() for end in rows])):
        return False  # a few rows usually settle it, and spare sorting the ids
    return not goes_both_ways(np.asarray(pc.rank(network.ids)).astype(np.int32)[edges.index])


def _has_cycle(edges: Edges, size: int) -> bool:
    from scipy.sparse.csgraph import connected_components

    for step in sorted({len(edges) // (2 * size) + 1, 1}, reverse=True):  # a part often has one
        source, target = edges.index[:, ::step]
        matrix = sparse.csr_array((np.ones(len(source), bool), (source, target)), (size, size))
        if connected_components(matrix, connection="strong", return_labels=False) < size:
            return True
    return False


def assemble(network: Network, blocks: list[Block], edges: Edges | None, notes: Notes) -> Graph:
    """The graph, with features from its structure if it has no others."""
    size = len(network.ids)
    if not blocks and edges is None:
        skipped = examples(f"{name} is {why}" for name, why in notes.skipped_columns.items())
        raise UsageError(
            f"There are no edges and no usable features: {skipped or 'no column varies'}."
        )
    graph = Graph(np.ones((size, 1)), edges, kinds=network.kinds)
    blocks = [_for_all_nodes(block, network.described, size) for block in blocks]
    if not blocks:
        blocks = _structural_features(graph)
        notes.made.add("feature")
        notes.decisions.append(f"No features to read: made {len(blocks)} from the structure alone")
    if network.kinds is not None and (network.nodes is None or len(network.described) < size):
        blocks.append(indicators("kind of node", network.kinds))
    if edges is not None and network.index is not None:
        loops = int((edges.source == edges.target).sum())
        repeats = network.index.shape[1] - loops - graph.num_edges
        degrees = np.diff(np.searchsorted(graph.edge_index[0], np.arange(size + 1)))
        notes.counts |= {"self_loops": loops, "duplicate_edges": repeats}
        notes.counts["isolated_nodes"] = int((degrees == 0).sum())
    starts = np.cumsum([0, *(block.matrix.shape[1] for block in blocks)])
    columns = [
        b.column._replace(start=at) for b, at in zip(blocks, starts, strict=False) if b.column
    ]
    return graph.with_features(_joined([block.matrix for block in blocks]), columns)


def _joined(matrices: list[Matrix]) -> Matrix:
    if len(matrices) == 1:
        return matrices[0]
    stored = sum(matrix.size for matrix in matrices)
    if 5 * stored >= sum(matrix.shape[0] * matrix.shape[1] for matrix in matrices):
        return np.concatenate([dense(matrix).T for matrix in matrices], dtype=np.float32).T
    return sparse.hstack([sparse.csc_array(matrix) for matrix in matrices], format="csc").tocsr()


def _for_all_nodes(block: Block, described: np.ndarray, size: int) -> Block:
    """Nodes of a kind that the table does not describe get the median of a number, else 0."""
    if len(described) == size:
        return block
    if isinstance(block.matrix, np.ndarray):
        matrix = np.tile(np.median(block.matrix, axis=0), (size, 1))
        matrix[described] = block.matrix
        return block._replace(matrix=matrix)
    placing = sparse.eye_array(size, dtype=np.float32, format="csc")[:, described]
    return block._replace(matrix=sparse.csr_array(placing @ block.matrix))


def _structural_features(graph: Graph) -> list[Block]:
    """A node's degree, that of its neighbours, and its place in a spectral embedding."""
    adjacency = graph.adjacency()
    degrees = adjacency.sum(axis=1)
    around = adjacency @ np.log1p(degrees) / np.maximum(degrees, 1)
    # Adding the mean degree keeps small components from taking every coordinate (Qin and Rohe
    # 2013), and adding half the identity keeps the negative eigenvalues out.
    scale = (degrees + max(degrees.mean(), 1)) ** -0.5
    adjacency.data *= scale[adjacency.indices]
    adjacency.data *= scale.repeat(np.diff(adjacency.indptr))
    rounds, width = (5, COORDINATES + 10) if adjacency.nnz < 2_000_000 else (1, COORDINATES)
    vectors = np.random.default_rng(0).standard_normal((len(degrees), width), np.float32)
    for _ in range(rounds):  # subspace iteration
        for _ in range(8):
            vectors += 2 * (adjacency @ vectors)
        vectors = linalg.qr(vectors, mode="economic", overwrite_a=True)[0].copy()
    _, rotation = linalg.eigh(vectors.T @ (adjacency @ vectors))
    vectors = vectors @ rotation[:, : -COORDINATES - 1 : -1]
    vectors *= np.copysign(1, np.einsum("ij,ij,ij->j", vectors, vectors, vectors))
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    vectors[degrees == 0] = 0
    features = {"log degree": np.log1p(degrees), "neighbours' log degree": around}
    features |= {f"position in the graph[{at}]": each for at, each in enumerate(vectors.T)}
    return [Block(values[:, None], Column(name, "number", 0)) for name, values in features.items()]


def with_similarity_edges(graph: Graph, notes: Notes) -> Graph:
    """Edges from each node to those whose features are nearest."""
    notes.made.add("edge")
    notes.decisions.append(f"No edges: linked each node to its {NEIGHBORS} nearest neighbours")
    if is_bag_of_words(graph.features) and not mixes_scales(graph.columns):
        return graph.with_edges(knn_edges(graph.features, NEIGHBORS, "cosine"))
    scaled = scale_features(graph.features, "auto", graph.columns)
    return graph.with_edges(knn_edges(scaled, NEIGHBORS))
