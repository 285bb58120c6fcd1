"""The files that a plugin reads, so that an edit to one never yields the old numbers."""

import hashlib
import os
import site
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

CODE = (".py", ".pyc", ".pyi", ".nbi", ".nbc")  # source has a hash of its own
METADATA = (".dist-info", ".egg-info")
SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/share")


@dataclass
class Watch:
    ignored: tuple[str, ...] = ()
    read: dict[str, str] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)


_watches: dict[str, Watch] = {}
_active: list[Watch] = []


@contextmanager
def watching(owner: str, own_folder: Path) -> Iterator[None]:
    """Note what Python opens in the block, outside libraries and the harness's `own_folder`.

    The notes add up for an `owner`, which may read a file once and keep it for later runs.
    """
    _listen()
    libraries = [Path(sys.prefix, "lib"), Path(sys.base_prefix, "lib"), site.getusersitepackages()]
    watch = _watches.setdefault(owner, Watch())
    watch.ignored = tuple(
        os.path.normcase(f"{f}{os.sep}") for f in (*SYSTEM, *libraries, own_folder)
    )
    _active.append(watch)
    try:
        yield
    finally:
        _active.pop()


def note(names: Iterable[object]) -> None:
    """Count the names that are files as read. Compiled code opens files unseen by Python."""
    for name in names:
        if isinstance(name, str) and _active:
            _on_event("open", (name, "r", os.O_RDONLY))


def so_far() -> dict[str, str]:
    """A hash of each file that the current owner read and did not write."""
    return _active[-1].read if _active else {}


def unchanged(files: Mapping[str, str]) -> bool:
    return all(digest(path) == expected for path, expected in files.items())


def digest(path: str) -> str | None:
    """None if there is no such file."""
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            status = Path(path).stat()
            return _digest(path, status.st_ino, status.st_size, status.st_ctime_ns)
    return None


@lru_cache(maxsize=4096)
def _digest(path: str, *version: int) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _listen() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _active or isinstance(arguments[0], int):
        return
    watch, path = _active[-1], os.fsdecode(arguments[0])
    is_library = os.path.normcase(Path(path).absolute()).startswith(watch.ignored)
    if is_library or path.endswith(CODE) or Path(path).parent.name.endswith(METADATA):
        return
    if arguments[2] & (os.O_WRONLY | os.O_RDWR):
        watch.written.add(path)
        watch.read.pop(path, None)
    elif path not in watch.written and path not in watch.read:
        watch.read[path] = ""  # first, since hashing opens the file too
        if found := digest(path):
            watch.read[path] = found
        else:
            del watch.read[path]
