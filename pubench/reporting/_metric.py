"""Stands in until cells carry their metrics."""

from dataclasses import dataclass

from pubench.results.cell import Cell

TITLES = {"f1": "F1", "auroc": "AUROC", "average_precision": "AP"}


@dataclass(frozen=True)
class Metric:
    title: str
    lower_is_better: bool
    percent: bool = True


def metrics_of(cell: Cell) -> dict[str, Metric]:
    if hasattr(cell, "metrics"):
        return cell.metrics
    return {
        name: Metric(TITLES.get(name, name.replace("_", " ").capitalize()), name == "prior_error")
        for name in cell.protocol.metrics
    }
