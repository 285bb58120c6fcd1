"""What a worker does with a job: split, fit and score."""

import gc
import io
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from pubench.core.files import WriteError
from pubench.core.graph import as_array
from pubench.core.memo import remembering
from pubench.core.method import Method, Prediction, Problem
from pubench.core.registry import Registry
from pubench.core.task import InvalidPrediction, Split
from pubench.plan.rows import code_version
from pubench.results.record import Provenance, Record, Run
from pubench.runner.devices import Seat
from pubench.runner.failure import Failure
from pubench.runner.jobs import Job, Outcome
from pubench.runner.provenance import provenance
from pubench.runner.seeding import seeded
from pubench.tasks import TASKS


def warm_up(run: Run, plugin_file: Path | None, device: str, timed: bool) -> None:
    """Take the device and, if a timeout would count them, do the slow imports beforehand."""
    if timed or device != "cpu":
        import torch

        if device != "cpu":
            torch.cuda.set_device(device)
    if timed:
        with suppress(BaseException):  # the attempt will meet the error again, and report it
            _load_method(run, plugin_file).warm_up()


def attempt(job: Job, seat: Seat) -> list[Outcome] | Failure:
    """`run_job`, with whatever a method raises as a value."""
    try:
        return run_job(job, seat)
    except WriteError:
        raise
    except BaseException as error:  # a worker ignores Ctrl-C, so even that one is the method's
        return Failure.of(error)


def run_job(job: Job, seat: Seat) -> list[Outcome]:
    first = job.runs[0]
    with _without_garbage_collection():
        method = _load_method(first, job.plugin_file)
        method.warm_up()
    splits = [TASKS[run.task](**run.setting).split(job.graph, run.seed) for run in job.runs]
    problems = [split.problem(seat.device) for split in splits]
    predictions, seconds = _fit(method, problems, job.memo_folder / first.code)
    if len(predictions) != len(problems):
        raise InvalidPrediction(f"{len(predictions)} predictions came for {len(problems)} problems")
    made = provenance(seat, *seconds / len(problems))
    scored = zip(job.runs, splits, predictions, strict=True)
    return [_score(*each, job.label, made) for each in scored]


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Imports make many objects and no garbage. Looking for it takes a sixth of their time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _load_method(run: Run, plugin_file: Path | None) -> Method:
    logging.disable(logging.WARNING)  # the planner has already reported broken plugins
    try:
        entry = Registry([plugin_file] if plugin_file else []).methods[run.task][run.method]
    finally:
        logging.disable(logging.NOTSET)
    if code_version(entry, run.task) != run.code:
        raise RuntimeError(f"the worker's source for {run.method} is not the one that was planned")
    return entry.value(**run.params)


def _fit(
    method: Method, problems: Sequence[Problem], memo_folder: Path
) -> tuple[list[Prediction], np.ndarray]:
    """The predictions, and their wall and CPU seconds without the import of torch."""

    def discount(seconds: np.ndarray) -> None:
        memo.seconds_saved -= seconds

    with remembering(memo_folder) as memo, seeded(problems[0].seed, discount):
        start = memo.clocks()
        return list(method.fit_many(problems)), memo.clocks() - start


def _score(run: Run, split: Split, prediction: Prediction, label: str, made: Provenance) -> Outcome:
    if not isinstance(prediction, Prediction):
        raise InvalidPrediction(
            f"fit must return a pubench.Prediction, not {type(prediction).__name__}"
        )
    scores = vars(split.score(prediction))
    record = Record(
        run=run, label=label, prior_estimate=prediction.prior, provenance=made, **scores
    )
    artifacts = {name: as_array(value) for name, value in prediction.artifacts.items()}
    # What cannot be stored must fail this run now, and not the whole command later.
    np.savez(io.BytesIO(), allow_pickle=False, **artifacts)
    return Outcome(record, artifacts)
