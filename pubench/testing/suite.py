"""Finding the checks for a name, a class or an instance, and running them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from unittest import SkipTest

from pubench.core.dataset import Dataset
from pubench.core.errors import MissingData, UsageError, unknown
from pubench.core.method import Method
from pubench.core.registry import Catalog, PluginFiles, Registry
from pubench.core.specs import Spec, expand, format_spec, parse_specs
from pubench.runner.jobs import explain
from pubench.testing.cases import ContractError
from pubench.testing.datasets import DATASET_CHECKS
from pubench.testing.methods import METHOD_CHECKS

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Check:
    """One check of one method or dataset. Call it in a test: missing data is then a skip."""

    subject: str
    kind: str
    """The method's task, or `dataset`."""
    name: str
    function: Callable[[], None]
    registry: Registry

    def run(self) -> None:
        with self.registry.in_use():
            self.function()

    def __call__(self) -> None:
        try:
            self.run()
        except MissingData as error:
            raise SkipTest(str(error)) from None

    def __str__(self) -> str:
        return f"{self.subject}-{self.kind}-{self.name}"

    def outcome(self, debug: bool = False) -> tuple[str, str]:
        """`ok`, `skipped` or `failed`, and the reason. With `debug`, a failure is raised."""
        try:
            with redirect_stdout(sys.stderr):
                self.run()
        except SkipTest as skip:
            return "skipped", str(skip)
        except (Exception, SystemExit) as error:
            if debug or isinstance(error, MissingData):
                raise
            return "failed", str(error) if isinstance(error, ContractError) else explain(error)
        return "ok", ""


def check(subject: Any, task: str | None = None, plugins: PluginFiles = ()) -> DataFrame:
    """Run the contract checks, and return one row a check. A failure does not raise."""
    from pandas import DataFrame

    rows = [(c.subject, c.kind, c.name, *c.outcome()) for c in checks_for(subject, task, plugins)]
    return DataFrame(rows, columns=["subject", "kind", "check", "status", "reason"])


def checks_for(subject: Any, task: str | None = None, plugins: PluginFiles = ()) -> list[Check]:
    """The checks of a `Method` or a `Dataset`, given as a class, an instance or registered names.

    A method gets its `quick` parameters, unless it is an instance. A name is checked on every task
    that has it, and may take parameters in brackets; for a class, the task defaults to `pu`.
    """
    registry = Registry(plugins)
    task = task and registry.tasks[task].name
    if isinstance(subject, str):
        if not (specs := parse_specs(subject)):
            raise UsageError("No method or dataset was given.")
        return [check for spec in specs for check in _named(registry, spec, task)]
    cls = subject if isinstance(subject, type) else type(subject)
    if not issubclass(cls, Method | Dataset):
        raise UsageError(f"Only a Method or a Dataset can be checked, not {cls.__name__}.")
    instance = _configure(cls, cls.__name__, {}) if subject is cls else subject
    return _checks(registry, cls.__name__, instance, task or "pu")


def _named(registry: Registry, spec: Spec, task: str | None) -> Iterator[Check]:
    catalogs = {**registry.methods, "dataset": registry.datasets}
    if task:
        catalogs[task] = registry.for_task("method", registry.tasks[task].value)
    for lookup in (Catalog.named, Catalog.titled):
        if found := {kind: e for kind, c in catalogs.items() if (e := lookup(c, spec.name))}:
            break
    else:
        names = {entry.name for catalog in catalogs.values() for entry in catalog}
        raise unknown("method or dataset", spec.name, names)
    if task and task not in found:
        raise UsageError(f"{spec.name} is not a method for the task {task}. Leave the task out.")
    for kind, entry in ({task: found[task]} if task else found).items():
        for params in expand(spec.grid):
            instance = _configure(entry.value, entry.name, params)
            yield from _checks(registry, format_spec(entry.name, params), instance, kind)


def _configure(cls: Any, name: str, params: dict[str, Any]) -> Method | Dataset:
    return cls.configure(name, {**getattr(cls, "quick", {}), **params})


def _checks(registry: Registry, subject: str, instance: Method | Dataset, task: str) -> list[Check]:
    if isinstance(instance, Method):
        kind, calls = task, [partial(function, instance, task) for function in METHOD_CHECKS]
    else:
        kind, calls = "dataset", [partial(function, instance) for function in DATASET_CHECKS]
    return [
        Check(subject, kind, call.func.__name__.removeprefix("check_"), call, registry)
        for call in calls
    ]
