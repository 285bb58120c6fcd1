"""Writing files so that a reader, or a crash, never meets half of one."""

import os
import shutil
import stat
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
    """Open a file that replaces `path` only once the block has written all of it.

    As with a plain write, a file that exists keeps its permissions, and a link is followed.
    """
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        replaces = target.is_file()
        partial.touch(0o600 if replaces else 0o666)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if replaces:
            _copy_access(target, partial)
        partial.replace(target)
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _copy_access(old: Path, new: Path) -> None:
    """Let nobody read the new file who could not read the old one."""
    before = old.stat()
    if hasattr(os, "chown"):
        for owner, group in ((-1, before.st_gid), (before.st_uid, -1)):
            with suppress(OSError):  # only root may give a file away
                os.chown(new, owner, group)
    with suppress(OSError):  # some file systems have no permissions; the file then stays private
        shutil.copystat(old, new)  # the mode and the access control list, but the times too
        os.utime(new)
    if (after := new.stat()).st_gid != before.st_gid:
        new.chmod(after.st_mode & ~stat.S_IRWXG)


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
