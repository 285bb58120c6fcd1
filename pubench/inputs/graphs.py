"""Whatever holds a graph, as tables: graph formats, matrices, NetworkX and PyTorch Geometric."""

import io
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pubench.core import pyg
from pubench.core.arrays import Categories, as_array, as_categories
from pubench.core.edges import Edges
from pubench.core.errors import UsageError
from pubench.inputs import sources
from pubench.inputs.columns import named_ends
from pubench.inputs.notes import Notes, counted, shown
from pubench.inputs.options import ReadOptions
from pubench.inputs.sources import TextFile
from pubench.inputs.table import Table

BANNERS = {
    ".graphml": rb"\s*<.*<graphml|\s*<graphml",
    ".gexf": rb"\s*<.*<gexf|\s*<gexf",
    ".gml": rb'(Creator "[^\n]*\s+)?(Version [^\n]*\s+)?graph\s+\[',
    ".net": rb"(?i)(%[^\n]*\n)*\*(vertices|network) ",
    ".mtx": rb"%%MatrixMarket",
}
NODE = r"\(.*?\)|\S+"
EDGE_LIST_LINE = rf"^(?P<source>{NODE}) (?P<target>{NODE})(?: (?P<data>\{{.*\}}))?$"
DRAWING = ("id", "viz", "graphics", "networkx_key")
PAJEK_DRAWING = (*DRAWING, "label", "x", "y", "shape")


@dataclass(frozen=True, eq=False)
class Opened:
    edges: Table | None
    nodes: Table | None = None
    by_row: Edges | None = None
    """Edges that join rows of `nodes`, whereas a table of edges names its ends by id."""
    directed: bool | None = None
    """What the format says, if anything. Likewise `bipartite`."""
    bipartite: bool | None = None
    size: int | None = None
    """The number of nodes that `by_row` is between."""
    kinds: Categories | None = None
    main_kind: int | None = None
    """The kind that ids refer to, where each kind numbers its nodes from 0."""
    objects: dict[str, Any] | None = None
    """The Python object behind each id."""


def open_graph(edges: Any, nodes: Any, options: ReadOptions, notes: Notes) -> Opened:
    """Either may be None. A graph, as `edges`, brings its nodes unless others are given."""
    if edges is None and nodes is None:
        raise UsageError("There is nothing to read. Give --edges FILE, --nodes FILE or both.")
    if sources.is_table(edges):
        edges = sources.open_source(edges, "edges", notes)
    id_attribute = options.id_column if nodes is None else None
    if isinstance(edges, TextFile):
        opened = _from_text(edges, id_attribute, options.separator, notes)
    elif edges is None or isinstance(edges, Table):
        opened = Opened(edges)
    elif hasattr(edges, "is_multigraph"):
        opened = _from_networkx(edges, "the graph", id_attribute)
    elif hasattr(edges, "to_namedtuple"):
        opened = _from_pyg(edges, options)
    else:
        opened = _from_array(edges, options.bipartite)
    del edges  # a file's bytes, which would be held while the nodes are read
    if opened.edges is not None:
        _check_shape(opened.edges)
    if sources.is_table(nodes):
        table = sources.open_source(nodes, "nodes", notes)
        return replace(opened, nodes=sources.as_table(table, options.separator, notes))
    if nodes is not None:
        return replace(opened, nodes=_matrix_table(nodes, options))
    return opened


def _check_shape(table: Table) -> None:
    if len(table.columns) < 2:
        raise UsageError(
            f"{table.origin} has one column, and an edge needs two. If its separator is unusual, "
            "give --separator CHARACTER."
        )
    if len(table) <= 3 and len(table.columns) > 10 and not named_ends(table.likely_names()):
        raise UsageError(
            f"{table.origin} has {counted(len(table), 'row')} of {len(table.columns):,} fields, "
            "like a transposed list. Save it with a row for each edge."
        )


def _from_text(
    file: TextFile, id_attribute: str | None, separator: str | None, notes: Notes
) -> Opened:
    head = file.data[:4096].removeprefix(b"\xef\xbb\xbf")
    kind = next((key for key, start in BANNERS.items() if re.match(start, head, re.DOTALL)), None)
    if kind or file.suffix in (".adjlist", ".graphml", ".gexf", ".gml"):
        return _from_graph_file(file, kind or file.suffix, id_attribute)
    first = head.partition(b"\n")[0].decode(errors="replace").strip()
    if re.match(EDGE_LIST_LINE, first) and re.search(r" \{.*\}$|^\(.*\) \(", first):
        return Opened(_from_edge_list(file))
    table = sources.as_table(file, separator, notes)
    if konect := re.match(r"% ?(bip|sym|asym)\b", first):
        names = ["source", "target", "weight", "time"][: len(table.columns)]
        table = replace(table, columns=table.columns[:4], names=names, undecided=False)
        return Opened(table, directed=konect[1] == "asym", bipartite=konect[1] == "bip")
    if {"_id", "_start", "_end"} <= set(table.likely_names()):
        return _from_neo4j(table.with_header(True))
    return Opened(table)


def _from_graph_file(file: TextFile, kind: str, id_attribute: str | None) -> Opened:
    import networkx as nx
    from scipy.io import mmread

    text = file.data.decode("utf-8-sig")
    readers: dict[str, Any] = {
        ".mtx": lambda: sparse.coo_array(mmread(io.StringIO(text), spmatrix=False)),
        ".graphml": lambda: nx.parse_graphml(text),
        ".gexf": lambda: nx.read_gexf(io.StringIO(text)),
        ".gml": lambda: nx.parse_gml(text, label=None),
        ".net": lambda: nx.parse_pajek(text),
        ".adjlist": lambda: nx.parse_adjlist(filter(str.strip, text.splitlines())),
    }
    try:
        graph = readers[kind]()
    except Exception as error:  # each reader fails in its own way on a damaged file
        raise UsageError(f"Cannot read {file.origin} as a {kind} file: {error}.") from None
    if kind == ".mtx":
        return _from_entries(graph, file.origin, first_id=1)
    if kind == ".gml" and id_attribute is None:
        labels = {label for _, label in graph.nodes(data="label")} - {None}
        id_attribute = "label" if len(labels) == len(graph) else None
    ignored = PAJEK_DRAWING if kind == ".net" else DRAWING
    return replace(_from_networkx(graph, file.origin, id_attribute, ignored), objects=None)


def _from_entries(matrix: sparse.coo_array, origin: str, first_id: int) -> Opened:
    """An edge for each entry. The rows and columns of an oblong matrix are two kinds of node."""
    (rows, columns), ends = matrix.shape, np.add(matrix.coords, first_id)
    weights = {} if (matrix.data == 1).all() else {"weight": matrix.data}
    edges = sources.from_columns({"source": ends[0], "target": ends[1], **weights}, origin)
    nodes = sources.from_columns({"id": np.arange(rows) + first_id}, origin)
    return Opened(edges, nodes, bipartite=rows != columns)


def _from_networkx(
    graph: Any, origin: str, id_attribute: str | None, ignored: tuple[str, ...] = ()
) -> Opened:
    """Attributes become columns. The nodes' ids are in `id_attribute`, if it is given."""

    def attributes(records: list[dict]) -> dict[str, list]:
        keys = dict.fromkeys(key for record in records for key in record if key not in ignored)
        return {str(key): [record.get(key) for record in records] for key in keys}

    columns = attributes([data for _, data in graph.nodes(data=True)])
    if id_attribute is not None and id_attribute not in columns:
        raise UsageError(f"The nodes of {origin} have no attribute {shown(id_attribute)}.")
    objects = list(graph) if id_attribute is None else columns[id_attribute]
    ids = dict(zip(graph, map(str, objects), strict=True))
    if len(set(ids.values())) < len(ids):
        raise UsageError(f"Ids are text, and two nodes of {origin} have the same text.")
    columns = {name: cells for name, cells in columns.items() if name != id_attribute}
    nodes = sources.from_columns({"": list(ids.values())} | columns, origin)
    rows = list(graph.edges(data=True))
    ends = {name: [ids[row[at]] for row in rows] for at, name in enumerate(("source", "target"))}
    edges = sources.from_columns(attributes([data for *_, data in rows]) | ends, origin)
    return Opened(
        edges if rows else None,
        replace(nodes, hidden=1, fixed_ids=True),
        directed=graph.is_directed(),
        objects=dict(zip(ids.values(), objects, strict=True)),
    )


def _from_edge_list(file: TextFile) -> Table:
    """NetworkX's edge list, where an id may be a tuple and the attributes are a dict."""
    lines = pc.split_pattern(pa.array([file.data], pa.large_string()), "\n").flatten()
    lines = pc.utf8_trim_whitespace(lines)
    lines = lines.filter(pc.match_substring_regex(lines, "^[^#]"))
    fields = pc.extract_regex(lines, EDGE_LIST_LINE)
    if fields.null_count:
        line = lines.filter(fields.is_null())[0]
        raise UsageError(f"{file.origin} is a NetworkX edge list, but has the line {shown(line)}.")
    source, target, data = fields.flatten()
    keys = pc.replace_substring_regex(data, r"'?: ('[^']*'|[^,]*)", "").unique().to_pylist()
    columns = {}
    for key in sorted({key for each in keys for key in re.findall(r"[{ ]'([^,}]+)", each)}):
        value = rf"'{re.escape(key)}': (?:np\.\w+\()?(?P<value>'[^']*'|[^,)}}]*)"
        columns[key] = pc.utf8_trim(pc.extract_regex(data, value).flatten()[0], "'")
    return sources.from_columns(columns | {"source": source, "target": target}, file.origin)


def _from_neo4j(table: Table) -> Opened:
    """Neo4j exports one table: the nodes' rows and columns, then those of the relationships."""
    start = table.find("_start")
    is_edge = np.asarray(pc.not_equal(table.columns[start], ""))

    def part(rows: np.ndarray, columns: slice) -> Table:
        names = table.likely_names()[columns]
        return replace(table, columns=table.columns[columns], names=names).rows(rows)

    return Opened(part(is_edge, slice(start, None)), part(~is_edge, slice(start)), directed=True)


def _from_pyg(data: Any, options: ReadOptions) -> Opened:
    given, size = pyg.graph_arguments(data), data.num_nodes
    nodes = _matrix_table(np.empty((size, 0)) if given["x"] is None else given["x"], options)
    kinds = None if given["kinds"] is None else as_categories(given["kinds"], size, "node_type")
    labeled = ["y" in data[kind] for kind in getattr(data, "node_types", ())]
    main_kind = int(np.argmax(labeled)) if labeled else None
    return Opened(None, nodes, given["edge_index"], size=size, kinds=kinds, main_kind=main_kind)


def _from_array(source: Any, bipartite: bool | None) -> Opened:
    """An adjacency matrix, `[2, edges]`, a sequence of pairs, or a pair of sequences."""
    if "sparse" in str(getattr(source, "layout", "")):  # torch, which must not be made dense
        index, values = pyg.entries(source)
        source = sparse.coo_array((values, tuple(index)), source.shape)
    shape: Any = getattr(source, "shape", ())
    if sparse.issparse(source) or (len(shape) == 2 and shape[0] == shape[1] > 2):
        matrix = sparse.csr_array(source if sparse.issparse(source) else as_array(source)).tocoo()
        matrix.eliminate_zeros()
        if bipartite:
            return _from_entries(matrix, "the matrix of edges", first_id=0)
        if shape[0] != shape[1]:
            raise UsageError(
                f"An adjacency matrix must be square, not of shape {shape}. If its rows and "
                "columns are two kinds of node, give --bipartite."
            )
        weight = None if (matrix.data == 1).all() else matrix.data
        edges = Edges(np.stack(matrix.coords), directed=None, weight=weight)
        nodes = _matrix_table(np.empty((shape[0], 0)), ReadOptions())
        return Opened(None, nodes, edges, size=shape[0])
    rows = source if shape else list(source) if hasattr(source, "__iter__") else []
    if not shape and len(rows) == 2 and all(hasattr(row, "shape") for row in rows):
        rows, shape = [as_array(row) for row in rows], (2,)
    pairs = as_array(rows) if shape else np.array(rows, dtype=object)
    pairs = pairs.T if pairs.ndim == 2 and len(pairs) == 2 and (shape or pairs.size > 4) else pairs
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise UsageError(
            "The edges must be a path, a data frame, pairs of ids, an adjacency matrix, a NetworkX "
            f"graph or PyG data, not {type(source).__name__} of shape {pairs.shape}."
        )
    ends = {"source": pairs[:, 0], "target": pairs[:, 1]}
    return Opened(sources.from_columns(ends, "the edge list"))


def _matrix_table(x: Any, options: ReadOptions) -> Table:
    """Nodes whose ids are their row numbers, from a matrix of features."""
    x = sparse.csr_array(x) if sparse.issparse(x) else as_array(x)
    if x.ndim != 2 or x.dtype.kind not in "biuf":
        raise UsageError(
            "The nodes must be a path, a data frame, or a matrix of numbers with one row a node."
        )
    ids = pa.chunked_array([np.arange(x.shape[0])])
    table = Table("the matrix of features", [ids] * (1 + x.shape[1]), hidden=1, fixed_ids=True)
    if isinstance(x, np.ndarray) and (options.categorical or not np.isfinite(x).all()):
        return replace(table, columns=[ids, *(pa.chunked_array([column]) for column in x.T)])
    return replace(table, matrix=x)
