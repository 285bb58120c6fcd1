"""A folder of results: one JSON file a run, named by the run's hash."""

import hashlib
import json
import logging
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from pubench.core import reads
from pubench.core.errors import UsageError
from pubench.core.files import WriteError, atomic_write, require_writable, write_text
from pubench.core.registry import Registry
from pubench.results.cell import Cell, CellKey, protocol_of
from pubench.results.record import FORMAT, Record, Run

log = logging.getLogger("pubench")
Arrays = Mapping[str, np.ndarray]


class Store:
    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = Path(folder or os.environ.get("PUBENCH_RESULTS") or "results").absolute()

    def require_writable(self) -> None:
        refusal = f"Cannot write results to {self.folder}"
        require_writable(self.folder / "runs", refusal, "--results")

    def get(self, key: str) -> Record | None:
        """The finished result of a run. Failures are kept apart, and never stand in for one."""
        return _read(self.folder / "runs" / f"{key}.json")

    def put(self, record: Record, artifacts: Arrays | None = None) -> Record:
        key = record.run.key
        failure = self.folder / "failures" / f"{key}.json"
        if record.status != "ok":
            write_text(failure, record.model_dump_json())
            return record
        if artifacts:
            record = record.model_copy(update={"artifacts": f"{key}.npz"})
            _save(self.folder / "runs" / f"{key}.npz", artifacts)
        write_text(self.folder / "runs" / f"{key}.json", record.model_dump_json())
        with suppress(OSError):
            failure.unlink()
        return record

    def artifacts_of(self, record: Record) -> Path | None:
        return self.folder / "runs" / record.artifacts if record.artifacts else None

    def put_predictions(self, fit: Run, record: Record, arrays: Arrays) -> Record:
        """Runs that differ only in how they are scored have one `fit`, and share a folder."""
        path = f"predictions/{fit.key}/{record.run.key}.npz"
        _save(self.folder / path, arrays)
        return record.model_copy(update={"predictions": path})

    def predictions_of(self, record: Record) -> Arrays | None:
        if record.predictions:
            # Absent or damaged, and in whatever way, the cure is to compute them again.
            with suppress(Exception), (self.folder / record.predictions).open("rb") as file:
                return dict(np.load(file))
        return None

    def saved_with(self, fit: Run) -> list[Record]:
        """The records of a fit that have their predictions saved."""
        paths = sorted((self.folder / "predictions" / fit.key).glob("*.npz"))
        return [record for path in paths if (record := self.get(path.stem)) and record.predictions]

    def forget_predictions(self, fit: Run) -> None:
        shutil.rmtree(self.folder / "predictions" / fit.key, ignore_errors=True)

    def mark_used(self, run: Run, sources: Mapping[str, str]) -> None:
        """Note that this version of the code and data is the latest that a command asked for."""
        with suppress(WriteError):  # stored results may be read from a folder that is not ours
            write_text(self._version_file(run), json.dumps({"used": time.time(), "files": sources}))

    def cells(self, registry: Registry) -> list[Cell]:
        """The results by cell. A cell never pools versions of code, data, libraries or device."""
        groups: dict[CellKey, list[Record]] = defaultdict(list)
        for record in self._records():
            if (run := record.run).role != "candidate":
                protocol = protocol_of(registry, run.task, run.setting)
                key = CellKey.of(run.task, protocol, record.label, run.dataset, run.role == "tuned")
                groups[key].append(record)
        cells, standings = [], dict[Path, tuple[bool, float]]()
        for key, records in sorted(groups.items()):
            records = self._current_version(records, standings)
            run = records[0].run
            cells.append(
                Cell(
                    **run.model_dump(include={"task", "method", "params", "dataset"}),
                    setting=protocol_of(registry, run.task, run.setting).params,
                    label=key.label,
                    tuned=key.tuned,
                    seeds=[record.run.seed for record in records],
                    records=records,
                    registry=registry,
                )
            )
        return cells

    def _current_version(
        self, records: list[Record], standings: dict[Path, tuple[bool, float]]
    ) -> list[Record]:
        """One record a seed, from the version whose source is today's, or else that ran last."""

        def standing(record: Record) -> tuple[bool, bool, float, str]:
            if (path := self._version_file(record.run)) not in standings:
                standings[path] = False, 0.0
                with suppress(OSError, ValueError, LookupError, TypeError):
                    noted = json.loads(path.read_bytes())
                    standings[path] = reads.unchanged(noted["files"]), float(noted["used"])
            is_todays, used = standings[path]
            return is_todays, reads.unchanged(record.reads), used, record.provenance.finished

        def version(record: Record) -> tuple[object, ...]:
            libraries = {k: v.partition("+")[0] for k, v in record.provenance.versions.items()}
            libraries.pop("python", None)
            return self._version_file(record.run), record.run.params, libraries

        records = sorted(records, key=standing)
        latest = records[-1]
        by_seed = {
            record.run.seed: record
            for record in records
            if version(record) == version(latest)
            and all(latest.reads.get(file, own) == own for file, own in record.reads.items())
        }
        return [by_seed[seed] for seed in sorted(by_seed)]

    def _version_file(self, run: Run) -> Path:
        version = hashlib.sha256(f"{run.code} {run.data} {run.device_type}".encode()).hexdigest()
        return self.folder / "versions" / f"{version[:32]}.json"

    def _records(self) -> Iterator[Record]:
        """Every result and every failure."""
        if not self.folder.is_dir():
            raise UsageError(f"There is no results folder at {self.folder}.")
        for kind in ("runs", "failures"):
            yield from filter(None, map(_read, sorted((self.folder / kind).glob("*.json"))))


def _save(path: Path, arrays: Arrays) -> None:
    with atomic_write(path) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def _read(path: Path) -> Record | None:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] <= FORMAT:
            record = Record.model_validate(content)
            is_result = record.status == "ok"
            if record.run.key != path.stem or is_result != (path.parent.name == "runs"):
                raise ValueError("it holds another run")
            if is_result and not record.metrics:
                raise ValueError("it lacks metrics")
            return record
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, LookupError, TypeError):
        log.warning(f"The result file {path} is damaged, so its run counts as not done.")
        return None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    raise UsageError(
        f"{path} has result format {content['format']}, and this pubench reads up to {FORMAT}. "
        "Upgrade pubench, or choose another folder with --results."
    )
