"""Where datasets, and the files derived from them, are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def data_folder() -> Path:
    """The datasets' own files: `PUBENCH_DATA`, which may be read-only, or the cache's `data`."""
    return _from_environment("PUBENCH_DATA") or cache_folder() / "data"


def cache_folder() -> Path:
    """Files that can be made again: `PUBENCH_CACHE`, or the user's cache directory."""
    return _from_environment("PUBENCH_CACHE") or user_cache_path("pubench", appauthor=False)


def _from_environment(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None
