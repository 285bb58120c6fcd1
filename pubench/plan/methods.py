"""Turning what a user gives as methods into the rows of a table."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pubench.core.errors import UsageError
from pubench.core.method import Method
from pubench.core.registry import Entry, Registry, address_of
from pubench.core.specs import Spec, expand, format_spec, parse_specs


@dataclass(frozen=True, eq=False)
class Row:
    """A method with its parameters or, if it is tuned, with the candidates to choose from."""

    entry: Entry
    candidates: list[Method]
    tuned: bool
    label: str

    @property
    def method(self) -> Method:
        """The method of a row that is not tuned, or else the first candidate."""
        return self.candidates[0]

    @cached_property
    def searched(self) -> dict[str, list[Any]]:
        """The values of each parameter that differs between the candidates."""
        values: dict[str, dict[str, Any]] = {}
        for candidate in self.candidates:
            for name, value in candidate.params.items():
                values.setdefault(name, {})[repr(value)] = value
        return {name: list(each.values()) for name, each in values.items() if len(each) > 1}

    @cached_property
    def params(self) -> dict[str, Any]:
        return self.method.params | self.searched

    @property
    def spec(self) -> str:
        """The name, with every parameter that is searched or differs from its default."""
        return format_spec(self.entry.name, self.method.changed_params | self.searched)


def find_rows(registry: Registry, methods: Any, task: str, tune: bool = False) -> list[Row]:
    """A row for each method or, unless `tune`, for each point of its grid."""
    specs = parse_specs(methods)
    return distinct(
        row for spec in specs for row in rows_of(find_entry(registry, spec, task), spec, tune)
    )


def find_task(registry: Registry, specs: Sequence[Spec], task: str | None) -> str:
    """The given task, if every method serves it, or else one that they all do."""
    if not specs:
        raise UsageError("No method was given.")
    served = {spec.name: tasks_served(registry, spec) for spec in specs}
    allowed = [entry.name for entry in ([registry.tasks[task]] if task else registry.tasks)]
    common = [name for name in allowed if all(name in tasks for tasks in served.values())]
    if common:  # where methods were first offered for different tasks, the earlier task wins
        return next(
            (name for name in common if any(t[0] == name for t in served.values())), common[0]
        )
    facts = "; ".join(f"{name} is for {' or '.join(tasks)}" for name, tasks in served.items())
    problem = f"Not every method fits the task {task}" if task else "The methods share no task"
    raise UsageError(f"{problem}: {facts}.")


def tasks_served(registry: Registry, spec: Spec) -> list[str]:
    """Those that a method was offered for, then those that extend them. A class may serve any."""
    tasks = {entry.name: entry.value for entry in registry.tasks.working()}
    if spec.cls:
        return [name for name in tasks if _offered(registry, spec.cls, name)] or list(tasks)
    own = registry.tasks_of(spec.name)
    bases = tuple(tasks[name] for name in own if name in tasks)
    return own + [name for name, cls in tasks.items() if name not in own and issubclass(cls, bases)]


def find_entry(registry: Registry, spec: Spec, task: str) -> Entry:
    if spec.cls:
        return _offered(registry, spec.cls, task) or Entry("method", spec.name, spec.cls)
    return registry.for_task("method", registry.tasks[task].value)[spec.name]


def rows_of(
    entry: Entry,
    spec: Spec,
    tune: bool,
    defaults: Mapping[str, Any] | None = None,
    name: str = "",
    always_shown: Collection[str] = (),
) -> Iterator[Row]:
    """The rows of one spec, whose parameters go over `defaults`, in which a list is a grid.

    A label shows the parameters that the user varied and, unless they named the row, those that
    they changed.
    """
    defaults = {key: value for key, value in (defaults or {}).items() if key not in spec.grid}
    grid = {k: v if isinstance(v, list) else [v] for k, v in defaults.items()} | spec.grid
    varied = [key for key, values in spec.grid.items() if len(values) > 1]
    if tune and not (varied or any(isinstance(value, list) for value in defaults.values())):
        grid = dict(entry.value.grid) | grid
    methods = [entry.value.configure(entry.name, params) for params in expand(grid)]
    for candidates in [methods] if tune else [[method] for method in methods]:
        params, changed = candidates[0].params, candidates[0].changed_params
        shown = [] if tune else list(varied)
        if spec.label is None:
            fixed = (key for key in params if key in spec.grid and key not in varied)
            shown += [key for key in fixed if key in changed or key in always_shown]
        label = format_spec(spec.label or name or entry.name, {key: params[key] for key in shown})
        yield Row(entry, candidates, tune, label)


def distinct(rows: Iterable[Row]) -> list[Row]:
    """Each row once. Two that differ may not share a label."""
    by_label: dict[str, Row] = {}
    for row in rows:
        first = by_label.setdefault(row.label, row)
        if (first.entry.value, first.params) != (row.entry.value, row.params):
            raise UsageError(f"Two different rows are named {row.label!r}. Name them with label=.")
    return list(by_label.values())


def _offered(registry: Registry, cls: type, task: str) -> Entry | None:
    """A class that a plugin offers runs under its name there, and so shares its results."""
    same_address = (e for e in registry.methods[task] if address_of(e.target) == address_of(cls))
    return next((entry for entry in same_address if entry.value is cls), None)
