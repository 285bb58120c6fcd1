"""Writing files so that a reader, or a crash, never meets half of one."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pubench.core.errors import UsageError

FORMULA = r"^[=+\-@＝＋－＠\t\r]"
"""How a cell starts that a spreadsheet would run. An apostrophe before it keeps it text."""


class WriteError(UsageError):
    """A file could not be written: the disk is full or read-only, say."""


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` only once the block has written all of it."""
    partial = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_write(path) as file:
        file.write(text.encode())


def require_writable(folder: Path, refusal: str, option: str) -> None:
    """Fail now, and not after the runs have been paid for. `option` chooses another folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise WriteError(
            f"{refusal}: {error.strerror}. Choose another folder with {option}."
        ) from None
