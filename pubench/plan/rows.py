"""Turning what a user gives as methods into the rows of a table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pubench.core.errors import UsageError, unknown
from pubench.core.method import Method
from pubench.core.registry import Entry, Registry
from pubench.plan.fingerprint import fingerprint
from pubench.plan.specs import Spec, expand, format_spec, parse_specs
from pubench.tasks import TASKS


@dataclass(frozen=True, eq=False)
class Row:
    """A method with its parameters or, if it is tuned, with the candidates to choose from."""

    entry: Entry
    candidates: list[Method]
    tuned: bool
    code: str
    label: str

    @property
    def searched(self) -> dict[str, list[Any]]:
        """The values of each parameter that differs between the candidates."""
        values: dict[str, list[Any]] = {}
        for candidate in self.candidates:
            for name, value in candidate.params.items():
                if value not in values.setdefault(name, []):
                    values[name].append(value)
        return {name: options for name, options in values.items() if len(options) > 1}

    @property
    def params(self) -> dict[str, Any]:
        return self.candidates[0].params | self.searched

    @property
    def spec(self) -> str:
        """The name, with every parameter that is searched or differs from its default."""
        return format_spec(self.entry.name, self.candidates[0].changed_params | self.searched)


def find_rows(
    registry: Registry, methods: str | Iterable[str], task: str | None, tune: bool
) -> tuple[str, list[Row]]:
    """The task, and a row for each method or, unless `tune`, for each point of its grid."""
    specs = parse_specs(methods)
    task = _common_task(registry, specs, task)
    rows: dict[str, Row] = {}
    for spec in specs:
        for row in _rows(registry.methods[task][spec.name], spec, task, tune):
            if rows.setdefault(row.label, row).spec != row.spec:
                raise UsageError(
                    f"Two different rows are named {row.label!r}. Name them with label=."
                )
    return task, list(rows.values())


@lru_cache(maxsize=256)  # an entry lasts for one command, which may plan its method many times
def code_version(entry: Entry, task: str) -> str:
    """Changes with the source of the method, and with that of the task that scores it."""
    return fingerprint(entry.value)[:20] + fingerprint(TASKS[task])[:12]


def _common_task(registry: Registry, specs: list[Spec], task: str | None) -> str:
    if not specs:
        raise UsageError("No method was given.")
    if task is not None and task.lower() not in TASKS:
        raise unknown("task", task, TASKS)
    served = {spec.name: registry.tasks_of(spec.name) for spec in specs}
    allowed = [task.lower()] if task else TASKS
    if common := [name for name in allowed if all(name in tasks for tasks in served.values())]:
        return common[-1]
    facts = "; ".join(f"{name} is for {' or '.join(tasks)}" for name, tasks in served.items())
    problem = f"Not every method fits the task {task}" if task else "The methods share no task"
    raise UsageError(f"{problem}: {facts}.")


def _rows(entry: Entry, spec: Spec, task: str, tune: bool) -> Iterator[Row]:
    varied = [name for name, values in spec.grid.items() if len(values) > 1]
    grid = dict(entry.value.grid) | spec.grid if tune and not varied else spec.grid
    methods = [entry.value.configure(entry.name, params) for params in expand(grid)]
    code = code_version(entry, task)
    for candidates in [methods] if tune else [[method] for method in methods]:
        first = candidates[0]
        shown = {} if tune else {name: first.params[name] for name in varied}
        if spec.label is None:
            shown |= {
                k: v for k, v in first.changed_params.items() if len(spec.grid.get(k, ())) == 1
            }
        label = format_spec(spec.label or entry.name, shown)
        yield Row(entry, candidates, tune, code, label)
