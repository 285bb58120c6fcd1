"""Carrying out a plan: look in the store, run what is missing, and gather the cells."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from pubench.plan.planner import PlannedCell
from pubench.plan.specs import format_spec
from pubench.results.cell import Cell
from pubench.results.record import Record, Run
from pubench.results.store import Store
from pubench.runner.jobs import Job, Outcome, Report, combine
from pubench.runner.local import Local
from pubench.runner.options import Options
from pubench.runner.tuning import choose

log = logging.getLogger("pubench")


class Backend(Protocol):
    """Where jobs run: this machine, or a cluster."""

    devices: list[str]

    def run(self, groups: list[Job], report: Report) -> None:
        """Do every run, and report each as it finishes."""


def execute(cells: Sequence[PlannedCell], options: Options) -> list[Cell]:
    """The planned cells with their results, in the same order."""
    with ExitStack() as stack:
        backend = stack.enter_context(_backend(options))
        device_type = backend.devices[0].partition(":")[0]
        store = Store(options.results)
        memo_folder = store.folder / "memo"
        if options.debug or options.force:
            memo_folder = Path(stack.enter_context(TemporaryDirectory(prefix="pubench-")))
            store = Store(memo_folder) if options.debug else store
        wanted = dict(_single_runs(cells, device_type, memo_folder))
        keys = list(wanted)
        if options.shard:
            keys = sorted(keys)[options.shard[0] :: options.shard[1]]
        # Read even when forced, so that a result in a newer format is never overwritten.
        stored = {key: record for key in keys if (record := store.get(wanted[key].runs[0]))}
        done = {} if options.force else stored
        missing = set(keys) - set(done)
        runs = f"{len(keys)} run{'s' * (len(keys) != 1)}"
        log.info(f"{runs}: {len(done)} stored, {len(missing)} remaining.")
        if missing and not options.dry_run:
            store.require_writable()
            with _progress(len(missing), hidden=options.debug) as advance:

                def report(outcomes: list[Outcome]) -> None:
                    done.update((each.record.run.key, store.put(*each)) for each in outcomes)
                    advance(outcomes[0].record.run, len(outcomes))

                backend.run(combine(job for key, job in wanted.items() if key in missing), report)
        return [_gather(cell, device_type, done, store, options) for cell in cells]


def _backend(options: Options) -> AbstractContextManager[Backend]:
    if options.scheduler is None or options.debug:
        return nullcontext(Local(options))
    from pubench.runner.cluster import connect

    return connect(options.scheduler, options)


def _single_runs(
    cells: Sequence[PlannedCell], device_type: str, memo_folder: Path
) -> Iterator[tuple[str, Job]]:
    """A job of one run for each fit that the cells need, by key. Cells may share one."""
    built_ins = distribution("pubench").entry_points.select(group="pubench").names
    for cell in cells:
        for method in [] if cell.missing_data else cell.row.candidates:
            entry, graph = cell.row.entry, cell.source.graph
            label, built_in = (
                format_spec(entry.name, method.changed_params),
                entry.plugin in built_ins,
            )
            job = Job([], label, graph, entry.file, method.fits_many(), built_in, memo_folder)
            for seed in cell.seeds:
                run = cell.run(seed, device_type, method)
                yield run.key, replace(job, runs=[run])


@contextmanager
def _progress(total: int, hidden: bool) -> Iterator[Callable[[Run, int], None]]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    with progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        disable=hidden or not (console.is_terminal or console.is_jupyter),
    ) as bar:
        task = bar.add_task("starting", total=total)
        yield lambda run, count: bar.update(
            task, advance=count, description=f"{run.method} on {run.dataset}"
        )


def _gather(
    cell: PlannedCell, device_type: str, done: dict[str, Record], store: Store, options: Options
) -> Cell:
    records = []
    for seed in [] if cell.missing_data else cell.seeds:
        keys = [cell.run(seed, device_type, method).key for method in cell.row.candidates]
        found = [done[key] for key in keys if key in done]
        # A shard may hold only some of the candidates, and must still own up to a failed one.
        if len(found) < len(keys) and all(record.status == "ok" for record in found):
            continue
        record = found[0]
        if cell.row.tuned:
            record = choose(cell.run(seed, device_type), cell.row, found)
            if not options.dry_run and store.get(record.run) != record:
                store.put(record)
        records.append(record)
    return cell.with_records(records)
