"""The bracket syntax for names with parameters: `grab[epsilon=0.8|0.9,hidden=32],nre`."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pubench.core.errors import UsageError

_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^\[\]]*\])")
_SPEC = re.compile(r"([^\[\]]+)(?:\[([^\[\]]*)\])?")


@dataclass(frozen=True)
class Spec:
    name: str
    grid: dict[str, list[str]]
    """The values given for each parameter."""
    label: str | None = None


def parse_specs(specs: str | Iterable[str]) -> list[Spec]:
    """Parse comma-separated text, or several such texts."""
    texts = list(specs) if isinstance(specs, Iterable) and not isinstance(specs, str) else [specs]
    for text in texts:
        if not isinstance(text, str):
            raise UsageError(f"Expected a name, not {text!r}. Classes come in through plugins.")
    parts = [part.strip() for text in texts for part in _COMMA_OUTSIDE_BRACKETS.split(text)]
    return [_parse(part) for part in parts if part]


def split_values(values: Any) -> list[Any]:
    """One value or several as a list, with text split at its commas."""
    if isinstance(values, str):
        return [part.strip() for part in values.split(",")]
    if isinstance(values, Iterable):
        return [part for value in values for part in split_values(value)]
    return [values]


def expand(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every combination of a grid's values."""
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def format_spec(name: str, params: Mapping[str, Any]) -> str:
    """The text that `parse_specs` reads back. A list of values is a grid."""
    values = {k: "|".join(map(str, v)) if isinstance(v, list) else v for k, v in params.items()}
    return f"{name}[{','.join(f'{k}={v}' for k, v in values.items())}]" if params else name


def _parse(text: str) -> Spec:
    match = _SPEC.fullmatch(text)
    if not match:
        raise UsageError(f"Cannot read {text!r}. Write name or name[parameter=value,other=1|2].")
    options: dict[str, str] = {}
    for option in filter(str.strip, (match[2] or "").split(",")):
        key, _, value = (part.strip() for part in option.partition("="))
        if not key or not value:
            raise UsageError(f"Cannot read {option!r} in {text!r}. Write parameter=value.")
        if key in options:
            raise UsageError(f"{text!r} gives {key} twice. For a grid, write {key}=1|2.")
        options[key] = value
    label = options.pop("label", None)
    grid = {key: [part.strip() for part in value.split("|")] for key, value in options.items()}
    return Spec(match[1].strip(), grid, label)
