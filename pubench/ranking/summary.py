"""What `rank` read and found, as JSON values."""

from dataclasses import asdict
from typing import Any

import numpy as np

from pubench.core.method import Prediction
from pubench.inputs.assembly import OwnGraph
from pubench.ranking.held_out import Recovery, share_above

Summary = dict[str, Any]
FORMAT = 1
DROPPED = (
    *("unmatched_edges", "unmatched_positives", "unmatched_negatives"),
    *("duplicate_edges", "duplicate_nodes", "self_loops"),
)


def of_input(own: OwnGraph) -> Summary:
    graph, notes = own.graph, own.notes
    return {
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "features": graph.num_features,
        "known_positives": int(own.positive_mask.sum()),
        "known_negatives": int(own.negative_mask.sum()),
        "isolated_nodes": notes.counts.get("isolated_nodes", 0),
        "numeric_columns": own.numeric,
        "categorical_columns": own.categorical,
        "skipped_columns": notes.skipped_columns,
        "unused_edge_columns": notes.unused_edge_columns,
        "dropped": {kind: notes.counts.get(kind, 0) for kind in DROPPED},
        "decisions": notes.decisions,
    }


def of_hidden(own: OwnGraph, prediction: Prediction) -> Summary | None:
    """The method's prior as a number of nodes, none of them among those that are cleared."""
    if prediction.prior is None:
        return None
    unlabeled = int((~own.positive_mask).sum())

    def count(share: float) -> int:
        return min(round(float(share) * unlabeled), unlabeled - int(own.negative_mask.sum()))

    interval = prediction.prior_interval
    return {
        "estimate": count(prediction.prior),
        "interval_90": None if interval is None else [end and count(end) for end in interval],
    }


def of_negatives(own: OwnGraph, scores: np.ndarray, predicted: np.ndarray) -> Summary | None:
    cleared = own.negative_mask
    if not cleared.any():
        return None
    places = share_above(scores[cleared], scores[~cleared & ~own.positive_mask])
    return {
        "count": int(cleared.sum()),
        "predicted_positive": int(predicted[cleared].sum()),
        "mean_score": float(scores[cleared].mean()),
        "in_top_10_percent": float((places <= 0.1).mean()),
    }


def of_comparison(results: dict[str, Recovery | str]) -> list[Summary]:
    """Best first. A method that failed has its message in place of a measure."""
    rows: list[Summary] = [
        {"method": label, **({"error": result} if isinstance(result, str) else asdict(result))}
        for label, result in results.items()
    ]
    return sorted(rows, key=lambda row: -row.get("auroc", -1))
