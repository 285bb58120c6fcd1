"""A hash of the code behind a plugin's offer, so that an edit never yields the old numbers."""

from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

import pubench
from pubench.core.errors import UsageError
from pubench.core.plugin_files import module_name
from pubench.core.registry import Entry, Registry, address_of
from pubench.plan.by_value import hash_by_value, is_importable
from pubench.plan.source_files import NUMERICAL_LIBRARIES, Code, file_of, sha256

RUNNER = [
    Path(pubench.__file__).parent / f"runner/{n}.py" for n in ("worker", "fitting", "scoring")
]

_first_seen: WeakKeyDictionary[Any, dict[str, str]] = WeakKeyDictionary()


@lru_cache(maxsize=256)  # an entry lasts for one command, which may plan it many times
def fingerprint(entry: Entry) -> Code:
    """The code of an offer and its bases. It refuses a class that is older than its source."""
    value, code = entry.value, Code()
    value = getattr(value, "function", getattr(value, "func", value))  # a Metric, or a partial
    value = value if isinstance(value, type | FunctionType) else type(value)
    if not (entry.plugin or is_importable(value)) or not file_of(value.__module__):
        code.sources[value.__qualname__] = hash_by_value(value, code, set())
        return code
    package = value.__module__.partition(".")[0]
    code.add_definition(value, "" if package.replace("_", "-") in NUMERICAL_LIBRARIES else package)
    if _first_seen.setdefault(value, dict(code.sources)) != code.sources:
        raise UsageError(
            f"The source of {value.__name__} has changed since Python imported it. Restart Python."
        )
    if entry.plugin and (file := entry.plugin.file):
        code.add_file(module_name(file), file, file.parent)
    return code


def code_version(entries: list[Entry]) -> str:
    """Changes with the code of any of the entries, and with the runner's own."""
    parts = [fingerprint(entry).digest for entry in entries]
    return sha256(repr([*parts, _runner_digest()]).encode())[:32]


def named_entries(
    registry: Registry, params: Mapping[str, Any], setting: Mapping[str, Any]
) -> list[Entry]:
    """The offers that a run's parameters and setting choose by name."""
    backbone = registry.backbones.named(str(params.get("backbone")))
    labeling = registry.labelings.named(str(setting.get("labeling")))
    # The engine's own backbones are part of every method that takes one, and slow to import.
    return [
        e for e in (backbone, labeling) if e and not address_of(e.target).startswith("pubench.nn")
    ]


@cache
def _runner_digest() -> str:
    return sha256(b"".join(file.read_bytes() for file in RUNNER))
