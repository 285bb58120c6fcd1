"""The edge table: its header, the two columns that hold the ends, and its attributes."""

import re
from dataclasses import dataclass
from itertools import combinations

import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.inputs import headers, ids
from pubench.inputs.notes import Notes, counted, examples
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Table, matching, words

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
CHOOSE_ENDS = "Choose the ends with --source-column NAME and --target-column NAME."


@dataclass(frozen=True, eq=False)
class EdgeTable:
    table: Table
    ends: tuple[int, int]
    attributes: list[int]

    @property
    def end_names(self) -> tuple[str, str]:
        source, target = (stem(self.table.name(at)) for at in self.ends)
        return (source, target) if source and target and source != target else END_NAMES[0]

    @property
    def related_names(self) -> bool:
        """Whether the ends sound alike: `payer, payee`, `from account, to account` or `u, v`."""
        source, target = (name.split() for name in self.end_names)
        initials = len(source[0]) == len(target[0]) == 1
        return initials or source[0][:3] == target[0][:3] or source[-1] == target[-1]

    @property
    def symmetric_names(self) -> bool:
        """Whether the ends are only counted, as in `gene 1, gene 2` or `node_a, node_b`."""
        source, target = (re.sub(r"\b[\dab]$", "", name) for name in self.end_names)
        return source == target


def stem(name: str) -> str:
    """What a column's name says beside `id`: `FromNodeId` is `from`."""
    lettered = words(name) if any(map(str.isalpha, name)) else []
    return " ".join(word for word in lettered if word not in ("id", "node"))


def role_of(name: str) -> str | None:
    return next((role for role, names in ROLES.items() if set(words(name)) & set(names)), None)


def names_two_kinds(names: list[str]) -> bool:
    things = {re.sub(r" ?(id|name)$", "", stem(name)) for name in names}
    return len(things & KINDS) == len(names) == 2


def find_columns(
    table: Table, nodes: Table | None, options: ReadOptions, notes: Notes
) -> EdgeTable:
    """`nodes` is the node table's likely column of ids, which helps to find the header."""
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
        node_ids = nodes.columns[0][int(nodes.undecided) :]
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
    if shared(best) > max(1.25 * shared(ends), min(len(values[at]) for at in ends) / 10):
        source, target = map(table.name, best)
        raise UsageError(
            f"In {table.origin}, the columns {examples([source, target])} have more ids in common "
            f"than {examples(map(table.name, ends))}. Say which are the ends, as in "
            f"--source-column {source} --target-column {target}."
        )
    numeric = {at: matching(sample, r"^-?[\d.,]+$").all() for at, sample in samples.items()}
    between = numeric[ends[1]] and not numeric[ends[0]] and not numeric.get(ends[1] + 1, True)
    fractions = {at: matching(samples[at], r"^-?\d*[.,]\d+$").any() for at in ends}
    for at in ends:
        if ids.is_counter(table.columns[at]) and len(table) > 5:
            doubt = "numbers the rows"
        elif (fractions[at] and not all(fractions.values())) or (between and at == ends[1]):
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
