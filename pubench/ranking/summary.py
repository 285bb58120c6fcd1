"""What `rank` read and found, as JSON values."""

from dataclasses import asdict
from typing import Any

import numpy as np

from pubench.inputs.reading import Inputs
from pubench.ranking.counting import chances_from_reviews
from pubench.ranking.findings import Findings
from pubench.ranking.held_out import Recovery, measure_baselines, share_above
from pubench.ranking.options import RankOptions
from pubench.ranking.reasons import Driver
from pubench.ranking.review_queue import Queue

Summary = dict[str, Any]
FORMAT = 1
NEXT = 100
DROPPED = (
    *("unmatched_edges", "unmatched_positives", "unmatched_negatives"),
    *("duplicate_edges", "duplicate_nodes", "self_loops"),
)


def summarize(
    inputs: Inputs,
    findings: Findings,
    drivers: list[Driver] | None,
    queue: Queue | None,
    options: RankOptions,
) -> Summary:
    method, at_random = findings.row.method, findings.recovery_at_random
    among_peers = findings.recovery_among_peers
    used = [name for name in inputs.graph.attributes if name in method.graph_attributes()]
    prior = None
    if method.uses_prior:
        prior = {"value": findings.fitter.prior, "given": options.prior is not None}
    return {
        "format": FORMAT,
        "input": _input(inputs),
        "warnings": [*inputs.notes.warnings, *findings.prediction.warnings],
        "method": findings.row.label,
        "params": method.params,
        "seed": options.seed,
        "prior": prior,
        "used": used,
        "unused": [name for name in inputs.graph.attributes if name not in used],
        "signal": findings.signal,
        "held_out": _recovery(findings.recovery),
        "held_out_at_random": at_random and _recovery(at_random),
        "baselines": _recoveries(findings.baselines),
        "held_out_among_peers": among_peers and _recovery(among_peers),
        "held_out_latest": _latest(findings),
        "selection": [asdict(each) for each in findings.differences],
        "drivers": None if drivers is None else [asdict(each) for each in drivers],
        "reasons": "model" if findings.prediction.explain else "shared traits",
        "calibrated": findings.calibrated,
        "hidden_positives": _hidden(findings),
        "expected_yield": _expected_yield(findings),
        "reviews": _reviews(findings) if options.reviewed else None,
        "negatives": _negatives(inputs.negative_mask, findings),
        "ranked": len(findings.ranked),
        "predicted_positive": int(findings.predicted[findings.ranked].sum()),
        "out": options.out and str(options.out),
        "queue": queue and _queue(queue, options),
        "report": options.report and str(options.report),
        "comparison": _comparison(findings) if any(options.compare) else [],
    }


def _input(inputs: Inputs) -> Summary:
    graph, notes = inputs.graph, inputs.notes

    def columns_of(*kinds: str) -> list[str]:
        return [name for name, kind in notes.node_columns.items() if kind in kinds]

    return {
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "features": graph.num_features,
        "known_positives": int(inputs.positive_mask.sum()),
        "known_negatives": int(inputs.negative_mask.sum()),
        "isolated_nodes": notes.counts.get("isolated_nodes", 0),
        "numeric_columns": columns_of("number", "date"),
        "categorical_columns": columns_of("category"),
        "date_columns": columns_of("date"),
        "text_columns": columns_of("words"),
        "edge_columns": notes.edge_columns,
        "skipped_columns": notes.skipped_columns,
        "skipped_edge_columns": notes.skipped_edge_columns,
        "unused_edge_columns": notes.unused_edge_columns,
        "dropped": {kind: notes.counts.get(kind, 0) for kind in DROPPED},
        "decisions": notes.decisions,
    }


def _recovery(recovery: Recovery) -> Summary:
    places, folds = recovery.all_places, recovery.folds
    return {
        "positives": len(places),
        "folds": len(folds.hidden),
        "by": folds.by,
        "auroc": recovery.auroc,
        "auroc_standard_error": float(places.std(ddof=1) / np.sqrt(len(places))),
        "in_top_1_percent": float((places <= 0.01).mean()),
        "in_top_10_percent": float((places <= 0.1).mean()),
        "recall": recovery.recall,
        "p_value": recovery.p_value,
        "signal": recovery.signal,
    }


def _recoveries(recoveries: dict[str, Recovery]) -> Summary:
    return {name: _recovery(each) for name, each in recoveries.items()}


def _latest(findings: Findings) -> Summary | None:
    if (recovery := findings.recovery_of_latest) is None:
        return None
    baselines = measure_baselines(recovery.folds, findings.structure, findings.labels)
    return _recovery(recovery) | {"baselines": _recoveries(baselines)}


def _hidden(findings: Findings) -> Summary | None:
    if (count := findings.count) is None:
        return None
    return {
        "estimate": count.estimate,
        "interval_90": [count.low, count.high],
        "basis": count.basis,
    }


def _expected_yield(findings: Findings) -> Summary | None:
    if findings.chances is None:
        return None
    chances, basis = findings.chances
    curve = chances_from_reviews(findings.past_queues, findings.labels)
    return {
        "reviewed": len(chances[:NEXT]),
        "positives": round(float(chances[:NEXT].sum()), 1),
        "basis": basis,
        "by_last_queue": None if curve is None else round(float(curve[:NEXT].sum()), 1),
    }


def _reviews(findings: Findings) -> Summary:
    labels = findings.labels
    return {
        "positives": int((labels.reviewed & labels.positive).sum()),
        "negatives": int((labels.reviewed & labels.negative).sum()),
        "queues": len(findings.past_queues),
    }


def _negatives(cleared: np.ndarray, findings: Findings) -> Summary | None:
    if not cleared.any():
        return None
    scores = findings.scores
    places = share_above(scores[cleared], scores[findings.ranked])
    return {
        "count": int(cleared.sum()),
        "predicted_positive": int(findings.predicted[cleared].sum()),
        "mean_score": float(scores[cleared].mean()),
        "in_top_10_percent": float((places <= 0.1).mean()),
    }


def _queue(queue: Queue, options: RankOptions) -> Summary:
    drawn = int((queue.one_in > 1).sum())
    return {"path": str(options.queue), "size": len(queue.nodes), "drawn": drawn}


def _comparison(findings: Findings) -> list[Summary]:
    """Best first. A method that failed has its message in place of a measure."""
    results = {findings.row.label: findings.recovery, **findings.rivals}
    rows: list[Summary] = [
        {"method": label, **({"error": result} if isinstance(result, str) else _recovery(result))}
        for label, result in results.items()
    ]
    return sorted(rows, key=lambda row: -row.get("auroc", -1))
