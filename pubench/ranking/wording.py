"""The summary in sentences."""

from collections.abc import Iterator

import numpy as np
from tabulate import tabulate

from pubench.inputs.notes import counted, examples, shown
from pubench.inputs.reading import Inputs
from pubench.ranking.labels import Labels
from pubench.ranking.reasons import date, number, without_index
from pubench.ranking.summary import Summary

NO_SIGNAL = (
    "No signal: the held-out positives did not rank clearly better than chance. Do not rely "
    "on this ranking. No node is predicted positive."
)
HELD_OUT = {
    "cluster": "of whole clusters",
    "random": "at random",
    "method": "of the method's own",
}
BASELINES = {"degree": "degree", "pagerank": "PageRank"}
FEWEST_NAMED_SHARE, MOST_DRIVERS = 0.05, 5
COLUMN_KINDS = {"category": "categories", "words": "free text", "date": "dates"}
SECONDS_PER_DAY = 86_400
TIMESTAMPS = (1e8, 1e10)  # seconds from 1973 on; other times are shown as they came
TIDIED = {"duplicate_edges": "repeated or reversed edge", "self_loops": "self-loop"}


def describe_input(inputs: Inputs, labels: Labels) -> str:
    graph, counts = inputs.graph, inputs.notes.counts
    sizes = {"node": graph.num_nodes, "edge": graph.num_edges, "feature": graph.num_features}
    sizes = {noun: size for noun, size in sizes.items() if noun not in inputs.notes.made}
    sizes["known positive"] = int(inputs.positive_mask.sum())
    if inputs.negative_mask.any():
        sizes["known negative"] = int(inputs.negative_mask.sum())
    if labels.reviewed.any():
        sizes["verdict"] = int(labels.reviewed.sum())
    details = inputs.notes.decisions + inputs.notes.column_lines()
    for kind, description in COLUMN_KINDS.items():
        if names := [name for name, each in inputs.notes.node_columns.items() if each == kind]:
            details.append(f"Read as {description}: {examples(names, 10)}")
    if edge_columns := inputs.notes.edge_columns.items():
        roles = ", ".join(f"{shown(name)} as {role}" for name, role in edge_columns)
        details.append(f"Edge columns: {roles}")
    if tidied := [counted(counts[key], noun) for key, noun in TIDIED.items() if counts.get(key)]:
        details.append(f"Not counted among the edges: {' and '.join(tidied)}")
    if counts.get("isolated_nodes"):
        details.append(f"Kept {counted(counts['isolated_nodes'], 'isolated node')}")
    if graph.kinds is not None and not labels.eligible.all():
        kinds = [graph.kinds.names[code] for code in np.unique(graph.kinds.codes[labels.eligible])]
        details.append(f"Listing only the kinds that the known positives are: {examples(kinds)}")
    read = ", ".join(counted(number, noun) for noun, number in sizes.items())
    return "\n  ".join([f"Read {read}.", *details])


def describe_findings(summary: Summary) -> str:
    lines = [
        *describe_method(summary),
        *describe_recovery(summary),
        *describe_selection(summary),
        *describe_drivers(summary),
        *describe_count(summary),
        *describe_yield(summary),
        *_negatives(summary["negatives"]),
        *_outputs(summary),
    ]
    if summary["comparison"]:
        lines += ["", _comparison(summary["comparison"])]
    return "\n".join(lines)


def describe_method(summary: Summary) -> Iterator[str]:
    method = summary["method"]
    if summary["used"]:
        yield f"{method} uses the graph's {_listed(summary['used'])}."
    if summary["unused"]:
        yield f"{method} does not use the graph's {_listed(summary['unused'])}."
    if prior := summary["prior"]:
        advice = "" if prior["given"] else ", an estimate. Give --prior if you know better"
        yield f"{method} needs a prior, and got {prior['value']:.3g}{advice}."


def describe_recovery(summary: Summary) -> Iterator[str]:
    found, method = summary["held_out"], summary["method"]
    yield (
        f"With {counted(found['positives'], 'known positive')} held out in "
        f"{counted(found['folds'], 'fold')} {HELD_OUT[found['by']]}, {method} ranked "
        f"{found['in_top_1_percent']:.0%} of them in the top 1% and "
        f"{found['in_top_10_percent']:.0%} in the top 10%."
    )
    yield f"  {_auroc(found, summary['baselines'])}, chance 0.5."
    if peers := summary["held_out_among_peers"]:
        trait = without_index(summary["selection"][0]["name"])
        yield (
            f"  Among the nodes that match them in {trait}: AUROC {peers['auroc']:.3f}. This is "
            "the fairer test if they were found by it."
        )
    if not summary["signal"]:
        yield NO_SIGNAL
    elif at_random := summary["held_out_at_random"]:
        yield (
            f"  That could be chance. Held out at random, they reach "
            f"{at_random['auroc']:.3f}: the list finds mainly positives close to known ones."
        )
    elif not any(each["signal"] for each in (found, peers) if each):
        yield "  That alone could be chance, but the verdicts show that the list works."
    elif summary["selection"]:
        yield "  Positives unlike the known ones will be harder to find."
    if latest := summary["held_out_latest"]:
        measures = _auroc(latest, latest["baselines"])
        yield f"With the {latest['positives']:,} that appear last held out: {measures}."


def _auroc(found: Summary, baselines: Summary) -> str:
    others = ", ".join(f"{BASELINES[name]} {each['auroc']:.3f}" for name, each in baselines.items())
    return f"AUROC {found['auroc']:.3f} ± {found['auroc_standard_error']:.3f}, against {others}"


def describe_selection(summary: Summary) -> Iterator[str]:
    if summary["selection"]:
        yield "The known positives may not be a random sample. Compared with their look-alikes:"
    yield from dict.fromkeys(f"  {_difference(summary, each)}" for each in summary["selection"])


def _difference(summary: Summary, difference: Summary) -> str:
    name = difference["name"]
    if without_index(name) != name:
        return f"{without_index(name)} differs"
    known, alike = (trait_value(summary, difference, group) for group in ("known", "look_alikes"))
    in_time = difference["kind"] == "time" or name in summary["input"]["date_columns"]
    more, less = ("later", "earlier") if in_time else ("higher", "lower")
    return f"{name} is {more if difference['higher'] else less} ({known} against {alike})"


def trait_value(summary: Summary, difference: Summary, group: str) -> str:
    value = difference[group]
    if difference["kind"] == "time" and TIMESTAMPS[0] < value < TIMESTAMPS[1]:
        return date(value / SECONDS_PER_DAY)
    return date(value) if difference["name"] in summary["input"]["date_columns"] else number(value)


def describe_drivers(summary: Summary) -> Iterator[str]:
    drivers = [each for each in summary["drivers"] or () if each["share"] >= FEWEST_NAMED_SHARE]
    if not drivers:
        return
    shares = ", ".join(f"{each['name']} ({each['share']:.0%})" for each in drivers[:MOST_DRIVERS])
    yield f"The top of the list is driven by {shares}."
    if (name := drivers[0]["name"]) in {each["name"] for each in summary["selection"]}:
        yield f"  If {name} only says how the known positives were found, exclude that column."


def describe_count(summary: Summary) -> Iterator[str]:
    hidden = summary["hidden_positives"]
    if hidden and hidden["basis"] == "reviews":
        yield f"Hidden positives left: {count_in_words(hidden)}, from the nodes drawn for review."
        return
    if hidden and (hidden["estimate"] is not None or hidden["interval_90"][1] is not None):
        assumption = ", if the known ones are a random sample"
        yield f"Hidden positives: {count_in_words(hidden)}{assumption}."
        return
    if hidden and hidden["interval_90"][0]:
        yield f"Hidden positives: {count_in_words(hidden)}. There may be many more."
    elif hidden or not summary["signal"]:
        yield "The evidence gives no count of the hidden positives."
    else:
        yield f"{summary['method']} does not estimate the number of hidden positives."
    if summary["reviews"]:
        yield "  To count them, pass back a queue with all its columns and its drawn rows reviewed."
    else:
        yield "  Reviewing a queue will count them."


def count_in_words(hidden: Summary) -> str:
    estimate, (low, high) = hidden["estimate"], hidden["interval_90"]
    if high is None:
        ends = f"at least {low:,}" if low else ""
    else:
        ends = f"at most {high:,}" if low is None else f"{low:,} to {high:,}"
    interval = "90% interval" if None not in (low, high) else ""
    if estimate is None:
        return (f"{ends} ({interval})" if interval else ends) or "not known"
    return f"about {estimate:,} ({f'{interval} {ends}'.strip() or 'with no interval'})"


def describe_yield(summary: Summary) -> Iterator[str]:
    if expected := summary["expected_yield"]:
        basis = "the scores" if expected["basis"] == "method" else "the last queue's verdicts"
        yield (
            f"Expect about {counted(round(expected['positives']), 'positive')} in the next "
            f"{expected['reviewed']} of the list, going by {basis}."
        )
        if expected["basis"] == "method" and expected["by_last_queue"] is not None:
            yield f"  If the list is only as good as the last: {expected['by_last_queue']:.0f}."
    if summary["calibrated"]:
        yield "A score is the probability that the node is positive."
    elif expected and expected["basis"] == "method":
        yield "The scores promise more than the last queue gave. Do not take them as probabilities."
    else:
        yield "The scores give an order, and are not probabilities."


def _negatives(cleared: Summary | None) -> Iterator[str]:
    if cleared and cleared["mean_score"]:  # a method that learns from them may score them 0
        yield (
            f"Of {counted(cleared['count'], 'known negative')}, {cleared['predicted_positive']:,} "
            f"would be predicted positive and {cleared['in_top_10_percent']:.0%} would rank in the "
            f"top 10%; their mean score is {cleared['mean_score']:.3f}."
        )


def _outputs(summary: Summary) -> Iterator[str]:
    yield (
        f"Ranked {counted(summary['ranked'], 'node')}, with {summary['predicted_positive']:,} "
        f"predicted positive{f': {out}' if (out := summary['out']) else '.'}"
    )
    if queue := summary["queue"]:
        drawn = f" and {queue['drawn']:,} drawn by lot" if queue["drawn"] else ""
        yield f"Queued the best {queue['size'] - queue['drawn']:,}{drawn}: {queue['path']}"
        yield "  Write yes or no under verdict, then run again with this file added as --reviewed."
        if summary["reasons"] != "model":
            yield f"  {no_reasons(summary)}"
    if summary["report"]:
        yield f"Report: {summary['report']}"


def no_reasons(summary: Summary) -> str:
    return (
        f"{summary['method']} gives no reasons, so each is what the node shares with the known "
        "positives."
    )


def _listed(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def _comparison(rows: list[Summary]) -> str:
    def cells(row: Summary) -> list[str]:
        if "error" in row:
            return [row["method"], "failed"]
        shares = (f"{row[key]:.0%}" for key in ("in_top_1_percent", "in_top_10_percent"))
        auroc = f"{row['auroc']:.3f} ± {row['auroc_standard_error']:.3f}"
        return [row["method"], auroc, *shares, "yes" if row["signal"] else "no"]

    headers = ["method", "held-out AUROC", "in top 1%", "in top 10%", "signal"]
    return tabulate(map(cells, rows), headers, disable_numparse=True)
