"""How a plan is carried out. None of this changes what a run computes on a device."""

from pathlib import Path

from pydantic import Field, PositiveInt, field_validator

from pubench.core.params import Configurable


class Options(Configurable):
    device: str = "auto"
    jobs: PositiveInt | None = None
    """Runs in parallel. By default one a GPU, or one a core as far as memory allows."""
    timeout: float | None = Field(None, gt=0, le=1e6)
    """Seconds that a run may take."""
    scheduler: str | None = Field(None, min_length=1)
    """A Dask scheduler's address, or its scheduler file."""
    shard: tuple[int, int] | None = None
    """(I, N): do only the I-th of N parts of the plan, counting from 0."""
    results: Path | None = None
    save_predictions: bool = False
    force: bool = False
    """Run again, whatever is stored."""
    dry_run: bool = False
    debug: bool = False
    """Run in this process, read and keep no results, and raise a method's errors."""

    @field_validator("shard", mode="before")
    @classmethod
    def _read_shard(cls, shard: object) -> object:
        if shard is None:
            return None
        parts = (
            [str(part) for part in shard]
            if isinstance(shard, tuple | list)
            else str(shard).split("/")
        )
        if len(parts) != 2 or not all(map(str.isdecimal, parts)) or int(parts[1]) == 0:
            raise ValueError("it should be I/N, with I from 0 to N − 1")
        index, count = map(int, parts)
        if index >= count:
            raise ValueError(f"shards count from 0, so use 0/{count} to {count - 1}/{count}")
        return index, count
