"""The nodes in one fixed order, their kinds, and the edges between their indices."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.arrays import Categories, as_categories
from pubench.core.edges import Edges
from pubench.core.errors import UsageError
from pubench.inputs import columns, ids, values
from pubench.inputs.columns import EdgeTable, NodeTable
from pubench.inputs.graphs import Opened
from pubench.inputs.notes import Notes, counted, examples, shown
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Text, matching, words

KIND_COLUMNS = (["node", "type"], ["node", "kind"], ["ntype"], ["labels"])
POSSIBLE_KIND_COLUMNS = (["type"], ["kind"], ["bipartite"])  # if no edge joins two of a kind
MAX_KINDS = 20
UNLINKED = "unlinked"
SOURCE, TARGET, NEITHER = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Network:
    ids: Text
    """In the order of the nodes: shorter first, then by text, which is by size for numbers."""
    originals: Any
    """The ids in the type that they came in: an Arrow array or a list."""
    nodes: NodeTable | None
    described: np.ndarray
    """The node of each row of `nodes`, ascending."""
    given_order: np.ndarray | None
    """The node of each row as the user gave them, which is the order of a mask."""
    edges: EdgeTable | Edges | None = None
    index: np.ndarray | None = None
    """`[2, rows]`: the ends of each row of an edge table."""
    directed: bool | None = None
    kinds: Categories | None = None
    main_kind: int | None = None
    """Where ids repeat from kind to kind, the one that they most likely refer to."""

    def locate(self, text: Text, among: np.ndarray | None = None) -> np.ndarray:
        """The node with each id, or -1. Where ids repeat, `among` tells which nodes are meant."""
        if self.main_kind is None or among is None:
            return ids.locate(text, self.ids)
        return np.append(np.flatnonzero(among), -1)[ids.locate(text, self.ids.filter(among))]

    def of_same_kinds(self, mask: np.ndarray) -> np.ndarray:
        """The nodes that may be of a kind that some node in the mask is."""
        if self.kinds is None:
            return np.ones_like(mask)
        codes, names = self.kinds
        unlinked = np.array(names)[:, None] == UNLINKED
        present = np.isin(np.arange(len(names)), codes[mask]) & ~unlinked.ravel()
        return (present | unlinked.ravel() | ~present.any())[codes]


def match_ids(
    opened: Opened,
    edges: EdgeTable | None,
    nodes: NodeTable | None,
    options: ReadOptions,
    notes: Notes,
) -> Network:
    if edges is not None:
        network = _by_id(opened, edges, nodes, options, notes)
    else:
        assert nodes is not None
        network = _by_position(opened, nodes, notes)
    if opened.objects is not None and opened.nodes is not None and opened.nodes.fixed_ids:
        objects = [opened.objects.get(name, name) for name in network.ids.to_pylist()]
        network = replace(network, originals=objects)
    if network.main_kind is None and options.bipartite is not False:
        network = replace(network, kinds=_kinds_in_column(network) or network.kinds)
    if network.kinds is not None:
        sizes = zip(network.kinds.names, np.bincount(network.kinds.codes), strict=False)
        listed = ", ".join(f"{size:,} {shown(name)}" for name, size in sizes)
        notes.decisions.append(f"Kinds of node: {listed}")
    return network


def _numbered(nodes: NodeTable | None, others: pa.Array, groups: Any = 0) -> tuple[Network, Any]:
    """The table's nodes and some others, sorted by group and id, and the index that each gets."""
    listed = pa.chunked_array([], pa.string()) if nodes is None else nodes.table.text(nodes.key)
    names = pa.concat_arrays([*listed.chunks, others])
    keys = {"group": np.broadcast_to(groups, len(names)), "length": pc.binary_length(names)}
    keys["name"] = names
    order = np.asarray(pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]))
    numbers = np.empty(len(names), np.int32)
    numbers[order] = np.arange(len(names))
    names, given = names.take(order), numbers[: len(listed)]
    if nodes is None:
        return Network(names, names, None, given, None), numbers
    if (np.diff(given) < 0).any():
        nodes = replace(nodes, table=nodes.table.rows(np.argsort(given)))
    originals = names if len(others) else nodes.table.columns[nodes.key]
    return Network(names, originals, nodes, np.sort(given), given), numbers


def _by_position(opened: Opened, nodes: NodeTable, notes: Notes) -> Network:
    """Row i of the node table is node i of the edges, if there are any."""
    size = len(nodes.table)
    if opened.size is not None and (size != opened.size or "duplicate_nodes" in notes.counts):
        raise UsageError(
            f"The graph has {opened.size:,} nodes, so it needs as many rows of distinct nodes, in "
            f"the same order. There are {size:,}."
        )
    network, numbers = _numbered(nodes, pa.array([], pa.string()))
    edges = opened.edges if isinstance(opened.edges, Edges) and len(opened.edges) else None
    if edges is not None and (np.diff(numbers) < 0).any():
        edges = edges.renumbered(numbers)
    kinds = opened.kinds and opened.kinds.take(np.argsort(numbers))
    network = replace(network, edges=edges, kinds=kinds)
    if kinds is None or opened.main_kind is None or not nodes.table.fixed_ids:
        return network
    rows = pa.array(np.arange(size) - np.searchsorted(kinds.codes, kinds.codes))
    return replace(network, ids=rows.cast(pa.string()), originals=rows, main_kind=opened.main_kind)


def _by_id(
    opened: Opened, edges: EdgeTable, nodes: NodeTable | None, options: ReadOptions, notes: Notes
) -> Network:
    names, codes = _end_ids(edges)
    at_end = np.zeros((2, len(names)), bool)
    at_end[SOURCE, codes[SOURCE]] = at_end[TARGET, codes[TARGET]] = True
    at_end &= np.asarray(pc.not_equal(names, ""))
    bipartite = opened.bipartite if options.bipartite is None else options.bipartite
    if bipartite is None and opened.directed is not None:
        bipartite = False  # a graph's own format does not tell kinds by the ends
    overlap = at_end.all(axis=0).any()
    if bipartite is None:
        bipartite = not overlap or _are_two_id_sets(edges, names, codes, at_end, notes)
    apart = bipartite and overlap
    if apart:  # the same id at the other end is another node
        codes = codes + np.array([[0], [len(names)]], np.int32)
        names, nowhere = pa.concat_arrays([names, names]), np.zeros_like(at_end[0])
        at_end = np.block([[at_end[SOURCE], nowhere], [nowhere, at_end[TARGET]]])

    size = 0 if nodes is None else len(nodes.table)
    rows, side = np.full(len(names), -1), None
    added = at_end.any(axis=0)
    if nodes is not None:
        rows = np.where(added, ids.locate(names, nodes.table.text(nodes.key)), -1)
        side = _described_end(edges, nodes, names, rows, at_end, apart) if bipartite else None
        added = np.zeros_like(added) if side is None else at_end[1 - side]
    rows[added] = size + np.arange(added.sum())
    sides = np.full(size + added.sum(), NEITHER if side is None else side)
    for end in (SOURCE, TARGET):
        sides[rows[at_end[end] & (rows >= 0)]] = end
    if nodes is None and not apart:
        _note_odd_ids(edges, names.filter(added), notes)
    network, numbers = _numbered(nodes, names.filter(added), sides if apart else 0)
    index, edges = _matched(
        np.append(numbers, np.int32(-1))[rows], names, codes, edges, network, notes
    )

    types = {edges.table.columns[at].type for at in edges.ends}
    if added.any() and len(types) == 1 and pa.types.is_integer(*types):
        whole = ids.are_integers(pc.utf8_ltrim(network.ids, "-"))
        network = replace(network, originals=network.ids.cast(*types) if whole else network.ids)
    kept = [
        c if at in edges.attributes else pa.nulls(len(c))
        for at, c in enumerate(edges.table.columns)
    ]
    edges = replace(edges, table=replace(edges.table, columns=kept))  # frees the text of the ends
    alike = len({re.sub(r"\d$| [ab]$", "", name) for name in _stems(edges)}) == 1  # gene 1, gene 2
    directed = False if alike and all(_stems(edges)) else opened.directed
    network = replace(network, edges=edges, index=index, directed=directed)
    if not bipartite:
        return network
    kind_names = (*_end_names(edges), UNLINKED)[: sides.max() + 1]
    kinds = Categories(sides[np.argsort(numbers)], kind_names)
    main_kind = (side or SOURCE) if apart else None
    return replace(network, directed=False, kinds=kinds, main_kind=main_kind)


def _end_ids(edges: EdgeTable) -> tuple[pa.Array, np.ndarray]:
    """The distinct ids at the ends, where `7.0` is `7` among numbers, and each end's position."""
    names, codes = ids.factorize(edges.table, edges.ends)
    ids.refuse_rounded(names, edges.table.origin)
    if (respelled := ids.plain(names)) is not names:
        quoted = matching(names, r'^(".+")?$').all()
        if quoted or matching(respelled, r"^-?\d*$").mean() > 0.9:
            merged = respelled.dictionary_encode()
            return merged.dictionary, np.asarray(merged.indices)[codes]
    return names, codes


def _stems(edges: EdgeTable) -> list[str]:
    return [columns.stem(edges.table.name(at)) for at in edges.ends]


def _end_names(edges: EdgeTable) -> tuple[str, str]:
    source, target = _stems(edges)
    return (source, target) if source and target and source != target else ("source", "target")


def _are_two_id_sets(
    edges: EdgeTable, names: pa.Array, codes: np.ndarray, at_end: np.ndarray, notes: Notes
) -> bool:
    """Whether the ends share ids only because each numbers a kind of node of its own."""
    if not ids.are_integers(digits := pc.if_else(at_end.any(axis=0), names, "0")):
        return False
    if columns.names_two_kinds([edges.table.name(at) for at in edges.ends]):
        return True
    source, target = _end_names(edges)
    if source[:3] == target[:3]:  # payer and payee, gene 1 and gene 2
        return False
    numbers = np.asarray(digits.cast(pa.float64()))
    sides = [numbers[mask] for mask in at_end]
    small, large = sorted(side.max() for side in sides)
    counts_up = all(side.min() <= 1 and len(side) >= side.max() for side in sides)
    separate = counts_up and small < 0.8 * large
    separate = separate and 0 < (numbers[codes[SOURCE]] <= numbers[codes[TARGET]]).mean() < 1
    doubt = (
        f"In {edges.table.origin}, {' and '.join(map(edges.table.describe, edges.ends))} share "
        "numbers, and may be two kinds of node that are each numbered from the start."
    )
    usual = (source, target) in columns.END_NAMES
    if separate and not usual:
        raise UsageError(f"{doubt} Give --bipartite or --no-bipartite.")
    if separate or not usual:
        notes.warnings.append(f"{doubt} They were taken for the same nodes: see --bipartite.")
    return False


def _described_end(
    edges: EdgeTable,
    nodes: NodeTable,
    names: pa.Array,
    rows: np.ndarray,
    at_end: np.ndarray,
    apart: bool,
) -> int | None:
    """The end whose nodes alone the node table lists, if it does not list both."""
    found = (at_end & (rows >= 0)).sum(axis=1)
    if apart:
        if (name := columns.stem(nodes.table.name(nodes.key))) in _end_names(edges):
            return _end_names(edges).index(name)
        return int(np.argmax(found / (at_end.sum(axis=1) + len(nodes.table) - found)))
    side = int(found.argmax())
    if found.all() or not found.any():
        return None
    misspelt = ids.near_miss(names.filter(at_end[1 - side]), nodes.table.text(nodes.key))
    return None if misspelt else side


def _matched(
    numbers: np.ndarray,
    names: pa.Array,
    codes: np.ndarray,
    edges: EdgeTable,
    network: Network,
    notes: Notes,
) -> tuple[np.ndarray, EdgeTable]:
    """The edges whose ends are both nodes. If that is not most of them, an error."""
    index = numbers[codes]
    if (matched := (index >= 0).all(axis=0)).all():
        return index, edges
    lost, unmatched = int((~matched).sum()), names.take(np.unique(codes[index < 0])).sort()
    what = (
        f"{lost:,} of {counted(len(matched), 'edge')} with an end that matches no node: "
        f"{examples(unmatched[:4].to_pylist())}.{ids.near_miss(unmatched, network.ids)}"
    )
    if matched.mean() < ids.MOST:
        advice = "Check that the node table lists every node."
        advice = columns.CHOOSE_ENDS if edges.attributes else advice
        raise UsageError(f"{edges.table.origin} has {what} {advice}")
    notes.counts["unmatched_edges"] = lost
    notes.warnings.append(f"{edges.table.origin}: left out {what}")
    return index[:, matched], replace(edges, table=edges.table.rows(matched))


def _note_odd_ids(edges: EdgeTable, names: pa.Array, notes: Notes) -> None:
    """With no node table to match, a misspelt id would pass for a node of its own."""
    if ids.are_integers(names) or not len(names):
        return
    origin, loose = edges.table.origin, ids.loosely(names)
    twins = ids.positions(loose, loose)
    if len(alike := np.flatnonzero(twins != np.arange(len(names)))):
        twin, name = names[int(twins[alike[0]])], names[int(alike[0])]
        notes.warnings.append(
            f"{origin}: ids are text, so {shown(twin)} and {shown(name)} are two nodes"
        )
    digits = np.asarray(pc.utf8_is_digit(names))
    odd = ~digits if digits.mean() > 0.9 else values.present(names).is_null()
    if strange := names.filter(odd)[:4].to_pylist():
        notes.warnings.append(f"{origin}: these unusual ids are nodes too: {examples(strange)}")


def _kinds_in_column(network: Network) -> Categories | None:
    nodes = network.nodes
    if nodes is None or nodes.table.names is None or len(nodes.table) < len(network.ids):
        return None
    index = network.edges.index if isinstance(network.edges, Edges) else network.index
    for at in nodes.features:
        name = words(nodes.table.name(at))
        if name in KIND_COLUMNS or (name in POSSIBLE_KIND_COLUMNS and index is not None):
            text = nodes.table.text(at)
            if not 1 < len(text.unique()) <= MAX_KINDS:
                continue
            kinds = as_categories(text.to_pylist(), len(text), nodes.table.name(at))
            if name in KIND_COLUMNS or np.not_equal(*kinds.codes[index]).all():
                return kinds
    return None
