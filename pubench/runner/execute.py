"""Carrying out a plan: look in the store, run what is missing, and gather the cells."""

import logging
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from pubench.core.files import WriteError
from pubench.core.method import Method, Prediction
from pubench.core.specs import format_spec
from pubench.plan.fingerprint import fingerprint
from pubench.plan.planner import PlannedCell
from pubench.results.cell import Cell
from pubench.results.record import Record, Run
from pubench.results.store import Store
from pubench.runner import devices, scoring
from pubench.runner.fitting import announce
from pubench.runner.jobs import Job, Outcome, Report, combine
from pubench.runner.local import Local
from pubench.runner.options import Options
from pubench.runner.scoring import Wanted

log = logging.getLogger("pubench")


class Backend(Protocol):
    """Where jobs run: this machine, or a cluster."""

    devices: list[str]

    def run(self, groups: list[Job], report: Report) -> None:
        """Do every run, and report each as it finishes."""


def execute(cells: Sequence[PlannedCell], options: Options) -> list[Cell]:
    """Verified cells with their results, in the same order."""
    with ExitStack() as stack:
        backend = stack.enter_context(_backend(options))
        folder = stack.enter_context(TemporaryDirectory()) if options.debug else options.results
        execution = Execution(Store(folder), devices.device_type(backend.devices[0]), options)
        runs = [execution.want(cell) for cell in cells]
        missing = execution.look_up()
        if not options.dry_run:
            execution.complete(missing, backend)
        return [execution.gather(*each) for each in zip(cells, runs, strict=True)]


class Execution:
    """The runs that one command wants, and the records that it has so far."""

    def __init__(self, store: Store, device_type: str, options: Options) -> None:
        self.store, self.device_type, self.options = store, device_type, options
        self.wanted: dict[str, Wanted] = {}
        self.done: dict[str, Record] = {}

    def want(self, cell: PlannedCell) -> list[tuple[str, ...]]:
        """Note a cell's runs, which other cells may share. Returns their keys by seed."""
        keys = []
        for method in [] if cell.source.missing_data else cell.row.candidates:
            wanted = {each.run.key: each for each in Wanted.of(cell, method, self.device_type)}
            self.wanted |= wanted
            keys.append(wanted.keys())
        return list(zip(*keys, strict=True))

    def look_up(self) -> list[Wanted]:
        """Take what the store has, and return the rest."""
        wanted, options = self.wanted, self.options
        if options.shard:
            fits = sorted({each.fit.key for each in wanted.values()})
            ours = set(fits[options.shard[0] :: options.shard[1]])
            wanted = {key: each for key, each in wanted.items() if each.fit.key in ours}
        for key, each in wanted.items():
            record = self.store.get(key)  # even when forced, so that a newer format is refused
            if not record or options.force or not each.is_met_by(record):
                continue
            if not options.save_predictions or self.store.predictions_of(record):
                self.done[key] = record
        missing = [each for key, each in wanted.items() if key not in self.done]
        runs = f"{len(wanted)} {'run' if len(wanted) == 1 else 'runs'}"
        log.info(f"{runs}: {len(self.done)} stored, {len(missing)} remaining.")
        return missing

    def complete(self, missing: list[Wanted], backend: Backend) -> None:
        """Score saved predictions again where there are any, and fit the rest."""
        if missing:
            self.store.require_writable()
        versions = {(each.run.code, each.run.data): each for each in self.wanted.values()}
        for each in versions.values():
            self._mark_used(each.run, each.cell, [each.method])
        fits: dict[str, list[Wanted]] = defaultdict(list)
        for each in missing:
            if not self.options.force and (saved := scoring.saved_answer(each, self.store)):
                self._score(each, *saved, save=True)
            else:
                fits[each.fit.key].append(each)
        if rescored := len(missing) - sum(map(len, fits.values())):
            log.info(f"Scored {rescored} of them from saved predictions, with no training.")
        if fits:
            with _progress(len(fits), hidden=self.options.debug) as advance:

                def report(outcomes: list[Outcome]) -> None:
                    for outcome in outcomes:
                        self._finish(fits[outcome.record.run.key], outcome)
                    advance(outcomes[0].record.run, len(outcomes))

                backend.run(self._jobs([sharing[0] for sharing in fits.values()]), report)

    def gather(self, cell: PlannedCell, keys_by_seed: list[tuple[str, ...]]) -> Cell:
        records = []
        runs = cell.runs(self.device_type) if keys_by_seed else []
        keeps_choice = cell.row.tuned and not self.options.dry_run
        for run, keys in zip(runs, keys_by_seed, strict=True):
            found = [self.done[key] for key in keys if key in self.done]
            # A shard may hold only some of the candidates, and must still own up to a failed one.
            if len(found) < len(keys) and all(record.status == "ok" for record in found):
                continue
            records.append(scoring.choose(run, cell.row, found) if cell.row.tuned else found[0])
            if keeps_choice and self.store.get(run.key) != records[-1]:
                self.store.put(records[-1])
        if keeps_choice and runs:
            self._mark_used(runs[0], cell, cell.row.candidates)
        return cell.with_records(records)

    def _jobs(self, fits: Sequence[Wanted]) -> list[Job]:
        counts = Counter((each.cell, each.method.model_dump_json()) for each in fits)
        jobs = {}
        for each in fits:
            cell, method = each.cell, each.method
            if (key := (cell, method.model_dump_json())) not in jobs:
                jobs[key] = self._job(each)
                with cell.registry.in_use():
                    graph = cell.protocol.split(cell.source.graph, each.run.seed).visible_graph
                    announce(f"{jobs[key].label} on {cell.source.name}", method, graph, counts[key])
            jobs[key].runs.append(each.fit)
        return combine(jobs.values())

    def _job(self, wanted: Wanted) -> Job:
        cell, method, entry = wanted.cell, wanted.method, wanted.cell.row.entry
        memo_folder = self.store.folder / "memo" / fingerprint(entry).digest
        if self.options.force:
            shutil.rmtree(memo_folder, ignore_errors=True)
        plugins = [each.plugin for each in cell.entries([method])]
        return Job(
            runs=[],
            label=format_spec(entry.name, method.changed_params),
            graph=cell.source.graph,
            memo_folder=memo_folder,
            fits_many=method.fits_many(),
            built_in=all(each and each.built_in for each in plugins) and not wanted.plugins,
            plugin_files=[Path(file) for file in wanted.plugins],
            method_class=None if entry.plugin else entry.value,
        )

    def _finish(self, sharing: list[Wanted], outcome: Outcome) -> None:
        """Store the runs that share a fit. Predictions that were saved before are replaced."""
        if outcome.answer is None:
            for each in sharing:
                self.done[each.run.key] = self.store.put(scoring.failed(each, outcome.record))
            return
        save = self.options.save_predictions or bool(self.store.saved_with(sharing[0].fit))
        self.store.forget_predictions(sharing[0].fit)
        for each in sharing:
            self._score(each, outcome.record, outcome.answer, save)

    def _score(self, wanted: Wanted, fitted: Record, answer: Prediction, save: bool) -> None:
        try:
            record = scoring.score(wanted, fitted, answer, self.store, save)
        except Exception as error:  # a plugin's metric costs only the runs that it fails on
            if self.options.debug or isinstance(error, WriteError):
                raise
            record = self.store.put(scoring.failed(wanted, fitted, error))
        self.done[wanted.run.key] = record

    def _mark_used(self, run: Run, cell: PlannedCell, methods: Sequence[Method]) -> None:
        codes = map(fingerprint, cell.entries(methods))
        self.store.mark_used(run, {path: h for code in codes for path, h in code.files.items()})


def _backend(options: Options) -> AbstractContextManager[Backend]:
    if options.scheduler is None or options.debug:
        return nullcontext(Local(options))
    from pubench.runner.cluster import connect

    return connect(options.scheduler, options)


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
