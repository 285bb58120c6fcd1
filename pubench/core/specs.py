"""Names with parameters, and their bracket syntax: `grab[epsilon=0.8|0.9,hidden=32],nre`."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pubench.core.errors import UsageError
from pubench.core.method import Method

MAX_GRID = 10_000
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^\[\]]*\])")
_SPEC = re.compile(r"([^\[\]]+)(?:\[([^\[\]]*)\])?")


@dataclass(frozen=True)
class Spec:
    """A method or a dataset as a user asks for it. Text is parsed into this once."""

    name: str
    grid: dict[str, list[Any]] = field(default_factory=dict)
    """The values given for each parameter."""
    label: str | None = None
    cls: type[Method] | None = None
    """The class, if that was given in place of a name."""

    def __str__(self) -> str:
        return format_spec(self.name, self.grid | ({"label": self.label} if self.label else {}))


def parse_specs(specs: Any) -> list[Spec]:
    """From comma-separated text, a `Method` class or instance, or a list of those."""
    match specs:
        case Spec():
            return [specs]
        case str():
            parts = map(str.strip, _COMMA_OUTSIDE_BRACKETS.split(specs))
            return [_parse(part) for part in parts if part]
        case type() if issubclass(specs, Method):
            return [Spec(specs.__name__, cls=specs)]
        case Method():
            given = {name: [value] for name, value in specs if name in specs.model_fields_set}
            return [Spec(type(specs).__name__, given, cls=type(specs))]
        case Iterable() if not isinstance(specs, type):
            return [spec for each in specs for spec in parse_specs(each)]
    raise UsageError(f"Expected a name, or a pubench.Method class or instance, not {specs!r}.")


def split_values(values: Any) -> list[Any]:
    """One value or several as a list, with text split at its commas."""
    if isinstance(values, str):
        return [part.strip() for part in values.split(",")]
    if isinstance(values, Iterable):
        return [part for value in values for part in split_values(value)]
    return [values]


def expand(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every combination of a grid's values."""
    if (size := math.prod(map(len, grid.values()))) > MAX_GRID:
        raise UsageError(
            f"The grid over {', '.join(grid)} has {size:,} points, and the limit is {MAX_GRID:,}."
        )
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
