"""The steps of `rank`: read, fit, measure, explain and write."""

import json
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa

from pubench.core.errors import UsageError
from pubench.core.files import write_text
from pubench.core.memo import remembering
from pubench.core.registry import Registry
from pubench.inputs.notes import counted
from pubench.inputs.reading import Inputs, read_inputs
from pubench.inputs.sources import is_path
from pubench.plan.methods import Row, find_rows
from pubench.ranking import output, summary
from pubench.ranking.findings import Findings, investigate
from pubench.ranking.fitting import Fitter
from pubench.ranking.labels import Labels
from pubench.ranking.options import RankOptions
from pubench.ranking.progress import Steps
from pubench.ranking.reasons import Phrasebook, find_drivers
from pubench.ranking.review_queue import Queue, draw_queue, queue_table
from pubench.ranking.reviews import apply_reviews
from pubench.ranking.verdicts import read_sheet
from pubench.runner.devices import resolve_devices
from pubench.runner.fitting import announce

log = logging.getLogger("pubench")
TOP = 100  # the nodes whose reasons say what drives the list


@dataclass(frozen=True, eq=False)
class Ranking:
    inputs: Inputs
    findings: Findings
    queue: Queue | None
    reasons: dict[int, str]
    """For the nodes at the top of the list, and those in the queue."""
    summary: summary.Summary

    def table(self) -> pa.Table:
        found, nodes = self.findings, self.findings.ranked
        columns = {"node": self.inputs.ids.take(nodes), "score": found.scores[nodes]}
        return pa.table(columns | {"predicted": found.predicted[nodes].astype(np.int64)})


def run_ranking(
    sources: dict[str, Any],
    options: RankOptions,
    on_read: Callable[[Inputs, Labels], None] | None = None,
) -> Ranking:
    """`sources` are the `edges`, `nodes`, `positives` and `negatives`."""
    given = [*sources.values(), *options.reviewed, *options.plugins]
    paths = [Path(source).expanduser() for source in given if is_path(source)]
    output.check_destinations(options.destinations, paths)
    with (
        Registry(options.plugins).in_use() as registry,
        TemporaryDirectory(prefix="pubench-") as folder,
        remembering(Path(folder)),
    ):
        chosen, rivals = _methods(registry, options)
        on_gpu = options.device != "auto" or any(row.method.uses_gpu for row in (chosen, *rivals))
        device = resolve_devices(options.device, in_process=True)[0] if on_gpu else "cpu"
        steps = Steps(4 + len(rivals), options.progress)
        with steps.step("Reading the input"):
            inputs, labels, past_queues = _read(sources, options)
        if on_read:
            on_read(inputs, labels)
        _warn(inputs.notes.warnings)
        for row in (chosen, *rivals):
            row.method.check(inputs.graph)
            announce(row.label, row.method, inputs.graph, fits=1)
        fitter = Fitter(inputs.graph, labels, options.seed, device, options.prior)
        findings = investigate(fitter, chosen, rivals, past_queues, steps)
        _warn(findings.prediction.warnings)
        with steps.step("Finding reasons and writing"):
            ranking = _explain(inputs, findings, options)
            output.check_destinations(options.destinations, paths)  # a queue may have been saved
            _write(ranking, options)
    return ranking


def _read(sources: dict[str, Any], options: RankOptions) -> tuple[Inputs, Labels, list[Queue]]:
    sheets = [read_sheet(source, options, at) for at, source in enumerate(options.reviewed, 1)]
    judged = [row.id for sheet in sheets for row in sheet.rows if row.positive is not None]
    inputs = read_inputs(**sources, options=options, reviewed=judged)
    return inputs, *apply_reviews(inputs, sheets)


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        log.warning(f"Warning: {warning}")


def _methods(registry: Registry, options: RankOptions) -> tuple[Row, list[Row]]:
    named = find_rows(registry, options.method, "pu")
    if len(named) != 1:
        raise UsageError("Only one method can write the list. Name others with --compare NAMES.")
    compared = find_rows(registry, options.compare, "pu") if any(options.compare) else []
    others = [row for row in compared if row.label != named[0].label]
    if options.prior and not any(row.method.uses_prior for row in (*named, *others)):
        _warn([f"{named[0].label} uses no prior, so the one given has no effect."])
    return named[0], others


def _explain(inputs: Inputs, findings: Findings, options: RankOptions) -> Ranking:
    queue = draw_queue(findings.ranked, options.queue_size, options.seed) if options.queue else None
    top = findings.ranked[:TOP]
    reasons = findings.explain(np.union1d(top, queue.nodes) if queue else top)
    drivers = None
    if findings.prediction.explain and findings.signal:
        drivers = find_drivers(inputs.graph, [reasons[node] for node in top])
    phrases = Phrasebook(findings.structure, findings.labels, inputs, findings.predicted)
    sentences = {node: phrases.sentence(node, each) for node, each in reasons.items()}
    facts = summary.summarize(inputs, findings, drivers, queue, options)
    return Ranking(inputs, findings, queue, sentences, facts)


def _write(ranking: Ranking, options: RankOptions) -> None:
    if options.out and (changed := output.write_table(ranking.table(), options.out)):
        warning = (
            f"{options.out}: put an apostrophe before {counted(changed, 'id')} that a spreadsheet "
            "would run as a formula. A .parquet file keeps every id as it is."
        )
        ranking.summary["warnings"].append(warning)
        _warn([warning])
    if options.queue and ranking.queue:
        table = queue_table(
            ranking.queue, ranking.inputs.ids, ranking.findings.scores, ranking.reasons
        )
        output.write_table(table, options.queue)
    if options.report:
        from pubench.ranking.report import render_report  # loads the chart library

        page = render_report(ranking.inputs, ranking.findings, ranking.reasons, ranking.summary)
        write_text(options.report, page)
    if options.summary:
        write_text(options.summary, json.dumps(ranking.summary, indent=2) + "\n")
