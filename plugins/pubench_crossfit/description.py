"""Everything that is known of the nodes without labels, as views of one matrix."""

import numpy as np
from scipy import sparse

from pubench import Graph, memoize
from pubench_crossfit import embedding, flows, threads
from pubench_crossfit.algebra import column_means, column_spreads, inner, spectrum, unit_rows
from pubench_crossfit.walks import Walks

LARGE = 2_000_000  # nodes and edges, above which the graph is passed over as few times as can be
COMMUNITY_CELLS = 30_000_000  # edges × dimensions: bounds the spectral embedding's time
SMOOTH_CELLS = 100_000_000  # nodes × columns, above which a third copy costs too much memory
TOPIC_STEPS = 10
NEAR_WEIGHT = 0.5  # the spread of the neighbours' means, beside a node's own columns
DEGREES = ("number of neighbours", "typical degree of its neighbours")


class Description:
    """The matrix `x`, with a row for each of `nodes`, whose columns `views` names.

    - `table`: the normal scores of the features that are not words, and of the edges' summaries.
    - `own`: the table, or its leading principal components if it is wide.
    - `degrees`: the node's degree, and the mean over its neighbours.
    - `near` and `smooth`: `own`, averaged over the neighbours and by PageRank.
    - `topics` and `smooth topics`: the words, and their average by PageRank.
    - `communities`: a spectral embedding.

    They lie in that order, except that `smooth` follows the topics. Any of them may be absent.
    """

    def __init__(self, graph: Graph, nodes: np.ndarray, dimensions: int) -> None:
        self.graph, self.nodes = graph, nodes
        self.walks = Walks(graph) if graph.num_edges else None
        self.channels = flows.channels(graph) if graph.num_edges else []
        self.large = graph.num_nodes + graph.num_edges > LARGE
        is_word = embedding.word_columns(graph)
        self.word_features = np.flatnonzero(is_word)
        self.words: sparse.csr_array | None = None
        self.subjects: list[int | str] = []  # each table column's feature, or its phrase
        self.axes: np.ndarray | None = None  # from a wide table to its principal components
        self.summaries = flows.summaries(graph) if graph.num_edges else {}

        parts = self._table(np.flatnonzero(~is_word), 2 * dimensions)
        own = parts.get("own", parts.get("table"))
        if self.walks:
            degree = np.log1p(self.walks.degree)
            parts["degrees"] = embedding.normal_scores(np.hstack([degree, self.walks.mean(degree)]))
            if own is not None:
                parts["near"] = _rescaled(self.walks.mean(own), NEAR_WEIGHT)
        if is_word.any():
            parts |= self._topics(dimensions)
        if self.walks and own is not None and own.size <= SMOOTH_CELLS:
            walks = self.walks
            parts["smooth"] = walks.mean(parts["near"]) if self.large else walks.pagerank(own)
        if self.walks and (not self.large or (own is None and not is_word.any())):
            size = min(dimensions, max(16, COMMUNITY_CELLS // graph.num_edges))
            parts["communities"] = memoize(embedding.communities, graph, size=size)
        del own
        self._assemble(parts)

    def span(self, *names: str) -> slice:
        """The columns from the first of these views to the last, of those that there are."""
        views = [self.views[name] for name in names if name in self.views]
        return slice(views[0].start, views[-1].stop) if views else slice(0, 0)

    def name(self, column: int) -> str:
        """A column of the table, in the user's words."""
        subject = self.subjects[column]
        return subject if isinstance(subject, str) else self.graph.feature_name(subject)

    def lifted(self, values: np.ndarray) -> np.ndarray:
        """Rows for `nodes` as rows for the whole graph, in which other nodes have the mean."""
        if len(self.nodes) == self.graph.num_nodes:
            return values
        whole = np.tile(column_means(values), (self.graph.num_nodes, 1))
        whole[self.nodes] = values
        return whole

    def restricted(self, values: np.ndarray) -> np.ndarray:
        """Rows for the whole graph as rows for `nodes`."""
        return values if len(self.nodes) == self.graph.num_nodes else values[self.nodes]

    def _table(self, features: np.ndarray, width: int) -> dict[str, np.ndarray]:
        x = self.graph.features
        x = x if len(features) == x.shape[1] else x[:, features]
        scores = [embedding.normal_scores(x if isinstance(x, np.ndarray) else x.toarray())]
        if self.summaries:
            scores.append(
                embedding.normal_scores(np.array([*map(_rounded, self.summaries.values())]).T)
            )
        table = np.hstack(scores) if self.summaries else scores[0]
        del scores
        varies = np.ptp(self.restricted(table), axis=0) > 0
        subjects = [*features.tolist(), *self.summaries]
        self.subjects = [subjects[column] for column in np.flatnonzero(varies)]
        if not self.subjects:
            return {}
        table = np.ascontiguousarray(table if varies.all() else table[:, varies])
        if table.shape[1] <= width:
            return {"table": table}
        self.axes = spectrum(inner(table, table))[1][:, :width]
        return {"table": table, "own": table @ self.axes}

    def _topics(self, size: int) -> dict[str, np.ndarray]:
        words = embedding.tf_idf(self.graph)
        self.topic_axes = memoize(embedding.topic_axes, self.graph, size=size)
        topics = words @ self.topic_axes
        self.words, self.topic_mean = self.restricted(words), column_means(topics)
        parts = {"topics": unit_rows(topics - self.topic_mean)}
        if self.walks:
            steps = 2 if self.large else TOPIC_STEPS
            parts["smooth topics"] = unit_rows(self.walks.pagerank(parts["topics"], steps))
        return parts

    def _assemble(self, parts: dict[str, np.ndarray]) -> None:
        width = sum(part.shape[1] for part in parts.values())
        # By columns, so that memory is taken only as fast as the parts give theirs back.
        self.x = np.empty((len(self.nodes), width), np.float32, order="F")
        self.views: dict[str, slice] = {}
        start = 0
        for name in list(parts):
            part = self.restricted(parts.pop(name))  # freed one by one, since they are large
            if part.size:
                self.views[name] = slice(start, start := start + part.shape[1])
                threads.fill(self.x[:, self.views[name]], part.__getitem__)
        if "table" in self.views:
            self.views.setdefault("own", self.views["table"])


def _rescaled(x: np.ndarray, spread: float) -> np.ndarray:
    x -= column_means(x)
    x *= spread / column_spreads(x)
    return x


def _rounded(values: np.ndarray) -> np.ndarray:
    """To a billionth of the range, so that rounding errors do not rank values that are equal."""
    return np.rint((values - values.min()) / max(np.ptp(values), 1e-300) * 1e9)
