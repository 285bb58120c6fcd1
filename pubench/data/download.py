"""Fetching a dataset's files, so that each is either whole or absent."""

import io
import os
import sys
import zipfile
import zlib
from collections.abc import Mapping
from functools import cache
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urldefrag
from urllib.request import urlopen

from pubench.core.errors import MissingData
from pubench.core.files import WriteError, atomic_write

TIMEOUT = 30  # seconds of silence from the server
FAILURES = (OSError, HTTPException, zipfile.BadZipFile, zlib.error, KeyError, ValueError)


def fetch(name: str, files: Mapping[str, str | None], root: Path) -> None:
    """Download the `files` that `root` lacks, or raise `MissingData` to say which go where.

    A URL such as `https://host/archive.zip#member` names one member of a zip archive.
    """
    missing = _missing(files, root)
    urls = {path: url for path, url in missing.items() if url is not None}
    if urls != missing:
        raise _instructions(name, "pubench does not download them", missing)
    if urls and os.environ.get("PUBENCH_OFFLINE", "") not in {"", "0"}:
        raise _instructions(name, "PUBENCH_OFFLINE forbids downloads", missing)
    download = cache(_download)  # one archive may hold several of the files
    for path, url in urls.items():
        address, member = urldefrag(url)
        try:
            with atomic_write(path) as file:
                try:
                    content = download(address)
                    if member:
                        content = zipfile.ZipFile(io.BytesIO(content)).read(member)
                except FAILURES as error:
                    reason = f"the download of {address} failed: {error}"
                    raise _instructions(name, reason, _missing(files, root)) from error
                file.write(content)
        except WriteError as error:
            raise _instructions(name, str(error).rstrip("."), _missing(files, root)) from error


def _missing(files: Mapping[str, str | None], root: Path) -> dict[Path, str | None]:
    return {root / path: url for path, url in files.items() if not (root / path).is_file()}


def _download(url: str) -> bytes:
    print(f"Downloading {url}", file=sys.stderr)
    with urlopen(url, timeout=TIMEOUT) as response:
        return response.read()  # unlike a read in blocks, this raises if the body is cut short


def _instructions(name: str, reason: str, missing: Mapping[Path, str | None]) -> MissingData:
    lines = [f"  {path}" + (f"  from {url}" if url else "") for path, url in missing.items()]
    return MissingData(
        f"Files of {name} are missing ({reason}). Put them at these paths, "
        "or point PUBENCH_DATA at a folder that has them:\n" + "\n".join(lines)
    )
