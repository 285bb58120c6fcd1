"""The steps of `rank`: read, measure on held-out positives, fit on all of them, and write."""

import json
import logging
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import AfterValidator, Field

from pubench.core.errors import UsageError
from pubench.core.files import write_text
from pubench.core.memo import remembering
from pubench.core.method import Prediction
from pubench.core.registry import Registry
from pubench.inputs.assembly import OwnGraph, read_own
from pubench.inputs.notes import counted
from pubench.inputs.options import ReadOptions
from pubench.inputs.sources import is_path
from pubench.ranking import output, summary
from pubench.ranking.fitting import (
    DEFAULT_METHOD,
    Candidate,
    Fitter,
    MethodFailed,
    find_candidates,
)
from pubench.ranking.held_out import Recovery
from pubench.ranking.progress import Steps
from pubench.runner.devices import resolve_devices
from pubench.tasks.pu import checked_outputs

log = logging.getLogger("pubench")
Destination = Annotated[Path, AfterValidator(Path.expanduser)]


class RankOptions(ReadOptions):
    method: str = DEFAULT_METHOD
    compare: str | list[str] = ""
    prior: Annotated[float, Field(gt=0, lt=1)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    device: str = "auto"
    plugins: Path | list[Path] = Field(default_factory=list)
    out: Destination | None = None
    summary: Destination | None = None
    progress: bool = False


@dataclass(frozen=True, eq=False)
class Ranking:
    own: OwnGraph
    rows: np.ndarray
    """The ranked nodes' row numbers, best first."""
    table: pa.Table
    summary: summary.Summary


def run_ranking(
    inputs: dict[str, Any], options: RankOptions, on_read: Callable[[OwnGraph], None] | None = None
) -> Ranking:
    """`inputs` are the `edges`, `nodes`, `positives` and `negatives`."""
    plugins = [options.plugins] if isinstance(options.plugins, Path) else options.plugins
    paths = [Path(source).expanduser() for source in inputs.values() if is_path(source)]
    output.check_destinations(options.out, options.summary, paths + plugins)
    chosen, rivals = _methods(Registry(plugins), options)
    device = resolve_devices(options.device)[0]

    steps = Steps(3 + len(rivals), options.progress)
    with steps.step("Reading the input"):
        own = read_own(**inputs, options=options)
    if on_read:
        on_read(own)
    for warning in own.notes.warnings:
        log.warning(f"Warning: {warning}")
    for candidate in (chosen, *rivals):
        candidate.method.check(own.graph)

    fitter = Fitter(own, options.prior, options.seed, device)
    with TemporaryDirectory(prefix="pubench-") as folder, remembering(Path(folder)):
        with steps.step(f"Fitting {chosen.label} with known positives held out"):
            recovery = fitter.recovery(chosen)
        with steps.step(f"Fitting {chosen.label} with all known positives"):
            prediction = fitter.final(chosen)
        for warning in prediction.warnings:
            log.warning(f"Warning: {warning}")
        compared = {chosen.label: recovery, **_compare(fitter, rivals, steps)}

    ranking = _ranking(own, chosen, prediction, recovery, options)
    ranking.summary["comparison"] = summary.of_comparison(compared) if options.compare else []
    _write(ranking, options)
    return ranking


def _methods(registry: Registry, options: RankOptions) -> tuple[Candidate, list[Candidate]]:
    named = find_candidates(registry, options.method)
    if len(named) != 1:
        raise UsageError("Only one method can write the list. Name others with --compare NAMES.")
    others = {each.label: each for each in find_candidates(registry, options.compare)}
    others.pop(named[0].label, None)
    if options.prior and not any(each.method.uses_prior for each in (*named, *others.values())):
        log.warning(f"Warning: {named[0].label} uses no prior, so the one given has no effect.")
    return named[0], list(others.values())


def _compare(
    fitter: Fitter, rivals: Iterable[Candidate], steps: Steps
) -> dict[str, Recovery | str]:
    results: dict[str, Recovery | str] = {}
    for rival in rivals:
        with steps.step(f"Fitting {rival.label} with known positives held out"):
            try:
                results[rival.label] = fitter.recovery(rival)
            except MethodFailed as error:
                results[rival.label] = str(error)
                log.error(str(error))
    return results


def _ranking(
    own: OwnGraph, chosen: Candidate, prediction: Prediction, found: Recovery, options: RankOptions
) -> Ranking:
    scores, predicted = checked_outputs(prediction, own.graph.num_nodes)
    predicted = predicted & found.signal  # a scheduled job must not act on noise
    rows = np.flatnonzero(~own.positive_mask & ~own.negative_mask)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    columns = {"node": own.ids.take(rows), "score": scores[rows]}
    table = pa.table(columns | {"predicted": predicted[rows].astype(np.int64)})
    prior = {
        "value": options.prior or float(own.positive_mask.mean()),
        "given": bool(options.prior),
    }
    facts = {
        "format": summary.FORMAT,
        "input": summary.of_input(own),
        "warnings": [*own.notes.warnings, *prediction.warnings],
        "method": chosen.label,
        "params": chosen.method.params,
        "seed": options.seed,
        "prior": prior if chosen.method.uses_prior else None,
        "signal": found.signal,
        "held_out": asdict(found),
        "hidden_positives": summary.of_hidden(own, prediction) if found.signal else None,
        "negatives": summary.of_negatives(own, scores, predicted),
        "ranked": len(rows),
        "predicted_positive": int(predicted[rows].sum()),
        "out": options.out and str(options.out),
    }
    return Ranking(own, rows, table, facts)


def _write(ranking: Ranking, options: RankOptions) -> None:
    if options.out and (changed := output.write_ranking(ranking.table, options.out)):
        warning = (
            f"{options.out}: put an apostrophe before {counted(changed, 'id')} that a spreadsheet "
            "would run as a formula. A .parquet file keeps every id as it is."
        )
        ranking.summary["warnings"].append(warning)
        log.warning(f"Warning: {warning}")
    if options.summary:
        write_text(options.summary.resolve(), json.dumps(ranking.summary, indent=2) + "\n")
