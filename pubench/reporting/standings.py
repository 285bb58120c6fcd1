"""Tables with a column a dataset: one metric with the mean rank, or the time of a run."""

from collections.abc import Sequence

from pubench.reporting.layout import STATUS_TEXT, score_table
from pubench.reporting.table import Entry, Table
from pubench.results.cell import Cell
from pubench.results.statistics import mean_ranks

TITLES = {
    "f1": "F1",
    "auroc": "AUROC",
    "prior_error": "Error in the prior, relative to the true one (lower is better)",
}
NOT_RUN = Entry(STATUS_TEXT["not-run"])


def ranked_table(cells: Sequence[Cell], metric: str, datasets: Sequence[str]) -> Table:
    """One setting's scores, best rank first. A method that never gives the metric is left out."""
    ranks, scores = mean_ranks(cells, metric), score_table(cells, [metric])
    without = {cell.label for cell in cells if cell.status == "ok"} - set(ranks)
    rows = []
    for label, *entries in sorted(scores.rows, key=lambda row: ranks.get(row[0].text, len(cells))):
        found = dict(zip((dataset for dataset, _ in scores.columns[1:]), entries, strict=True))
        rank = Entry(f"{ranks[label.text]:.2f}" if label.text in ranks else "n/a")
        if label.text not in without:
            rows.append([label, rank, *(found.get(dataset, NOT_RUN) for dataset in datasets)])
    columns = [("", name) for name in ("Method", "Mean rank", *datasets)]
    return Table(f"{metric_title(metric)}:", columns, rows)


def time_table(cells: Sequence[Cell], datasets: Sequence[str]) -> Table:
    rows: dict[str, dict[str, Entry]] = {}
    for cell in cells:
        text = STATUS_TEXT[cell.status] if cell.cost is None else seconds_text(cell.cost)
        rows.setdefault(cell.label, {})[cell.dataset] = Entry(text)
    return Table(
        f"Time a run, in {clock_name(cells)}:",
        [("", name) for name in ("Method", *datasets)],
        [[Entry(label), *(row.get(d, NOT_RUN) for d in datasets)] for label, row in rows.items()],
    )


def metric_title(metric: str) -> str:
    return TITLES.get(metric, metric.replace("_", " ").capitalize())


def seconds_text(seconds: float) -> str:
    return f"{seconds:.{2 if seconds < 10 else 0}f}"


def clock_name(cells: Sequence[Cell]) -> str:
    """What `Cell.cost` measures for these cells."""
    on_cpu = {record.run.device_type == "cpu" for cell in cells for record in cell.records}
    if on_cpu == {True, False}:
        return "CPU seconds on a CPU, and wall seconds on a GPU"
    return "wall seconds" if on_cpu == {False} else "CPU seconds"


def rank_notes() -> list[str]:
    return [
        "Mean rank: 1 plus the number of methods ahead, where each pair of methods is compared "
        "only on the datasets and seeds that both ran.",
        "Seeds that train together share their time equally. A worker's first run of a method "
        "that is not on the shared GCN may also count the loading of its code.",
    ]
