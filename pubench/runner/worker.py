"""What a worker does with a job: load its plugins, split, and fit."""

import gc
import logging
import multiprocessing
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from pubench.core import reads
from pubench.core.memo import remembering
from pubench.core.method import Method
from pubench.core.plugin_files import without_bytecode
from pubench.core.registry import Entry, Registry
from pubench.core.task import Task
from pubench.plan.fingerprint import code_version, named_entries
from pubench.results.record import Record
from pubench.runner.devices import Allocation
from pubench.runner.fitting import checked_fit, prepare
from pubench.runner.jobs import Failure, Job, Outcome
from pubench.runner.provenance import provenance

MANY_OBJECTS = 50_000  # as after the import of torch


def warm_up(job: Job, device: str, timed: bool) -> None:
    """Take the device and, if a timeout would count them, do the slow imports beforehand."""
    if timed or device != "cpu":
        import torch

        if device != "cpu":
            torch.cuda.set_device(device)
    if timed:
        with suppress(BaseException), _loaded(job):  # the attempt will meet the error again
            pass


def attempt(job: Job, allocation: Allocation) -> list[Outcome] | Failure:
    """`run_job`, with whatever a method raises as a value."""
    try:
        return run_job(job, allocation)
    except BaseException as error:  # a worker ignores Ctrl-C, so even that one is the method's
        return Failure.of(error)


def run_job(job: Job, allocation: Allocation) -> list[Outcome]:
    with _loaded(job) as (task, method), remembering(job.memo_folder) as memo:
        splits = [task(**run.setting).split(job.graph, run.seed) for run in job.runs]
        problems = [split.problem(allocation.device) for split in splits]
        start = memo.clocks()
        predictions = checked_fit(method, problems)
        seconds, cpu_seconds = (memo.clocks() - start) / len(problems)
        answers = [split.answer(each) for split, each in zip(splits, predictions, strict=True)]
        files = dict(reads.so_far())
    made = provenance(allocation, seconds, cpu_seconds)
    return [
        Outcome(
            Record(
                run=run, label=job.label, prior_estimate=answer.prior, reads=files, provenance=made
            ),
            replace(answer, explain=None),
        )
        for run, answer in zip(job.runs, answers, strict=True)
    ]


@contextmanager
def _loaded(job: Job) -> Iterator[tuple[type[Task], Method]]:
    """The job's task and method, ready to use, with their plugins as the current ones."""
    run = job.runs[0]
    with ExitStack() as stack:
        if not job.built_in:
            stack.enter_context(reads.watching(run.code, job.memo_folder))
            reads.note([*run.params.values(), *run.setting.values()])
        if job.plugin_files:  # a fit may import the modules beside them
            stack.enter_context(without_bytecode())
        with _quiet_imports():
            registry = stack.enter_context(Registry(job.plugin_files).in_use())
            task = registry.tasks[run.task]
            if job.method_class:
                entry = Entry("method", run.method, job.method_class)
            else:
                entry = registry.for_task("method", task.value)[run.method]
                entries = [entry, task, *named_entries(registry, run.params, run.setting)]
                if code_version(entries) != run.code:
                    raise RuntimeError(
                        f"the worker's source or libraries for {run.method} differ from the plan's"
                    )
            method = entry.value(**run.params)
            prepare(method)
        yield task.value, method


@contextmanager
def _quiet_imports() -> Iterator[None]:
    """Load plugins with no warnings, which the planner has given, and no garbage collection.

    Imports make many objects and no garbage, and looking for it takes a sixth of their time.
    """
    was_collecting = gc.isenabled()
    gc.disable()
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
        if multiprocessing.parent_process() and gc.get_count()[0] > MANY_OBJECTS:
            gc.freeze()
        if was_collecting:
            gc.enable()
