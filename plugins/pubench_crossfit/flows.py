"""What a graph's edges hold beyond their ends: direction, amounts, times and types."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from pubench import Edges, Graph
from pubench_crossfit.walks import Walks

MOST_TYPES = 8  # the commonest types of edge get summaries and walks of their own
GIVEAWAY, FEWEST_KNOWN = 0.9, 10  # the precision and recall of edges that repeat the labels
FIRST_SEEN = "time of the first edge"


def summaries(graph: Graph) -> dict[str, np.ndarray]:
    """What flows in and out of each node, by the phrases that name it in a reason."""
    if not _has_edge_attributes(graph):
        return {}
    edges = graph.edges
    found: dict[str, np.ndarray] = {}
    if edges.directed:
        found |= _side(graph, edges.source, "outgoing edges", copies=1)
        found |= _side(graph, edges.target, "incoming edges", copies=1)
        found |= _balances(graph, found)
    else:
        found |= _side(graph, edges.index.ravel(), "edges", copies=2)
    if edges.time is not None:
        times = _Groups(edges.index.ravel(), graph.num_nodes).describe(np.tile(edges.time, 2))
        found[FIRST_SEEN] = times["lowest"]
        found[f"range of {edges.time_name}"] = times["highest"] - times["lowest"]
    return found


def channels(graph: Graph) -> list[tuple[Walks, Walks]]:
    """Walks along the edges of one direction, sign or type, or by weight, each with its reverse."""
    if not _has_edge_attributes(graph):
        return []
    edges = graph.edges
    strengths = [mask.astype(np.float32) for _, mask in _types(edges)]
    if edges.weight is not None:
        size = np.log1p(abs(edges.weight) / max(abs(edges.weight).mean(), 1e-30))
        strengths += [size * sign for sign in (edges.weight > 0, edges.weight < 0) if sign.any()]
    elif edges.directed or "repeats" in graph.attributes:
        strengths.append(np.ones(len(edges), np.float32))
    return [pair for strength in strengths for pair in _walks(graph, strength)]


def without_giveaways(graph: Graph, labeled: np.ndarray) -> tuple[Graph, list[str]]:
    """The graph with any edge values that only repeat the labels blanked, and their names.

    If the known positives are the accounts that were given the worst rating, no hidden positive
    has such an edge, and an expert that saw it would learn nothing else. The edge stays, with a
    typical value, since a missing edge would be as telling.
    """
    has_values = {"weights", "edge types", "edge columns"} & set(graph.attributes)
    if labeled.sum() < FEWEST_KNOWN or not has_values:
        return graph, []
    edges, names = graph.edges, []
    weight, types, columns = edges.weight, edges.type, dict(edges.columns)

    def blanked(name: str, values: np.ndarray, orders: list[np.ndarray]) -> np.ndarray:
        telling = np.any([_repeats_labels(graph, order, labeled) for order in orders], axis=0)
        if not telling.any() or telling.all():
            return values
        names.append(name)
        return np.where(telling, np.quantile(values[~telling], 0.5, method="lower"), values)

    if weight is not None:
        weight = blanked(edges.weight_name, weight, [weight, -weight])
    if types is not None:
        masks = [mask.astype(np.float32) for _, mask in _types(edges)]
        types = types._replace(codes=blanked(edges.type_name, types.codes, masks))
    columns = {name: blanked(name, values, [values, -values]) for name, values in columns.items()}
    if not names:
        return graph, []
    kept = {
        key: getattr(edges, key)
        for key in ("directed", "time", "weight_name", "time_name", "type_name")
    }
    without = Edges(edges.index, weight=weight, type=types, columns=columns, **kept)
    return graph.with_edges(without), names


def _has_edge_attributes(graph: Graph) -> bool:
    return bool(set(graph.attributes) - {"node kinds"})


def _repeats_labels(graph: Graph, values: np.ndarray, labeled: np.ndarray) -> np.ndarray:
    """The edges with high values, if having one at some end is nearly the same as being labeled."""
    edges, telling = graph.edges, np.zeros(len(values), bool)
    for ends in edges.index if edges.directed else [edges.index]:
        highest = np.full(graph.num_nodes, -np.inf, np.float32)
        np.maximum.at(highest, ends.ravel(), np.tile(values, ends.ndim))
        threshold = np.quantile(highest[labeled], 1 - GIVEAWAY, method="lower")
        if threshold > values.min() and labeled[highest >= threshold].mean() > GIVEAWAY:
            telling |= values >= threshold
    return telling


def _walks(graph: Graph, strength: np.ndarray) -> list[tuple[Walks, Walks]]:
    edges = graph.edges
    kept = (strength > 0) & (edges.source != edges.target)
    links = sparse.csr_array((strength[kept], edges.index[:, kept]), (graph.num_nodes,) * 2)
    links.data /= links.data.mean() if links.nnz else 1
    if not edges.directed:
        both = Walks((links + links.T).tocsr())
        return [(both, both)]
    forward, backward = Walks(links), Walks(links.T.tocsr())
    return [(forward, backward), (backward, forward)]


def _side(graph: Graph, ends: np.ndarray, side: str, copies: int) -> dict[str, np.ndarray]:
    """Summaries of the edges at `ends`, which lists every edge `copies` times."""
    edges, groups = graph.edges, _Groups(ends, graph.num_nodes)
    found = {f"number of {side}": groups.count}
    for name, values in _amounts(edges).items():
        for statistic, summary in groups.describe(np.tile(values, copies)).items():
            found[f"{statistic} {name} of {side}"] = summary
    if edges.time is not None:
        times, name = groups.describe(np.tile(edges.time, copies)), edges.time_name
        found[f"earliest {name} of {side}"] = times["lowest"]
        found[f"latest {name} of {side}"] = times["highest"]
        found[f"mean {name} of {side}"] = times["mean"]
        found[f"spread in {name} of {side}"] = times["spread in"]
    for name, mask in _types(edges):
        of_type = f"{side} with {edges.type_name} {name}"
        found[f"share of {of_type}"] = groups.mean(np.tile(mask, copies))
        if edges.weight is not None:
            weights = np.tile(mask * edges.weight, copies)
            found[f"total {edges.weight_name} of {of_type}"] = groups.total(weights)
    return found


def _balances(graph: Graph, sides: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """How what leaves a node compares with what reaches it."""
    sent, received = sides["number of outgoing edges"], sides["number of incoming edges"]
    neighbors = np.bincount(graph.edge_index[0], minlength=graph.num_nodes)
    found = {
        "share of edges that are incoming": (received + 0.5) / (sent + received + 1),
        "edges for each neighbour": (sent + received) / np.maximum(neighbors, 1),
    }
    for name in _amounts(graph.edges):
        sent, received = (sides[f"total {name} of {way} edges"] for way in ("outgoing", "incoming"))
        scale = np.maximum(abs(sent) + abs(received), 1e-30)
        found[f"balance of incoming and outgoing {name}"] = (received - sent) / scale
    return found


def _amounts(edges: Edges) -> dict[str, np.ndarray]:
    return (
        edges.columns if edges.weight is None else {edges.weight_name: edges.weight} | edges.columns
    )


def _types(edges: Edges) -> Iterator[tuple[str, np.ndarray]]:
    if edges.type is not None:
        counts = np.bincount(edges.type.codes)
        for code in np.argsort(-counts, kind="stable")[:MOST_TYPES]:
            yield edges.type.names[code], edges.type.codes == code


class _Groups:
    """Edges grouped by the node at one end."""

    def __init__(self, ends: np.ndarray, nodes: int) -> None:
        self.ends = ends.astype(np.intp)
        self.count = np.bincount(self.ends, minlength=nodes)

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.ends, values, len(self.count))

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.total(values) / np.maximum(self.count, 1)

    def describe(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """A node with no such edge gets the mean of all edges as its lowest, highest and mean."""
        values, empty = values.astype(float), self.count == 0
        mean = np.where(empty, values.mean(), self.mean(values))
        lowest, highest = mean.copy(), mean.copy()
        np.minimum.at(lowest, self.ends, values)
        np.maximum.at(highest, self.ends, values)
        return {
            "total": self.total(values),
            "mean": mean,
            "lowest": lowest,
            "highest": highest,
            "spread in": np.sqrt(self.mean((values - mean[self.ends]) ** 2)),
        }
