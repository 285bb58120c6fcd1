"""The next nodes to review: the best of the list, and a stratified sample of the rest."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

DRAWN_SHARE = 0.18  # more would narrow the count, and cost more of a good list's finds
ROOT = 3  # strata are even steps of this root of the rank, so they widen down the list

# The columns that `--reviewed` reads back. They hold whole numbers, which no spreadsheet rounds.
NODE, VERDICT, EXACT_ID = "node", "verdict", "exact_id"
RANK, OUT_OF, ONE_IN = "rank", "out_of", "chance_one_in"
ID_PREFIX = "id:"
SHORT_INTEGER = r"^(0|[1-9]\d{0,10})$"
NOT_KEPT_AS_TEXT = (  # a spreadsheet turns 007 into 7, and the gene SEPT2 into a date
    r"(?i)^[^a-z]|^(true|false|n/?a|nan|null|none)$"
    r"|^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/. ]?\d"
)


@dataclass(frozen=True, eq=False)
class Queue:
    """One round of review."""

    nodes: np.ndarray
    ranks: np.ndarray
    """Each node's place in the list, from 1."""
    one_in: np.ndarray
    """The size of the stratum that each node was drawn from: 1 for the best."""
    out_of: int
    """The length of the list, which the strata add up to."""


def draw_queue(ranked: np.ndarray, size: int, seed: int) -> Queue:
    """`ranked` holds the listed nodes, best first."""
    size = min(size, len(ranked))
    drawn = round(DRAWN_SHARE * size)
    best = size - drawn
    steps = np.diff(np.linspace(best ** (1 / ROOT), len(ranked) ** (1 / ROOT), drawn + 1) ** ROOT)
    # Every stratum holds one node, and the steps share out the others.
    extra = np.round(steps.cumsum() / max(steps.sum(), 1) * (len(ranked) - size)).astype(int)
    strata = np.concatenate([np.ones(best, int), 1 + np.diff(extra, prepend=0)])
    rng = np.random.default_rng([seed, len(ranked)])  # so that each round draws afresh
    places = strata.cumsum() - strata + rng.integers(strata)
    return Queue(ranked[places], places + 1, strata, len(ranked))


def queue_table(
    queue: Queue, ids: pa.Array | pa.ChunkedArray, scores: np.ndarray, reasons: Mapping[int, str]
) -> pa.Table:
    """The queue as the user gets it. The other arguments are indexed by node."""
    ids = ids.take(queue.nodes).cast(pa.string())
    columns = {
        NODE: ids,
        "score": scores[queue.nodes],
        "reason": [
            reasons[node] if one_in == 1 else f"drawn by lot; {reasons[node]}"
            for node, one_in in zip(queue.nodes.tolist(), queue.one_in, strict=True)
        ],
        VERDICT: [""] * len(ids),
        RANK: queue.ranks,
        OUT_OF: np.full(len(ids), queue.out_of),
        ONE_IN: queue.one_in,
    }
    fragile = pc.and_not(
        pc.match_substring_regex(ids, NOT_KEPT_AS_TEXT),
        pc.match_substring_regex(ids, SHORT_INTEGER),
    )
    if pc.any(fragile).as_py():
        columns[EXACT_ID] = pc.if_else(fragile, pc.binary_join_element_wise(ID_PREFIX, ids, ""), "")
    return pa.table(columns)
