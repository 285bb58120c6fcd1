"""Which columns of the edge and node tables hold what: ends, ids, features and attributes."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.inputs import headers, ids
from pubench.inputs.notes import Notes, counted, examples, shown
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Table, Text, matching, words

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
ID_NAMES = (["id"], ["node", "id"], ["nodeid"], ["node"])
TOTALS = {"total", "totals", "grand total", "sum"}
CHOOSE_ENDS = "Choose the ends with --source-column NAME and --target-column NAME."


@dataclass(frozen=True, eq=False)
class EdgeTable:
    table: Table
    ends: tuple[int, int]
    attributes: list[int]


@dataclass(frozen=True, eq=False)
class NodeTable:
    table: Table
    """One row for each id."""
    key: int
    features: list[int]


def stem(name: str) -> str:
    """What a column's name says beside `id`: `FromNodeId` is `from`."""
    lettered = words(name) if any(map(str.isalpha, name)) else []
    return " ".join(word for word in lettered if word not in ("id", "node"))


def role_of(name: str) -> str | None:
    return next((role for role, names in ROLES.items() if set(words(name)) & set(names)), None)


def names_two_kinds(names: list[str]) -> bool:
    return len({stem(name).removesuffix("id") for name in names} & KINDS) == len(names) == 2


def edge_columns(
    table: Table, nodes: Table | None, options: ReadOptions, notes: Notes
) -> EdgeTable:
    if len(table.columns) < 2:
        raise UsageError(
            f"{table.origin} has one column, and an edge needs two. If its separator is unusual, "
            "give --separator CHARACTER."
        )
    if len(table) <= 3 and len(table.columns) > 10 and not _named_ends(table.likely_names()):
        raise UsageError(
            f"{table.origin} has {counted(len(table), 'row')} of {len(table.columns):,} fields, "
            "like a transposed list. Save it with a row for each edge."
        )
    if table.undecided:
        table = _below_edge_header(table, nodes, options, notes)
    if len(table) == 0:
        raise UsageError(f"{table.origin} has no rows of edges.")
    ends = _ends(table, options)
    if ends[0] == ends[1]:
        raise UsageError(f"Both ends of the edges are {table.describe(ends[0])}. {CHOOSE_ENDS}")
    others = [at for at in range(len(table.columns)) if at not in ends]
    others = [at for at in others if at > 0 or not table.is_unnamed(at)]
    names = table.likely_names()
    named = _named_ends(names) or names_two_kinds([table.name(at) for at in ends])
    if others and not (named or options.source_column or options.target_column):
        _check_ends(table, ends)
        between = " and ".join(map(table.describe, ends))
        notes.decisions.append(f"{table.origin}: the ends are in {between}")
    skipped = {at: "excluded" for name in _listed(options.exclude) for at in table.named(name)}
    skipped |= dict.fromkeys(_further_ids(table, ends, others, options, notes), "node ids")
    notes.skipped_edge_columns |= {table.name(at): skipped[at] for at in others if at in skipped}
    return EdgeTable(table, ends, [at for at in others if at not in skipped])


def _listed(choices: tuple[str, ...]) -> list[str]:
    """The names, not positions, among some choices of columns."""
    parts = [part for choice in choices for part in choice.replace("+", ",").split(",")]
    return [name for name in (*choices, *parts) if any(map(str.isalpha, name))]


def _named_ends(names: list[str]) -> tuple[int, int] | None:
    """Where a pair such as `source, target`, `FromNodeId, ToNodeId` or `id1, id2` stands."""
    neo4j = {"_start": "source", "_end": "target", ":START_ID": "source", ":END_ID": "target"}
    keys = [neo4j.get(name.partition("(")[0]) or stem(name) for name in names]
    pairs = (pair for pair in END_NAMES if set(pair) <= set(keys))
    return next(((keys.index(source), keys.index(target)) for source, target in pairs), None)


def _candidate_ends(table: Table) -> list[int]:
    columns = list(range(len(table.columns)))
    columns = columns[1:] if len(columns) > 2 and table.is_unnamed(0) else columns
    names = table.likely_names()
    unclaimed = [at for at in columns if not (names and role_of(names[at]))]
    return unclaimed if len(unclaimed) >= 2 else columns


def _ends(table: Table, options: ReadOptions) -> tuple[int, int]:
    usual = _named_ends(table.likely_names()) or _candidate_ends(table)
    choices = (options.source_column, options.target_column)
    source, target = (None if choice is None else table.find(choice) for choice in choices)
    if source is None:
        source = usual[1] if usual[0] == target else usual[0]
    if target is None:
        target = usual[0] if usual[1] == source else usual[1]
    return source, target


def _below_edge_header(
    table: Table, nodes: Table | None, options: ReadOptions, notes: Notes
) -> Table:
    chosen = (options.source_column, options.target_column, *_attribute_choices(options))
    choices = {name.casefold() for name in _listed(tuple(filter(None, chosen)))}

    def are_names(row: list[str]) -> bool:
        by_choice = any(cell.casefold() in choices for cell in row)
        return by_choice or _named_ends(row) is not None or names_two_kinds(row[:2])

    def is_header(row: list[str]) -> bool:
        return are_names(row) and not _occurs_elsewhere(table, row, (0, 1))

    if options.header is not False and not are_names(table.row(0)):
        table = headers.below_preamble(table, is_header, notes)
    if options.header is not None:
        return headers.apply(table, (options.header, "as told"), notes)
    if headers.has_index_header(table):
        return headers.apply(table, (True, "it leaves the row numbers unnamed"), notes)
    first, ends = table.row(0), _ends(table, options)
    named, occurs = are_names(first), _occurs_elsewhere(table, first, ends)
    if nodes is not None:
        node_ids = nodes.columns[_likely_id_column(nodes, options)][int(nodes.undecided) :]
        occurs = any(ids.contains(node_ids, first[at]) for at in ends) or (occurs and not named)
    verdict = headers.judge_edges(table, ends, occurs, named)
    if nodes is not None and not occurs:  # between no nodes, the row is left out whichever it is
        verdict = verdict or (True, "its ids occur nowhere else")
    elif headers.has_numbered_header(table) and verdict and not verdict[0]:
        # Files that one program wrote have a header each, or none has.
        if nodes is not None and nodes.undecided and not nodes.row(0)[0].isdigit():
            verdict = None
        notes.warnings.append(
            f"{table.origin}: took the first row for an edge. If pandas wrote it as a header, "
            "give --header."
        )
    return headers.apply(table, verdict, notes)


def _attribute_choices(options: ReadOptions) -> list[str]:
    choices = (options.weight_column, options.time_column, options.type_column)
    return [choice for choice in choices if choice is not None]


def _occurs_elsewhere(table: Table, row: list[str], ends: tuple[int, int]) -> bool:
    """Whether an end of the row is in another edge. Copies of the row itself do not count."""
    (a, b), (source, target) = ([side[at] for at in ends] for side in (row, table.columns))
    forward = pc.xor(pc.equal(source, a), pc.equal(target, b))
    if pc.any(forward).as_py() or a == b:
        return bool(pc.any(forward).as_py())
    return bool(pc.any(pc.or_(pc.equal(source, b), pc.equal(target, a))).as_py())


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
    if shared(best) > max(shared(ends), min(len(values[at]) for at in ends) / 10):
        source, target = map(table.name, best)
        raise UsageError(
            f"In {table.origin}, the columns {examples([source, target])} have more ids in common "
            f"than {examples(map(table.name, ends))}. Say which are the ends, as in "
            f"--source-column {source} --target-column {target}."
        )
    numeric = {at: matching(sample, r"^-?[\d.,]+$").all() for at, sample in samples.items()}
    between = numeric[ends[1]] and not numeric[ends[0]] and not numeric.get(ends[1] + 1, True)
    for at in ends:
        if ids.is_counter(table.columns[at]) and len(table) > 5:
            doubt = "numbers the rows"
        elif matching(samples[at], r"^-?\d*[.,]\d+$").any() or (between and at == ends[1]):
            doubt = "looks like a weight"
        else:
            continue
        raise UsageError(
            f"In {table.origin}, {table.describe(at)} {doubt}, so it may not be an end of the "
            f"edges. {CHOOSE_ENDS}"
        )


def _further_ids(
    table: Table, ends: tuple[int, int], others: list[int], options: ReadOptions, notes: Notes
) -> list[int]:
    """The other columns that are as full of node ids as the ends are, as in an adjacency list."""
    chosen = {table.find(choice) for choice in _attribute_choices(options)}
    suspects = [at for at in others[:20] if at not in chosen and not role_of(table.name(at))]
    sides = [set(table.sample(at).to_pylist()) for at in ends if suspects]
    found = []
    for at in suspects:
        values = set(table.sample(at).to_pylist())
        known = len(values & (sides[0] | sides[1]))
        if known >= max(0.9 * len(values), 0.7 * len(sides[1]), 10):
            found.append(at)
            doubt = f"In {table.origin}, {table.describe(at)} also holds node ids."
            if table.names is None and not (options.source_column or options.target_column):
                raise UsageError(
                    f"{doubt} If it is an adjacency list, end its name in .adjlist. Otherwise give "
                    f"--weight-column {table.name(at)}, or --source-column 1 --target-column 2."
                )
            notes.warnings.append(f"{doubt} It was not used.")
    return found


def open_nodes(table: Table, options: ReadOptions, notes: Notes) -> Table:
    """The table from its first real row on."""

    def is_header(row: list[str]) -> bool:
        return any(_names_ids(cell, options) for cell in row) and len(row) > row.count("") + 1

    # Below a row that is mostly filled in, a cell that reads `id` is data.
    if table.undecided and (first := table.row(0)).count("") < len(first) / 2:
        return table
    return headers.below_preamble(table, is_header, notes)


def node_columns(
    table: Table, edges: EdgeTable | None, options: ReadOptions, notes: Notes
) -> NodeTable:
    """The ids in the edges help to find the header and the id column."""
    ends = [edges.table.columns[at] for at in edges.ends] if edges else []
    if table.undecided:
        table = headers.apply(table, _node_header(table, ends, options), notes)
    if len(table) == 0:
        raise UsageError(f"{table.origin} has no rows of nodes.")
    key = 0
    if not table.fixed_ids:
        samples = [edges.table.sample(at) for at in edges.ends] if edges else []
        key = _id_column(table, samples, options)
        if words(table.name(key)) not in ID_NAMES:
            notes.decisions.append(f"{table.origin}: the ids are in {table.describe(key)}")
        last = table.rows(slice(-1, None)).text(key)[0].as_py()
        if last.lower().rstrip(":") in TOTALS and not any(ids.contains(e, last) for e in ends):
            notes.warnings.append(f"{table.origin}: skipped the last row, {shown(last)}, a total")
            table = table.rows(slice(None, -1))
    text = ids.id_text(table, key)
    if (row := pc.index(text, "").as_py()) >= 0:
        raise UsageError(
            f"Row {row + 1} of the data in {table.origin} has no id in {table.describe(key)}. "
            "Mend or delete it, or choose the ids with --id-column NAME."
        )
    ids.refuse_rounded(text, table.origin)
    features = _feature_columns(table, key, options, notes)
    table = _without_duplicates(table, key, features, options.duplicates, notes)
    return NodeTable(table, key, features)


def _names_ids(cell: str, options: ReadOptions) -> bool:
    if options.id_column is not None and not options.id_column.lstrip("-").isdigit():
        return cell.casefold() == options.id_column.casefold()
    return words(cell) in ID_NAMES


def _likely_id_column(table: Table, options: ReadOptions) -> int:
    """The chosen column, or one called `id`, or the first."""
    if table.fixed_ids:
        return 0
    if options.id_column is not None:
        return table.find(options.id_column)
    names = [words(name) for name in table.likely_names()]
    return next((names.index(name) for name in ID_NAMES if name in names), 0)


def _node_header(table: Table, ends: list[Text], options: ReadOptions) -> headers.Verdict | None:
    told = None if options.header is None else (options.header, "as told")
    if told and (not ends or headers.has_numbered_header(table)):
        return told
    if headers.has_index_header(table):
        return True, "it leaves the row numbers unnamed"
    if headers.has_numbered_header(table) and len(table.columns) > 2:
        return True, "it numbers the columns"
    key = _likely_id_column(table, options)
    cell = table.row(0)[key]
    occurs = bool(cell) and any(ids.contains(end, cell) for end in ends)
    return headers.judge_nodes(table, key, occurs, _names_ids(cell, options)) or told


def _id_column(table: Table, samples: list[Text], options: ReadOptions) -> int:
    """`samples` are ids at the two ends. The table may describe the nodes at one end alone."""

    def share(at: int) -> float:
        return max((ids.share_found(sample, table.text(at)) for sample in samples), default=0)

    key = _likely_id_column(table, options)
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
                    f"In {table.origin}, both {table.describe(key)} and {table.describe(at)} "
                    f"match the edges. Give --id-column {table.name(key)} or "
                    f"--id-column {table.name(at)}."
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


def node_exclusions(table: Table | None, options: ReadOptions, notes: Notes) -> list[str]:
    """The choices in `exclude`, less those that name a column of the edges alone."""
    of_edges = {name.casefold() for name in notes.skipped_edge_columns}
    choices = []
    for choice in options.exclude:
        whole = choice.casefold() in of_edges or (table is not None and table.named(choice))
        choices += [choice] if whole else map(str.strip, choice.replace("+", ",").split(","))
    return [c for c in choices if c.casefold() not in of_edges or (table and table.named(c))]


def _feature_columns(table: Table, key: int, options: ReadOptions, notes: Notes) -> list[int]:
    chosen = table.find_all(options.features)
    skipped = dict.fromkeys(table.find_all(node_exclusions(table, options, notes)), "excluded")
    if table.is_unnamed(0) and 0 not in chosen:
        skipped[0] = "row numbers"
    named = (at for at in sorted(skipped) if at != key and at >= table.hidden)
    notes.skipped_columns |= {table.name(at): skipped[at] for at in named}
    return sorted((chosen or set(range(len(table.columns)))) - skipped.keys() - {key})


def _without_duplicates(
    table: Table, key: int, columns: list[int], keep: str, notes: Notes
) -> Table:
    text, rows = table.text(key), np.arange(len(table))
    if len(text.unique()) == len(text):
        return table
    kept = (
        rows[-1] - ids.positions(text, text[::-1]) if keep == "last" else ids.positions(text, text)
    )
    repeats = np.flatnonzero(kept != rows)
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
