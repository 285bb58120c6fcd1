"""Edges between ids as edges between row numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.inputs import ids, numbers
from pubench.inputs.edges import CHOOSE, Edges
from pubench.inputs.ids import Text
from pubench.inputs.nodes import Nodes
from pubench.inputs.notes import Notes, counted, examples, shown


def nodes_of(edges: Edges, notes: Notes) -> Nodes:
    """The nodes that the edges name, in an order that the order of the edges does not change."""
    sides = [end.unique() for end in edges.text]
    names = ids.distinct(sides)
    names = names.filter(pc.not_equal(names, ""))
    keys = pa.table({"length": pc.binary_length(names), "name": names})
    names = names.take(pc.sort_indices(keys, [("length", "ascending"), ("name", "ascending")]))
    _check_spellings(edges, sides, names, notes)
    types = [edges.table.columns[at].type for at in edges.ends]
    whole = types[0] == types[1] and pa.types.is_integer(types[0])
    return Nodes(names, names.cast(types[0]) if whole else names, ordered=False)


def _check_spellings(edges: Edges, sides: list[Text], names: Text, notes: Notes) -> None:
    """With no node table to match, a misspelt id would pass for a node of its own."""
    origin = edges.table.origin
    sides = [side.filter(pc.not_equal(side, "")) for side in sides]
    pointed = [pc.all(pc.match_substring_regex(side, r"^\d+\.0+$")).as_py() for side in sides]
    if pointed[0] != pointed[1] and None not in pointed:
        at = pointed.index(True)
        raise UsageError(
            f"In {origin}, only {edges.table.describe(edges.ends[at])} has ids such as "
            f"{shown(sides[at][0])}. Ids are text, so write both ends the same way."
        )
    if rounded := names.filter(pc.match_substring_regex(names, ids.ROUNDED))[:4].to_pylist():
        raise UsageError(
            f"{origin} has ids that a spreadsheet has rounded, which merges nodes: "
            f"{examples(rounded)}. Export them again as text."
        )
    loose = ids.loosely(names)
    twins = ids.locate(loose, loose)
    if len(alike := np.flatnonzero(twins != np.arange(len(names)))):
        twin, name = names[int(twins[alike[0]])], names[int(alike[0])]
        notes.warnings.append(
            f"{origin}: ids are text, so {shown(twin)} and {shown(name)} are two nodes"
        )
    digits = pc.utf8_is_digit(names)
    odd = pc.is_in(pc.utf8_lower(names), value_set=pa.array(numbers.MISSING))
    if (pc.mean(digits).as_py() or 0) > 0.9:
        odd = pc.invert(digits)
    if strange := names.filter(odd)[:4].to_pylist():
        notes.warnings.append(f"{origin}: these unusual ids are nodes too: {examples(strange)}")


def match_edges(edges: Edges, nodes: Nodes, notes: Notes) -> np.ndarray:
    """`[2, edges]`, without those that name no node. If that is most of them, an error."""
    pairs = np.stack([ids.locate(end, nodes.ids) for end in edges.text])
    matched = (pairs >= 0).all(axis=0)
    if matched.all():
        return pairs
    lost = int((~matched).sum())
    sides = zip(edges.text, pairs, strict=True)
    strangers = ids.distinct(end.take(np.flatnonzero(side < 0)[:1000]) for end, side in sides)
    what = (
        f"{lost:,} of {counted(pairs.shape[1], 'edge')} with an end that matches no node: "
        f"{examples(strangers.to_pylist())}.{ids.near_miss(strangers, nodes.ids)}"
    )
    if matched.mean() < ids.MOST:
        raise UsageError(f"{edges.table.origin} has {what}{_better_ends(edges, nodes)}")
    notes.counts["unmatched_edges"] = lost
    notes.warnings.append(f"{edges.table.origin}: left out {what}")
    return pairs[:, matched]


def _better_ends(edges: Edges, nodes: Nodes) -> str:
    table = edges.table
    shares = [ids.share_found(ids.sample(column), nodes.ids) for column in table.columns]
    best = sorted(np.argsort(np.negative(shares), kind="stable")[:2].tolist())
    if set(best) == set(edges.ends):
        return " Check that the node table lists every node."
    if min(shares[at] for at in best) < ids.MOST:
        return f" {CHOOSE}"
    source, target = map(table.name, best)
    return (
        f" Two other columns would match: give --source-column {source} --target-column {target}."
    )
