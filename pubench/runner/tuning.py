"""Choosing among a seed's candidates, by validation score alone."""

from collections.abc import Sequence

from pubench.plan.rows import Row
from pubench.results.record import Record, Run


def choose(run: Run, row: Row, candidates: Sequence[Record]) -> Record:
    """The record of a tuned run. Ties go to the earlier candidate, and a failure fails the run."""
    failures = [record for record in candidates if record.status != "ok"]
    best = failures[0] if failures else max(candidates, key=lambda r: r.validation or 0.0)
    cost = {
        "seconds": sum(record.provenance.seconds for record in candidates),
        "cpu_seconds": sum(record.provenance.cpu_seconds for record in candidates),
        "finished": max(record.provenance.finished for record in candidates),
    }
    return best.model_copy(
        update={
            "run": run,
            "label": row.spec,
            "chosen": None if failures else {name: best.run.params[name] for name in row.searched},
            "provenance": best.provenance.model_copy(update=cost),
        }
    )
