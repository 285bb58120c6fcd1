"""What a worker does with a job: split, fit, score and store."""

import logging
import random
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from pubench.data.graph import as_array
from pubench.files import WriteError
from pubench.memo import remembering
from pubench.method import Method, Prediction
from pubench.registry import Registry
from pubench.results.record import Provenance, Record, Run
from pubench.runner.devices import Seat
from pubench.runner.jobs import Job
from pubench.runner.provenance import provenance
from pubench.runner.rows import code_version
from pubench.tasks import TASKS
from pubench.tasks.base import InvalidPrediction, Split


def run_job(job: Job, seat: Seat, debug: bool = False) -> list[Record]:
    """The record of each run. A method's error becomes a failed record, unless `debug`."""
    start = time.perf_counter()
    try:
        return _fit_and_score(job, seat)
    except WriteError:
        raise
    except (Exception, SystemExit) as error:
        if debug:
            raise
        status, message = "oom" if _is_out_of_memory(error) else "failed", explain(error)
    # Out here the traceback is gone, and with it the memory that the failed fit held.
    return retry_in_halves(job, partial(run_job, seat=seat)) or job.fail(
        status, message, seat, time.perf_counter() - start
    )


def retry_in_halves(job: Job, attempt: Callable[[Job], list[Record]]) -> list[Record]:
    """Fewer seeds at once may fit in memory, and one bad seed should not fail the others."""
    return [r for half in job.split(2) for r in attempt(half)] if len(job.runs) > 1 else []


def load_method(run: Run, plugin_file: Path | None) -> Method:
    logging.disable(logging.WARNING)  # the planner has already reported broken plugins
    try:
        entry = Registry([plugin_file] if plugin_file else []).methods[run.task][run.method]
    finally:
        logging.disable(logging.NOTSET)
    if code_version(entry, run.task) != run.code:
        raise RuntimeError(f"the worker's source for {run.method} is not the one that was planned")
    return entry.value(**run.params)


def _fit_and_score(job: Job, seat: Seat) -> list[Record]:
    first = job.runs[0]
    method = load_method(first, job.plugin_file)
    splits = [TASKS[run.task](**run.setting).split(job.graph, run.seed) for run in job.runs]
    problems = [split.problem(seat.device) for split in splits]
    seed_globals(first.seed)
    with remembering(job.memo_folder / first.code) as memo:
        start = memo.clocks()
        predictions = list(method.fit_many(problems))
        seconds = (memo.clocks() - start) / len(problems)
    if len(predictions) != len(problems):
        raise InvalidPrediction(f"{len(predictions)} predictions came for {len(problems)} problems")
    made = provenance(seat, *seconds)
    scored = zip(job.runs, splits, predictions, strict=True)
    records = [_score(*each, job.label, made) for each in scored]
    return [
        job.store.put(record, {name: as_array(v) for name, v in prediction.artifacts.items()})
        for record, prediction in zip(records, predictions, strict=True)
    ]


def seed_globals(seed: int) -> None:
    """Make a method repeatable even if it draws from the global generators."""
    import torch

    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


def _score(run: Run, split: Split, prediction: Prediction, label: str, made: Provenance) -> Record:
    if not isinstance(prediction, Prediction):
        raise InvalidPrediction(
            f"fit must return a pubench.Prediction, not {type(prediction).__name__}"
        )
    scores = vars(split.score(prediction))
    return Record(run=run, label=label, prior_estimate=prediction.prior, provenance=made, **scores)


def _is_out_of_memory(error: BaseException) -> bool:
    on_cpu = isinstance(error, RuntimeError) and "can't allocate memory" in str(error)
    return on_cpu or isinstance(error, MemoryError | sys.modules["torch"].OutOfMemoryError)


def explain(error: BaseException) -> str:
    """The error, and the last line outside pubench and its libraries that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    outside = [f for f in frames if not Path(f.filename).is_relative_to(Path(__file__).parents[1])]
    own = [frame for frame in outside if "-packages" not in frame.filename] or outside[:1]
    where = f" (at {own[-1].filename}:{own[-1].lineno}, in {own[-1].name})" if own else ""
    return f"{type(error).__name__}: {error}{where}"
