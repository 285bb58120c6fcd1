"""Downloading a dataset's files. They reach the data folder only once they have been read."""

import logging
import os
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urldefrag, urlsplit
from urllib.request import urlretrieve

from pubench.core.dataset import Dataset
from pubench.core.errors import MissingData, UsageError
from pubench.core.files import WriteError, atomic_write, require_writable

RETRIES = 2
FAILURES = (OSError, ValueError, KeyError, zipfile.BadZipFile, zlib.error)

log = logging.getLogger("pubench")


@contextmanager
def downloading(name: str, dataset: Dataset, root: Path, absent: list[str]) -> Iterator[Path]:
    """A trial folder with all the dataset's files, of which `root` lacks those in `absent`.

    The new files are copied to `root` if the block succeeds. Every failure is `MissingData`,
    and says which files go where.
    """
    urls = {path: url for path in absent if (url := dataset.files[path])}
    try:
        if len(urls) < len(absent):
            raise UsageError("pubench does not download them")
        if os.environ.get("PUBENCH_OFFLINE", "") not in {"", "0"}:
            raise UsageError("PUBENCH_OFFLINE forbids downloads")
        if os.environ.get("PUBENCH_DATA"):
            require_writable(root, f"Cannot write to {root}", "PUBENCH_DATA")
        with TemporaryDirectory(prefix="pubench-", ignore_cleanup_errors=True) as temporary:
            trial = Path(temporary, "data")
            for path in dataset.files:
                (trial / path).parent.mkdir(parents=True, exist_ok=True)
                if path not in urls and not Path(path).is_absolute():
                    shutil.copyfile(root / path, trial / path)
            _download(urls, dataset.sha256, trial, Path(temporary, "replies"))
            yield trial
            _keep(list(urls), trial, root)
    except UsageError as error:
        sources = {path: f"  from {url}" for path, url in urls.items()}
        raise MissingData(
            f"Files of {name} are missing ({str(error).rstrip('.')}). Put them at these paths, "
            "or point PUBENCH_DATA at a folder that has them:\n"
            + "\n".join(f"  {root / path}{sources.get(path, '')}" for path in absent)
        ) from error


def _download(urls: dict[str, str], hashes: Mapping[str, str], trial: Path, replies: Path) -> None:
    """A URL such as `https://host/archive.zip#member` names one member of a zip archive."""
    received: dict[str, Path] = {}  # one archive may hold several of the files
    for path, url in urls.items():
        address, member = urldefrag(url)
        try:
            if address not in received:
                folder = replies / str(len(received))
                received[address] = _receive(address, hashes.get(path), folder)
            if member:
                with zipfile.ZipFile(received[address]) as archive:
                    (trial / path).write_bytes(archive.read(member))
            else:
                shutil.copyfile(received[address], trial / path)
        except FAILURES as error:
            raise UsageError(f"the download of {address} failed: {error}") from error


def _receive(address: str, sha256: str | None, folder: Path) -> Path:
    """What an address serves. A failure, or a reply with another hash, is tried again."""
    import pooch

    print(f"Downloading {address}", file=sys.stderr)
    pooch.get_logger().setLevel(logging.WARNING)
    name = "reply"
    source = pooch.create(
        folder, "", registry={name: sha256}, urls={name: address}, retry_if_failed=RETRIES
    )
    is_local = urlsplit(address).scheme == "file"  # a scheme that pooch does not know
    return Path(source.fetch(name, downloader=_copy if is_local else None))


def _copy(address: str, target: str, _pooch: object) -> None:
    urlretrieve(address, target)


def _keep(paths: list[str], trial: Path, root: Path) -> None:
    try:
        for path in paths:
            with (trial / path).open("rb") as source, atomic_write(root / path) as target:
                shutil.copyfileobj(source, target)
    except WriteError as error:
        log.warning(f"Warning: {error} To keep downloads, point PUBENCH_DATA at another folder.")
