"""From predictions to records: scoring them, saving them, and choosing among tuned candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pubench.core import reads
from pubench.core.method import Method, Prediction
from pubench.core.task import Split
from pubench.plan.fingerprint import fingerprint
from pubench.plan.methods import Row
from pubench.plan.planner import PlannedCell
from pubench.results.record import PARTS, Record, Run
from pubench.results.store import Arrays, Store
from pubench.runner.jobs import explain


@dataclass(frozen=True, eq=False)
class Wanted:
    """A run that a cell needs."""

    cell: PlannedCell
    method: Method
    run: Run
    fit: Run
    """The run without what only scoring reads."""
    plugins: list[str]
    metric_code: dict[str, str]

    @classmethod
    def of(cls, cell: PlannedCell, method: Method, device_type: str) -> list["Wanted"]:
        """One for each seed."""
        fitted = {"setting": cell.protocol.for_fit(method).params}
        plugins = [str(file) for file in cell.plugin_files([method])]
        metrics = cell.registry.for_task("metric", type(cell.protocol)).working()
        code = {entry.name: fingerprint(entry).digest[:12] for entry in metrics}
        runs = cell.runs(device_type, method)
        return [cls(cell, method, r, r.model_copy(update=fitted), plugins, code) for r in runs]

    def has_same_fit(self, record: Record) -> bool:
        """Whether the files that a stored run read are as they were, and still its plugin's."""
        return not record.reads or (
            record.plugins == self.plugins and reads.unchanged(record.reads)
        )

    def is_met_by(self, record: Record) -> bool:
        return self.has_same_fit(record) and self.metric_code.items() <= record.metric_code.items()


def score(wanted: Wanted, fitted: Record, answer: Prediction, store: Store, save: bool) -> Record:
    """Store the record of a wanted run, from the record and the answer of its fit."""
    record = fitted.model_copy(update={"run": wanted.run, "plugins": wanted.plugins})
    cell = wanted.cell
    with cell.registry.in_use():
        split = cell.protocol.for_method(wanted.method).split(cell.source.graph, wanted.run.seed)
        scores = split.score(answer)
    update = vars(scores) | {
        "trace": scores.trace or fitted.trace,
        "metric_code": wanted.metric_code,
    }
    record = record.model_copy(update=update)
    if save:
        record = store.put_predictions(wanted.fit, record, _arrays(split, split.checked(answer)))
    return store.put(record, answer.artifacts)


def failed(wanted: Wanted, fitted: Record, error: BaseException | None = None) -> Record:
    """The record of a wanted run whose fit failed, or whose scoring raised `error`."""
    update: dict[str, Any] = {"run": wanted.run, "plugins": wanted.plugins}
    if error:  # any of the files may hold the metric
        update |= {"status": "failed", "error": explain(error), "metrics": {}}
        update["plugins"] = [str(file) for file in wanted.cell.registry.files]
    return fitted.model_copy(update=update)


def saved_answer(wanted: Wanted, store: Store) -> tuple[Record, Prediction] | None:
    """A stored fit that can be scored again without training."""
    for record in filter(wanted.has_same_fit, store.saved_with(wanted.fit)):
        if arrays := store.predictions_of(record):
            answer = Prediction(arrays["probabilities"], arrays["decisions"])
            return record, replace(answer, prior=record.prior_estimate)
    return None


def choose(run: Run, row: Row, candidates: Sequence[Record]) -> Record:
    """The record of a tuned run. Ties go to the earlier candidate, and a failure fails the run."""
    failures = [record for record in candidates if record.status != "ok"]
    best = failures[0] if failures else max(candidates, key=lambda r: r.validation or 0.0)
    cost = {
        "seconds": sum(record.provenance.seconds for record in candidates),
        "cpu_seconds": sum(record.provenance.cpu_seconds for record in candidates),
        "finished": max(record.provenance.finished for record in candidates),
    }
    update = {
        "run": run,
        "label": row.spec,
        "chosen": None if failures else {name: best.run.params[name] for name in row.searched},
        "plugins": list(dict.fromkeys(file for record in candidates for file in record.plugins)),
        "provenance": best.provenance.model_copy(update=cost),
    }
    if not failures and best.validation is None and len(candidates) > 1:
        update |= {"status": "failed", "error": f"the task {run.task} has no validation score"}
    return best.model_copy(update=update)


def _arrays(split: Split, answer: Prediction) -> Arrays:
    masks = [split.train_mask, split.val_mask, split.test_mask]
    return {
        "probabilities": answer.probabilities,
        "decisions": np.asarray(answer.decisions),
        "calls": split.calls(answer),
        "truth": np.where(split.graph.labels() < 0, -1, split.truth),
        "part": np.select(masks, range(1, len(PARTS))).astype(np.int8),
    }
