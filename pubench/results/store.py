"""A folder of results: one immutable JSON file a run, named by the run's hash."""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from pubench.core.errors import UsageError
from pubench.core.files import atomic_write, require_writable, write_text
from pubench.results.record import FORMAT, Record, Run

log = logging.getLogger("pubench")


class Store:
    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = Path(folder or os.environ.get("PUBENCH_RESULTS") or "results").absolute()

    def get(self, run: Run) -> Record | None:
        """The finished result of a run. Failures are kept apart, and never stand in for one."""
        return _read(self.folder / "runs" / f"{run.key}.json")

    def put(self, record: Record, artifacts: Mapping[str, np.ndarray] | None = None) -> Record:
        key = record.run.key
        failure = self.folder / "failures" / f"{key}.json"
        if record.status != "ok":
            write_text(failure, record.model_dump_json())
            return record
        if artifacts:
            record = record.model_copy(update={"artifacts": f"{key}.npz"})
            with atomic_write(self.folder / "runs" / f"{key}.npz") as file:
                np.savez_compressed(file, allow_pickle=False, **artifacts)
        write_text(self.folder / "runs" / f"{key}.json", record.model_dump_json())
        with suppress(OSError):
            failure.unlink()
        return record

    def artifacts_of(self, record: Record) -> Path | None:
        return self.folder / "runs" / record.artifacts if record.artifacts else None

    def records(self) -> Iterator[Record]:
        """Every result and every failure."""
        if not self.folder.is_dir():
            raise UsageError(f"There is no results folder at {self.folder}.")
        for kind in ("runs", "failures"):
            yield from filter(None, map(_read, sorted((self.folder / kind).glob("*.json"))))

    def require_writable(self) -> None:
        require_writable(
            self.folder / "runs", f"Cannot write results to {self.folder}", "--results"
        )


def _read(path: Path) -> Record | None:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] <= FORMAT:
            return Record.model_validate(content)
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
