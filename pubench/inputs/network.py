"""The nodes in one fixed order, their kinds, and the edges between their indices."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.arrays import Categories, as_categories
from pubench.core.edges import Edges
from pubench.core.errors import UsageError
from pubench.inputs import columns, ids, values
from pubench.inputs.columns import CHOOSE_ENDS, END_NAMES, EdgeTable, NodeTable, stem
from pubench.inputs.graphs import Opened
from pubench.inputs.notes import Notes, counted, examples, shown
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Text, matching, positions, words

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
    index: np.ndarray | None = None
    """`[2, edges]`: the ends of `edges` or of `by_row`, whichever the edges came as."""
    edges: EdgeTable | None = None
    by_row: Edges | None = None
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
        unlinked = np.array(names) == UNLINKED
        present = np.isin(np.arange(len(names)), codes[mask]) & ~unlinked
        return (present | unlinked | ~present.any())[codes]


@dataclass(frozen=True, eq=False)
class Ends:
    """The ends of an edge table's rows."""

    ids: pa.Array
    """Distinct, unless the ends are kept apart."""
    codes: np.ndarray
    """`[2, rows]`: positions among the ids."""
    held: np.ndarray
    """`[2, ids]`: whether each id is ever a source, and ever a target."""

    @classmethod
    def of(cls, edges: EdgeTable) -> Self:
        names, codes = ids.factorize(edges.table, edges.ends)
        ids.refuse_rounded(names, edges.table.origin)
        if (respelled := ids.plain(names)) is not names:  # among numbers, 7.0 is 7
            quoted = matching(names, r'^(".+")?$').all()
            if quoted or matching(respelled, r"^-?\d*$").mean() > 0.9:
                merged = respelled.dictionary_encode()
                names, codes = merged.dictionary, np.asarray(merged.indices)[codes]
        held = np.zeros((2, len(names)), bool)
        held[SOURCE][codes[SOURCE]] = held[TARGET][codes[TARGET]] = True
        return cls(names, codes, held & np.asarray(pc.not_equal(names, "")))

    @property
    def overlap(self) -> bool:
        return bool(self.held.all(axis=0).any())

    def kept_apart(self) -> Self:
        """The same id at the other end is another node."""
        held = np.zeros((2, 2, len(self.ids)), bool)
        held[SOURCE, SOURCE], held[TARGET, TARGET] = self.held
        codes = self.codes + np.array([[0], [len(self.ids)]], np.int32)
        return type(self)(pa.concat_arrays([self.ids] * 2), codes, held.reshape(2, -1))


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
        nodes = nodes._replace(table=nodes.table.rows(np.argsort(given)))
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
    if edges := opened.by_row:
        edges = edges.renumbered(numbers) if (np.diff(numbers) < 0).any() else edges
        network = replace(network, index=edges.index, by_row=edges)
    kinds = opened.kinds and opened.kinds.take(np.argsort(numbers))
    network = replace(network, kinds=kinds)
    if kinds is None or opened.main_kind is None or not nodes.table.fixed_ids:
        return network
    rows = pa.array(np.arange(size) - np.searchsorted(kinds.codes, kinds.codes))
    return replace(network, ids=rows.cast(pa.string()), originals=rows, main_kind=opened.main_kind)


def _by_id(
    opened: Opened, edges: EdgeTable, nodes: NodeTable | None, options: ReadOptions, notes: Notes
) -> Network:
    ends = Ends.of(edges)
    bipartite = opened.bipartite if options.bipartite is None else options.bipartite
    if bipartite is None and opened.directed is None:  # a graph format's ends do not tell kinds
        bipartite = not ends.overlap or _are_two_id_sets(edges, ends, notes)
    if apart := bool(bipartite and ends.overlap):
        ends = ends.kept_apart()

    # Each id is a row of the node table, or is added after those rows, or matches nothing: -1.
    rows, size, side = np.full(len(ends.ids), -1), 0, None
    added = ends.held.any(axis=0)
    if nodes is not None:
        size = len(nodes.table)
        rows = np.where(added, ids.locate(ends.ids, nodes.table.text(nodes.key)), -1)
        side = _described_end(edges, nodes, ends, rows >= 0, apart) if bipartite else None
        added = np.zeros_like(added) if side is None else ends.held[1 - side]
    elif not apart:
        _note_odd_ids(edges, ends.ids.filter(added), notes)
    rows[added] = size + np.arange(added.sum())
    sides = np.full(size + added.sum(), NEITHER if side is None else side)
    for end in (SOURCE, TARGET):
        sides[rows[ends.held[end] & (rows >= 0)]] = end

    network, numbers = _numbered(nodes, ends.ids.filter(added), sides if apart else 0)
    network = _with_edges(network, edges, ends, np.append(numbers, np.int32(-1))[rows], notes)
    if added.any():
        network = replace(network, originals=_typed_like_ends(network.ids, edges))
    if not bipartite:
        uncounted = {re.sub(r"\b[\dab]$", "", name) for name in edges.end_names}  # `gene 1, gene 2`
        return replace(network, directed=False if len(uncounted) == 1 else opened.directed)
    kinds = Categories(sides[np.argsort(numbers)], (*edges.end_names, UNLINKED)[: sides.max() + 1])
    main_kind = (side or SOURCE) if apart else None
    return replace(network, directed=False, kinds=kinds, main_kind=main_kind)


def _are_two_id_sets(edges: EdgeTable, ends: Ends, notes: Notes) -> bool:
    """Whether the ends share ids only because each numbers a kind of node of its own."""
    if not ids.are_integers(digits := pc.if_else(ends.held.any(axis=0), ends.ids, "0")):
        return False
    if columns.names_two_kinds([edges.table.name(at) for at in edges.ends]):
        return True
    source, target = (name.split() for name in edges.end_names)
    initials = len(source[0]) == len(target[0]) == 1
    if initials or source[0][:3] == target[0][:3] or source[-1] == target[-1]:
        return False  # `u, v`; `payer, payee`; `from account, to account`
    numbers = np.asarray(digits.cast(pa.float64()))
    sides = [numbers[mask] for mask in ends.held]
    small, large = sorted(side.max() for side in sides)
    counts_up = all(side.min() <= 1 and len(side) >= side.max() for side in sides)
    separate = counts_up and small < 0.8 * large
    separate = separate and 0 < np.less_equal(*numbers[ends.codes]).mean() < 1  # or just sorted
    doubt = (
        f"In {edges.table.origin}, {' and '.join(map(edges.table.describe, edges.ends))} share "
        "numbers, and may be two kinds of node that are each numbered from the start."
    )
    usual = edges.end_names in END_NAMES
    if separate and not usual:
        raise UsageError(f"{doubt} Give --bipartite or --no-bipartite.")
    if separate or not usual:
        notes.warnings.append(f"{doubt} They were taken for the same nodes: see --bipartite.")
    return False


def _described_end(
    edges: EdgeTable, nodes: NodeTable, ends: Ends, listed: np.ndarray, apart: bool
) -> int | None:
    """The end whose nodes alone the node table lists, if it does not list both."""
    found = (ends.held & listed).sum(axis=1)
    if apart:
        if (name := stem(nodes.table.name(nodes.key))) in edges.end_names:
            return edges.end_names.index(name)
        return int(np.argmax(found / (ends.held.sum(axis=1) + len(nodes.table) - found)))
    if found.all() or not found.any():
        return None
    side = int(found.argmax())
    misspelt = ids.near_miss(ends.ids.filter(ends.held[1 - side]), nodes.table.text(nodes.key))
    return None if misspelt else side


def _with_edges(
    network: Network, edges: EdgeTable, ends: Ends, numbers: np.ndarray, notes: Notes
) -> Network:
    """Keep the edges whose ends are both nodes. If that is not most of them, an error."""
    in_place = np.array_equal(numbers, np.arange(len(numbers)))
    index, table = ends.codes if in_place else numbers[ends.codes], edges.table
    unused = pa.chunked_array([pa.nulls(len(table))])  # frees the text of the ends
    kept = [each if at in edges.attributes else unused for at, each in enumerate(table.columns)]
    table = replace(table, columns=kept)
    matched = (index[SOURCE] >= 0) & (index[TARGET] >= 0)
    if not matched.all():
        lost, unmatched = (~matched).sum(), ends.ids.take(np.unique(ends.codes[index < 0])).sort()
        what = (
            f"{lost:,} of {counted(len(matched), 'edge')} with an end that matches no node: "
            f"{examples(unmatched[:4].to_pylist())}.{ids.near_miss(unmatched, network.ids)}"
        )
        if matched.mean() < ids.MOST:
            advice = CHOOSE_ENDS if edges.attributes else "Check that every node is listed."
            raise UsageError(f"{table.origin} has {what} {advice}")
        notes.counts["unmatched_edges"] = int(lost)
        notes.warnings.append(f"{table.origin}: left out {what}")
        index, table = index[:, matched], table.rows(matched)
    return replace(network, index=index, edges=edges._replace(table=table))


def _typed_like_ends(text: Text, edges: EdgeTable) -> Text:
    source, target = (edges.table.columns[at].type for at in edges.ends)
    whole = source == target and pa.types.is_integer(source)
    return text.cast(source) if whole and ids.are_integers(pc.utf8_ltrim(text, "-")) else text


def _note_odd_ids(edges: EdgeTable, names: pa.Array, notes: Notes) -> None:
    """With no node table to match, a misspelt id would pass for a node of its own."""
    if ids.are_integers(names) or not len(names):
        return
    origin, loose = edges.table.origin, ids.loosely(names)
    twins = positions(loose, loose)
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
    nodes, index = network.nodes, network.index
    if nodes is None or nodes.table.names is None or len(nodes.table) < len(network.ids):
        return None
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
