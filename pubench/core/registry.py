"""Finding plugins, and looking up what they offer by name."""

import inspect
import logging
import pkgutil
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from pubench.core import hookspecs
from pubench.core.dataset import Dataset
from pubench.core.errors import UsageError, unknown
from pubench.core.method import Method
from pubench.core.plugin_files import import_plugin_file
from pubench.tasks import TASKS

log = logging.getLogger("pubench")


@dataclass(frozen=True, eq=False)
class Entry:
    """One method, dataset or experiment that a plugin offers."""

    name: str
    plugin: str
    """The entry point's name, or the file's path."""
    file: Path | None
    target: Any
    base: type | None

    @cached_property
    def value(self) -> Any:
        """The class or function, imported now if the plugin gave only its address."""
        try:
            value = (
                pkgutil.resolve_name(self.target) if isinstance(self.target, str) else self.target
            )
        except (Exception, SystemExit) as error:
            raise UsageError(f"Plugin {self.plugin} cannot load {self.name}: {error!r}") from error
        if self.base and not (isinstance(value, type) and issubclass(value, self.base)):
            raise UsageError(
                f"Plugin {self.plugin} offers {self.name}, which is not a subclass of "
                f"pubench.{self.base.__name__}."
            )
        return value


class Catalog:
    """Entries of one kind. Lookup ignores case and punctuation, and accepts titles."""

    def __init__(self, kind: str, base: type | None = None) -> None:
        self.kind, self.base = kind, base
        self._entries: dict[str, Entry] = {}

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def __getitem__(self, name: str) -> Entry:
        if entry := self.named(name) or self.titled(name):
            return entry
        raise unknown(self.kind, name, [entry.name for entry in self])

    def named(self, name: str) -> Entry | None:
        return self._entries.get(name_key(name))

    def titled(self, title: str) -> Entry | None:
        titles = {name_key(getattr(entry.value, "title", "")): entry for entry in self.working()}
        return titles.get(name_key(title)) if title else None

    def working(self) -> Iterator[Entry]:
        """The entries that load. The others are reported."""
        for entry in self:
            try:
                if entry.value is not None:
                    yield entry
            except UsageError as error:
                log.warning(str(error))

    def add(self, offers: Mapping[str, Any], plugin: str, file: Path | None) -> None:
        for name, target in offers.items():
            if holder := self.named(name):
                log.warning(
                    f"Plugin {plugin} offers the {self.kind} {name!r}, a name that plugin "
                    f"{holder.plugin} already has. It is left out: give it another name."
                )
            else:
                self._entries[name_key(name)] = Entry(name, plugin, file, target, self.base)


class Registry:
    """Everything that installed plugins and the given plugin files offer."""

    def __init__(self, plugin_files: Iterable[str | Path] = ()) -> None:
        self.methods = {task: Catalog(f"{task} method", Method) for task in TASKS}
        self.datasets = Catalog("dataset", Dataset)
        self.experiments = Catalog("experiment")
        # Built-ins go first, so that they keep their names.
        points = entry_points(group="pubench")
        for point in sorted(
            points, key=lambda p: (getattr(p.dist, "name", "") != "pubench", p.name)
        ):
            self._add_plugin(point.name, None, point.load)
        files = [plugin_files] if isinstance(plugin_files, str | Path) else plugin_files
        for file in dict.fromkeys(Path(file).resolve() for file in files):
            if not file.is_file():
                raise UsageError(f"The plugin file {file} does not exist.")
            self._add_plugin(str(file), file, partial(import_plugin_file, file))

    def tasks_of(self, method: str) -> list[str]:
        """The tasks that have a method of this name."""
        for lookup in (Catalog.named, Catalog.titled):
            if tasks := [task for task, catalog in self.methods.items() if lookup(catalog, method)]:
                return tasks
        raise unknown("method", method, {e.name for c in self.methods.values() for e in c})

    def _add_plugin(self, name: str, file: Path | None, load: Callable[[], object]) -> None:
        # A manager for each plugin, so that one that raises in a hook takes no other with it.
        manager = pluggy.PluginManager("pubench")
        manager.add_hookspecs(hookspecs)
        try:
            manager.register(plugin := load(), name)
            manager.check_pending()
            if file and not manager.get_hookcallers(plugin):
                raise ValueError("it has no function marked @pubench.hookimpl")
            for by_task in manager.hook.pubench_methods():
                for task, offers in by_task.items():
                    if task not in TASKS:
                        raise ValueError(f"methods go by task, as in {{'pu': {{{task!r}: ...}}}}")
                    self.methods[task].add(offers, name, file)
            for offers in manager.hook.pubench_datasets():
                self.datasets.add(offers, name, file)
            for offers in manager.hook.pubench_experiments():
                self.experiments.add(offers, name, file)
        except (Exception, SystemExit) as error:
            log.warning(f"Plugin {name} failed to load: {type(error).__name__}: {error}")


def name_key(name: str) -> str:
    """What two spellings of one name have in common."""
    return re.sub(r"[-_+ ]", "", name.casefold())


def summary_of(offer: object) -> str:
    """The first paragraph of a method's, dataset's or experiment's docstring, on one line."""
    return " ".join(inspect.cleandoc(offer.__doc__ or "").split("\n\n")[0].split())
