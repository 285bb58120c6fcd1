"""The edge table: its header, and the two columns that hold the ends of each edge."""

from dataclasses import dataclass
from itertools import combinations

import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.inputs import header, ids
from pubench.inputs.ids import Text
from pubench.inputs.notes import Notes, examples
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Table, words

END_NAMES = (
    *(("source", "target"), ("src", "dst"), ("from", "to"), ("source", "destination")),
    *(("src", "dest"), ("src", "tgt"), ("sender", "receiver"), ("1", "2")),
)
FILLER = {"id", "node"}
CHOOSE = "Choose the ends with --source-column NAME and --target-column NAME."


@dataclass(frozen=True, eq=False)
class Edges:
    table: Table
    ends: tuple[int, int]
    text: list[Text]
    """The ids at the two ends."""


def read_edges(table: Table, node_ids: Text | None, options: ReadOptions, notes: Notes) -> Edges:
    """`node_ids` is the node table's likely id column, if there is one."""
    if len(table.columns) < 2:
        raise UsageError(
            f"{table.origin} has one column, and an edge needs two. If its separator is unusual, "
            "give --separator CHARACTER."
        )
    if table.undecided:
        if options.header is not False:
            table = _below_preamble(table, options, notes)
        table = header.apply(table, _verdict(table, node_ids, options), notes)
    if len(table) == 0:
        raise UsageError(f"{table.origin} has no rows of edges.")
    ends = _ends(table, options)
    if ends[0] == ends[1]:
        raise UsageError(f"Both ends of the edges are {table.describe(ends[0])}. {CHOOSE}")
    unused = [at for at in range(len(table.columns)) if at not in ends]
    chosen = options.source_column or options.target_column or _named_ends(table.likely_names())
    if unused and not chosen:
        _check_default_ends(table, ends, node_ids is not None)
        between = " and ".join(map(table.describe, ends))
        notes.decisions.append(f"{table.origin}: the ends are in {between}")
    notes.unused_edge_columns += [table.name(at) for at in unused]
    return Edges(table, ends, [ids.id_text(table, at) for at in ends])


def _named_ends(names: list[str]) -> tuple[int, int] | None:
    """Where a pair such as `source, target`, `FromNodeId, ToNodeId` or `id1, id2` stands."""
    lettered = [words(name) if any(map(str.isalpha, name)) else [] for name in names]
    keys = [" ".join(word for word in name if word not in FILLER) for name in lettered]
    pairs = (pair for pair in END_NAMES if set(pair) <= set(keys))
    return next(((keys.index(source), keys.index(target)) for source, target in pairs), None)


def _ends(table: Table, options: ReadOptions) -> tuple[int, int]:
    indexed = len(table.columns) > 2 and table.likely_names()[:1] == [""]
    usual = _named_ends(table.likely_names()) or ((1, 2) if indexed else (0, 1))
    choices = (options.source_column, options.target_column)
    source, target = (None if choice is None else table.find(choice) for choice in choices)
    if source is None:
        source = usual[1] if usual[0] == target else usual[0]
    if target is None:
        target = usual[0] if usual[1] == source else usual[1]
    return source, target


def _are_names(row: list[str], options: ReadOptions) -> bool:
    choices = {
        choice.casefold() for choice in (options.source_column, options.target_column) if choice
    }
    by_name = any(cell.casefold() in choices and not cell.lstrip("-").isdigit() for cell in row)
    return by_name or _named_ends(row) is not None


def _below_preamble(table: Table, options: ReadOptions, notes: Notes) -> Table:
    def is_header(row: list[str]) -> bool:
        return _are_names(row, options) and not _occurs_elsewhere(table, row, (0, 1))

    if _are_names(table.row(0), options):
        return table
    return header.below_preamble(table, is_header, notes)


def _occurs_elsewhere(table: Table, row: list[str], ends: tuple[int, int]) -> bool:
    """Whether an end of the row is in another edge. Copies of the row itself do not count."""
    (a, b), (source, target) = ([side[at] for at in ends] for side in (row, table.columns))
    forward = pc.xor(pc.equal(source, a), pc.equal(target, b))
    backward = pc.or_(pc.equal(source, b), pc.equal(target, a))
    return bool(pc.any(forward if a == b else pc.or_(forward, backward)).as_py())


def _verdict(table: Table, node_ids: Text | None, options: ReadOptions) -> header.Verdict | None:
    if options.header is not None:
        return options.header, "as told"
    if header.has_index_header(table):
        return True, "it leaves the row numbers unnamed"
    first, ends = table.row(0), _ends(table, options)
    named = _are_names(first, options)
    if node_ids is None:
        return header.judge_edges(table, ends, _occurs_elsewhere(table, first, ends), named)
    known = any(ids.contains(node_ids, first[at]) for at in ends)
    if known or (not named and _occurs_elsewhere(table, first, ends)):
        return header.judge_edges(table, ends, True, named)
    # Between nodes that do not exist, the row is left out whichever it is.
    return header.judge_edges(table, ends, False, named) or (True, "its ids occur nowhere else")


def _check_default_ends(table: Table, ends: tuple[int, int], has_nodes: bool) -> None:
    """Among more than two columns without telling names, the first two may not be the ends."""
    for at in ends:
        if ids.is_counter(table.columns[at]) and len(table) > 5:
            raise UsageError(
                f"In {table.origin}, {table.describe(at)} numbers the rows, so it may not be an "
                f"end of the edges. {CHOOSE}"
            )
    if len(table) >= 20 and len(ids.distinct(ids.sample(table.columns[at]) for at in ends)) <= 3:
        raise UsageError(
            f"{table.origin} looks like a matrix: its first columns hardly vary. Save it with a "
            "row for each edge."
        )
    if has_nodes:
        return  # matching the ends with the nodes is the better test
    values = [set(ids.sample(column).to_pylist()) for column in table.columns[:20]]

    def shared(pair: tuple[int, int]) -> int:
        return len(values[pair[0]] & values[pair[1]])

    best = max(combinations(range(len(values)), 2), key=shared)
    if shared(best) > shared(ends):
        raise UsageError(
            f"In {table.origin}, the columns {examples(map(table.name, best))} have more ids in "
            f"common than {examples(map(table.name, ends))}. {CHOOSE}"
        )
