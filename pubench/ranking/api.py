"""The Python twin of `pubench rank`."""

import logging
from typing import Any

import pandas as pd
import pyarrow as pa

from pubench.inputs.options import options_as_keywords
from pubench.ranking.options import RankOptions
from pubench.ranking.pipeline import Ranking, run_ranking
from pubench.ranking.wording import NO_SIGNAL

log = logging.getLogger("pubench")


def rank(
    edges: Any = None,
    nodes: Any = None,
    positives: Any = None,
    negatives: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """Rank the nodes that are not known yet: the columns `node`, `score` and `predicted`.

    `edges` is a path, a data frame, pairs of ids, an adjacency matrix, a NetworkX graph or PyG
    data. `nodes` is a path, a data frame or a matrix of features. Either may be left out.
    `positives` and `negatives` are paths, ids or boolean masks. The options are those of
    `pubench rank`, such as `method="grab"`, `exclude=["name"]` and `queue="queue.csv"`.
    `reviewed` is a path, a data frame or a dict from id to verdict, or a list of those.

    The frame's `attrs["summary"]` holds what was read and found, as `--summary` writes it.
    """
    sources = {"edges": edges, "nodes": nodes, "positives": positives, "negatives": negatives}
    with options_as_keywords():
        ranking = run_ranking(sources, RankOptions.configure("rank", options))
    if not ranking.summary["signal"]:
        log.warning(NO_SIGNAL)
    frame = ranking.table().to_pandas().assign(node=_original_ids(ranking))
    frame.attrs["summary"] = ranking.summary
    return frame


def _original_ids(ranking: Ranking) -> pd.Series:
    """The ids in the type that they came in, so that the result joins with the user's data."""
    originals = ranking.inputs.originals
    if isinstance(originals, list):
        return pd.Series([originals[row] for row in ranking.findings.ranked])
    return pa.table([originals.take(ranking.findings.ranked)], ["node"]).to_pandas()["node"]
