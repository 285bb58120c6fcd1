"""Carrying out a plan: look in the store, run what is missing, and gather the cells."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pubench.results.cell import Cell
from pubench.results.record import Record, Run
from pubench.results.store import Store
from pubench.runner.devices import default_jobs, resolve_devices
from pubench.runner.jobs import Job, divide
from pubench.runner.options import Options
from pubench.runner.plan import PlannedCell
from pubench.runner.tuning import choose
from pubench.specs import format_spec

log = logging.getLogger("pubench")


def execute(cells: Sequence[PlannedCell], options: Options) -> list[Cell]:
    """The planned cells with their results, in the same order."""
    devices = resolve_devices(options.device)
    device_type = devices[0].partition(":")[0]
    with TemporaryDirectory(prefix="pubench-") as scratch:
        store = Store(scratch if options.debug else options.results)
        memo_folder = Path(scratch) if options.force else store.folder / "memo"
        wanted = dict(_single_runs(cells, device_type, store, memo_folder))
        keys = list(wanted)
        if options.shard:
            keys = sorted(keys)[options.shard[0] :: options.shard[1]]
        # Read even when forced, so that a result in a newer format is never overwritten.
        stored = {key: record for key in keys if (record := store.get(wanted[key].runs[0]))}
        done = {} if options.force else stored
        missing = set(keys) - set(done)
        log.info(f"{len(keys)} runs: {len(done)} stored, {len(missing)} remaining.")
        if missing and not options.dry_run:
            store.require_writable()
            _run([job for key, job in wanted.items() if key in missing], devices, options, done)
        return [_gather(cell, device_type, done, store, options) for cell in cells]


def _single_runs(
    cells: Sequence[PlannedCell], device_type: str, store: Store, memo_folder: Path
) -> Iterator[tuple[str, Job]]:
    """A job of one run for each fit that the cells need, by key. Cells may share one."""
    for cell in cells:
        for method in [] if cell.missing_data else cell.row.candidates:
            entry, graph = cell.row.entry, cell.source.graph
            label = format_spec(entry.name, method.changed_params)
            job = Job([], label, graph, entry.file, method.fits_many(), store, memo_folder)
            for seed in cell.seeds:
                run = cell.run(seed, device_type, method)
                yield run.key, replace(job, runs=[run])


def _run(singles: list[Job], devices: list[str], options: Options, done: dict[str, Record]) -> None:
    from pubench.runner.local import run_in_process, run_in_slots  # a cached command needs neither

    groups: dict[tuple[str, ...], Job] = {}
    for job in singles:
        run = job.runs[0]
        group = groups.setdefault((run.task, job.label, run.data), replace(job, runs=[]))
        group.runs.append(run)
    largest = max(job.graph.features.size + job.graph.num_edges for job in groups.values())
    slots = 1 if options.debug else options.jobs or default_jobs(devices, largest)
    jobs = divide(groups.values(), slots)
    with _progress(len(singles), hidden=options.debug) as advance:

        def report(records: list[Record]) -> None:
            done.update((record.run.key, record) for record in records)
            advance(records[0].run, len(records))

        if options.debug:
            run_in_process(jobs, devices[0], report)
        else:
            run_in_slots(jobs, devices, slots, options.timeout, report)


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
        if not all(key in done for key in keys):
            continue
        record = done[keys[0]]
        if cell.row.tuned:
            record = choose(cell.run(seed, device_type), cell.row, [done[key] for key in keys])
            if not options.dry_run and store.get(record.run) != record:
                store.put(record)
        records.append(record)
    return cell.with_records(records)
