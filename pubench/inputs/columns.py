"""What each column is for: the edges' ends and attributes, and the nodes' ids and features."""

import re
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.inputs import ids
from pubench.inputs.notes import Notes, counted, examples, shown
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Table, matching, positions, split_choices, words

ID_NAMES = (["id"], ["node", "id"], ["nodeid"], ["node"])
END_NAMES = (
    *(("source", "target"), ("src", "dst"), ("from", "to"), ("source", "destination")),
    *(("src", "dest"), ("src", "tgt"), ("sender", "receiver"), ("1", "2")),
)
# Two of these, as the names of the ends, are two kinds of node.
KINDS = {
    *("user", "customer", "client", "account", "author", "reviewer", "patient", "card", "gene"),
    *("item", "product", "movie", "book", "song", "track", "artist", "business", "merchant"),
    *("hashtag", "tag", "paper", "article", "page", "video", "device", "ip", "disease", "drug"),
}
# The words that name an edge attribute, the most telling first.
ROLES = {
    "time": ("timestamp", "time", "datetime", "date", "ts", "day", "step", "year", "created"),
    "type": ("type", "relation", "relationship", "rel", "kind", "etype", "interaction"),
    "weight": ("weight", "amount", "amt", "rating", "count", "value", "score", "strength"),
}
TOTALS = {"total", "totals", "grand total", "sum"}
CHOOSE_ENDS = "Choose the ends with --source-column NAME and --target-column NAME."


class EdgeTable(NamedTuple):
    table: Table
    ends: tuple[int, int]
    attributes: list[int]

    @property
    def end_names(self) -> tuple[str, str]:
        source, target = (stem(self.table.name(at)) for at in self.ends)
        return (source, target) if source and target and source != target else END_NAMES[0]


class NodeTable(NamedTuple):
    table: Table
    """One row for each id."""
    key: int
    features: list[int]


def find_columns(
    edges: Table | None, nodes: Table | None, options: ReadOptions, notes: Notes
) -> tuple[EdgeTable | None, NodeTable | None]:
    """`exclude` may name columns of either table, and its positions are the nodes'."""
    excluded = split_choices(options.exclude, edges, nodes)
    if edges is None and (options.edge_roles or options.bipartite):
        raise UsageError("Options for a table of edges are given, but the edges are not a table.")
    found = None if edges is None else _edge_columns(edges, excluded, options, notes)
    of_edges = {name.casefold() for name in notes.skipped_edge_columns}
    excluded = [c for c in excluded if c.casefold() not in of_edges or (nodes and nodes.named(c))]
    if nodes is not None:
        return found, _node_columns(nodes, found, excluded, options, notes)
    if options.id_column or options.features or excluded:
        raise UsageError(
            "Columns of a node table are chosen, but there is none. Give --nodes FILE."
        )
    return found, None


def stem(name: str) -> str:
    """What a column's name says beside `id`: `FromNodeId` is `from`."""
    lettered = words(name) if any(map(str.isalpha, name)) else []
    return " ".join(word for word in lettered if word not in ("id", "node"))


def role_of(name: str) -> str | None:
    return next((role for role, names in ROLES.items() if set(words(name)) & set(names)), None)


def names_two_kinds(names: list[str]) -> bool:
    things = {re.sub(r" ?(id|name)$", "", stem(name)) for name in names}
    return len(things & KINDS) == len(names) == 2


def named_ends(names: list[str]) -> tuple[int, int] | None:
    """Where a pair such as `source, target`, `FromNodeId, ToNodeId` or `id1, id2` stands."""
    neo4j = {"_start": "source", "_end": "target", ":START_ID": "source", ":END_ID": "target"}
    keys = [neo4j.get(name.partition("(")[0]) or stem(name) for name in names]
    pairs = (pair for pair in END_NAMES if set(pair) <= set(keys))
    return next(((keys.index(source), keys.index(target)) for source, target in pairs), None)


def likely_ends(table: Table, options: ReadOptions) -> tuple[int, int]:
    """The chosen columns, or a pair with telling names, or the first two."""
    usual = named_ends(table.likely_names()) or _candidate_ends(table)
    choices = (options.source_column, options.target_column)
    source, target = (None if choice is None else table.find(choice) for choice in choices)
    if source is None:
        source = usual[1] if usual[0] == target else usual[0]
    if target is None:
        target = usual[0] if usual[1] == source else usual[1]
    return source, target


def likely_id_column(table: Table, options: ReadOptions) -> int:
    """The chosen column, or one called `id`, or the first."""
    if table.fixed_ids:
        return 0
    if options.id_column is not None:
        return table.find(options.id_column)
    return table.first_called(ID_NAMES) or 0


def _candidate_ends(table: Table) -> list[int]:
    columns = list(range(len(table.columns)))
    columns = columns[1:] if len(columns) > 2 and table.is_unnamed(0) else columns
    names = table.likely_names()
    unclaimed = [at for at in columns if not (names and role_of(names[at]))]
    return unclaimed if len(unclaimed) >= 2 else columns


def _edge_columns(
    table: Table, excluded: list[str], options: ReadOptions, notes: Notes
) -> EdgeTable:
    if len(table) == 0:
        raise UsageError(f"{table.origin} has no rows of edges.")
    ends = likely_ends(table, options)
    if ends[0] == ends[1]:
        raise UsageError(f"Both ends of the edges are {table.describe(ends[0])}. {CHOOSE_ENDS}")
    others = [at for at in range(int(table.is_unnamed(0)), len(table.columns)) if at not in ends]
    named = named_ends(table.likely_names()) or names_two_kinds([table.name(at) for at in ends])
    if others and not (named or options.source_column or options.target_column):
        _check_ends(table, ends)
        between = " and ".join(map(table.describe, ends))
        notes.decisions.append(f"{table.origin}: the ends are in {between}")
    by_name = (name for name in excluded if any(map(str.isalpha, name)))
    skipped = {at: "excluded" for name in by_name for at in table.named(name)}
    skipped |= dict.fromkeys(_further_ids(table, ends, others, options, notes), "node ids")
    notes.skipped_edge_columns |= {table.name(at): skipped[at] for at in others if at in skipped}
    return EdgeTable(table, ends, [at for at in others if at not in skipped])


def _check_ends(table: Table, ends: tuple[int, int]) -> None:
    """Among more than two columns without telling names, the first two may not be the ends."""
    samples = {at: ids.plain(table.sample(at)) for at in _candidate_ends(table)[:20]}
    values = {at: set(sample.to_pylist()) for at, sample in samples.items()}
    square = abs(len(table) - len(table.columns)) <= 1 and len(table) >= 10
    if square or (len(table) >= 20 and len(values[ends[0]] | values[ends[1]]) <= 3):
        raise UsageError(f"{table.origin} looks like a matrix. Save it with a row for each edge.")

    def shared(pair: tuple[int, int]) -> int:
        return len(values[pair[0]] & values[pair[1]])

    best = max(combinations(values, 2), key=shared)
    if shared(best) > max(1.25 * shared(ends), min(len(values[at]) for at in ends) / 10):
        source, target = map(table.name, best)
        raise UsageError(
            f"In {table.origin}, the columns {examples([source, target])} have more ids in common "
            f"than {examples(map(table.name, ends))}. Say which are the ends, as in "
            f"--source-column {source} --target-column {target}."
        )
    numeric = {at: matching(sample, r"^-?[\d.,]+$").all() for at, sample in samples.items()}
    between = numeric[ends[1]] and not numeric[ends[0]] and not numeric.get(ends[1] + 1, True)
    fractions = {at: matching(samples[at], ids.FRACTION).any() for at in ends}
    for at in ends:
        doubt = f"so it may not be an end of the edges. {CHOOSE_ENDS}"
        if ids.is_counter(table.columns[at]) and len(table) > 5:
            raise UsageError(f"{table.place(at)} numbers the rows, {doubt}")
        if (fractions[at] and not all(fractions.values())) or (between and at == ends[1]):
            raise UsageError(f"{table.place(at)} looks like a weight, {doubt}")


def _further_ids(
    table: Table, ends: tuple[int, int], others: list[int], options: ReadOptions, notes: Notes
) -> list[int]:
    """The other columns that are as full of node ids as the ends are, as in an adjacency list."""
    chosen = set(map(table.find, options.edge_roles))
    suspects = [at for at in others[:20] if at not in chosen and not role_of(table.name(at))]
    sides = [set(table.sample(at).to_pylist()) for at in ends if suspects]
    found = []
    for at in suspects:
        values = set(table.sample(at).to_pylist())
        known = len(values & (sides[0] | sides[1]))
        if known >= max(0.9 * len(values), 0.7 * len(sides[1]), 10):
            found.append(at)
            doubt = f"{table.place(at)} also holds node ids."
            as_weight = f"--weight-column {table.name(at)}"
            told = table.names or options.source_column or options.target_column
            if not told and ids.is_distinct(table.columns[ends[0]]):
                raise UsageError(
                    f"{doubt} If it is an adjacency list, end its name in .adjlist. Otherwise give "
                    f"{as_weight}, or --source-column 1 --target-column 2."
                )
            notes.warnings.append(f"{doubt} It was not used. If it is a weight, give {as_weight}.")
    return found


def _node_columns(
    table: Table, edges: EdgeTable | None, excluded: list[str], options: ReadOptions, notes: Notes
) -> NodeTable:
    if len(table) == 0:
        raise UsageError(f"{table.origin} has no rows of nodes.")
    key = 0
    if not table.fixed_ids:
        key = _id_column(table, edges, options)
        if words(table.name(key)) not in ID_NAMES:
            notes.decisions.append(f"{table.origin}: the ids are in {table.describe(key)}")
        last = table.rows(slice(-1, None)).text(key)[0].as_py()
        ends = [edges.table.columns[at] for at in edges.ends] if edges else []
        if last.lower().rstrip(":") in TOTALS and not any(ids.contains(e, last) for e in ends):
            notes.warnings.append(f"{table.origin}: skipped the last row, {shown(last)}, a total")
            table = table.rows(slice(None, -1))
    if (row := pc.index(ids.checked_text(table, key), "").as_py()) >= 0:
        raise UsageError(
            f"Row {row + 1} of the data in {table.origin} has no id in {table.describe(key)}. "
            "Mend or delete it, or choose the ids with --id-column NAME."
        )
    chosen = table.find_all(options.features)
    skipped = dict.fromkeys(table.find_all(excluded), "excluded")
    if table.is_unnamed(0) and 0 not in chosen:
        skipped[0] = "row numbers"
    named = (at for at in sorted(skipped) if at != key and at >= table.hidden)
    notes.skipped_columns |= {table.name(at): skipped[at] for at in named}
    features = sorted((chosen or set(range(len(table.columns)))) - skipped.keys() - {key})
    table = _without_duplicates(table, key, features, options.duplicates, notes)
    return NodeTable(table, key, features)


def _id_column(table: Table, edges: EdgeTable | None, options: ReadOptions) -> int:
    """The likely column, if the edges bear it out. The table may describe one end alone."""
    samples = [edges.table.sample(at) for at in edges.ends] if edges else []

    def share(at: int) -> float:
        return max((ids.share_found(sample, table.text(at)) for sample in samples), default=0)

    key = likely_id_column(table, options)
    found = share(key)
    settled = options.id_column is not None or words(table.name(key)) in ID_NAMES
    index, counter = table.is_unnamed(key), ids.is_counter(table.columns[key])
    if not settled and (index or counter):  # row numbers match any small numbers in the edges
        rivals = (at for at in range(1, len(table.columns)) if ids.is_distinct(table.columns[at]))
        if not samples:
            return 1 if index and counter and next(rivals, None) == 1 else key
        for at in (at for at in rivals if share(at) >= ids.MOST):
            if index and (found < ids.MOST or (at == 1 and share(at) >= found)):
                return at
            if found >= ids.MOST:
                raise UsageError(
                    f"{table.place(key)} and {table.describe(at)} both match the edges. Give "
                    f"--id-column {table.name(key)} or --id-column {table.name(at)}."
                )
    if samples and found < ids.MOST:
        best = max(range(len(table.columns)), key=share)
        if share(best) > ids.MOST:
            raise UsageError(
                f"Most ids in the edges are not in {table.describe(key)} of {table.origin}, but "
                f"{share(best):.0%} are in {table.describe(best)}. "
                f"Give --id-column {table.name(best)}."
            )
    return key


def _without_duplicates(
    table: Table, key: int, columns: list[int], keep: str, notes: Notes
) -> Table:
    text, rows = table.text(key), np.arange(len(table))
    kept = rows[-1] - positions(text, text[::-1]) if keep == "last" else positions(text, text)
    if not len(repeats := np.flatnonzero(kept != rows)):
        return table
    for at in columns if keep == "error" else ():
        cells = (table.columns[at].take(side).to_pylist() for side in (kept[repeats], repeats))
        for row, first, second in zip(repeats, *cells, strict=True):
            if repr(first) != repr(second):
                raise UsageError(
                    f"{table.origin} has conflicting rows for the id {shown(text[row])} in "
                    f"{table.describe(key)}: {table.describe(at)} is both {shown(first)} and "
                    f"{shown(second)}. Keep one row with --duplicates first or --duplicates last, "
                    "or choose other ids with --id-column NAME."
                )
    notes.counts["duplicate_nodes"] = len(repeats)
    notes.decisions.append(f"{table.origin}: dropped {counted(len(repeats), 'duplicate row')}")
    return table.rows(kept == rows)
