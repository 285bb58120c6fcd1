"""The summary in sentences."""

from tabulate import tabulate

from pubench.inputs.assembly import OwnGraph
from pubench.inputs.notes import counted, examples
from pubench.ranking.summary import Summary

NO_SIGNAL = (
    "No signal: the held-out positives ranked hardly better than chance, if at all. Do not rely "
    "on this ranking. Hidden positives are neither estimated nor predicted."
)
TIDIED = {"duplicate_edges": "duplicate or reversed edge", "self_loops": "self-loop"}


def describe_input(own: OwnGraph) -> str:
    graph, counts = own.graph, own.notes.counts
    sizes = {"node": graph.num_nodes, "edge": graph.num_edges, "feature": graph.num_features}
    sizes["known positive"] = int(own.positive_mask.sum())
    if own.negative_mask.any():
        sizes["known negative"] = int(own.negative_mask.sum())
    details = own.notes.decisions + own.notes.column_lines()
    if own.categorical:
        details.append(f"Read as categories: {examples(own.categorical, 10)}")
    if tidied := [counted(counts[key], noun) for key, noun in TIDIED.items() if counts.get(key)]:
        details.append(f"Dropped {' and '.join(tidied)}")
    if counts.get("isolated_nodes"):
        details.append(f"Kept {counted(counts['isolated_nodes'], 'isolated node')}")
    read = ", ".join(counted(number, noun) for noun, number in sizes.items())
    return "\n  ".join([f"Read {read}.", *details])


def describe_findings(summary: Summary) -> str:
    lines = [_recovery(summary["method"], summary["held_out"]), _hidden(summary)]
    if prior := summary["prior"]:
        advice = "" if prior["given"] else ", the labeled share. Give --prior if you know better"
        lines.append(f"{summary['method']} needs a prior, and got {prior['value']:.3g}{advice}.")
    if cleared := summary["negatives"]:
        lines.append(
            f"Of {counted(cleared['count'], 'known negative')}, {cleared['predicted_positive']:,} "
            f"would be predicted positive and {cleared['in_top_10_percent']:.0%} would rank in the "
            f"top 10%; their mean score is {cleared['mean_score']:.3f}."
        )
    lines.append(
        f"Ranked {counted(summary['ranked'], 'node')}, of which {summary['predicted_positive']:,} "
        f"are predicted positive{f': {out}' if (out := summary['out']) else '.'}"
    )
    if summary["comparison"]:
        lines += ["", _comparison(summary["comparison"])]
    return "\n".join(lines)


def _recovery(method: str, found: Summary) -> str:
    return (
        f"With {counted(found['positives'], 'known positive')} held out in "
        f"{counted(found['folds'], 'fold')}, {method} ranked {found['in_top_1_percent']:.0%} of "
        f"them in the top 1% and {found['in_top_10_percent']:.0%} in the top 10% "
        f"(AUROC {found['auroc']:.3f} ± {found['auroc_standard_error']:.3f}; chance is 0.5)."
    )


def _hidden(summary: Summary) -> str:
    if not summary["signal"]:
        return NO_SIGNAL
    if not (hidden := summary["hidden_positives"]):
        return f"{summary['method']} does not estimate the number of hidden positives."
    ends = hidden["interval_90"]
    interval = f"90% interval {ends[0]:,} to {ends[1]:,}" if ends else "with no interval"
    return (
        f"Estimated hidden positives: {hidden['estimate']:,} ({interval}), if the known ones are "
        "a random sample."
    )


def _comparison(rows: list[Summary]) -> str:
    def cells(row: Summary) -> list[str]:
        if "error" in row:
            return [row["method"], "failed"]
        shares = (f"{row[key]:.0%}" for key in ("in_top_1_percent", "in_top_10_percent"))
        auroc = f"{row['auroc']:.3f} ± {row['auroc_standard_error']:.3f}"
        return [row["method"], auroc, *shares, "yes" if row["signal"] else "no"]

    headers = ["method", "held-out AUROC", "in top 1%", "in top 10%", "signal"]
    return tabulate(map(cells, rows), headers, disable_numparse=True)
