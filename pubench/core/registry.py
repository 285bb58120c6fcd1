"""Finding plugins, and looking up what they offer by name."""

from __future__ import annotations

import inspect
import logging
import pkgutil
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

import pluggy

from pubench.core import hookspecs
from pubench.core.errors import UsageError, unknown
from pubench.core.plugin_files import import_plugin_file

log = logging.getLogger("pubench")
PluginFiles = str | Path | Iterable[str | Path]
KINDS = ("task", "method", "metric", "dataset", "labeling", "backbone", "experiment")
BY_TASK = ("method", "metric")
BASES = {"task": "pubench.Task", "method": "pubench.Method", "dataset": "pubench.Dataset"}


class Plugin(NamedTuple):
    name: str
    """The entry point's name, or the file's path."""
    file: Path | None = None
    built_in: bool = False


@dataclass(frozen=True, eq=False)
class Entry:
    """One thing that a plugin offers."""

    kind: str
    name: str
    target: Any
    plugin: Plugin | None = None
    """None for a class that the caller gave directly."""

    @cached_property
    def value(self) -> Any:
        """The class or function, imported now if the plugin gave only its address."""
        offer = f"Plugin {self.plugin and self.plugin.name} offers the {self.kind} {self.name}"
        try:
            is_address = isinstance(self.target, str)
            value = pkgutil.resolve_name(self.target) if is_address else self.target
        except (Exception, SystemExit) as error:
            raise UsageError(f"{offer}, but cannot load it: {error!r}") from error
        base = BASES.get(self.kind)
        if base and not (isinstance(value, type) and issubclass(value, pkgutil.resolve_name(base))):
            raise UsageError(f"{offer}, which is not a subclass of {base}.")
        if self.kind in ("metric", "labeling") and not callable(value):
            raise UsageError(f"{offer}, which is not a function.")
        return value


class Catalog:
    """Entries of one kind. Lookup ignores case and punctuation, and accepts titles."""

    def __init__(self, kind: str, entries: Iterable[Entry]) -> None:
        self.kind = kind
        self._entries = {name_key(entry.name): entry for entry in entries}

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def __getitem__(self, name: str) -> Entry:
        if entry := self.named(name) or self.titled(name):
            return entry
        raise unknown(self.kind, name, [entry.name for entry in self])

    def named(self, name: str) -> Entry | None:
        return self._entries.get(name_key(name))

    def titled(self, title: str) -> Entry | None:
        titles = {name_key(title_of(entry.value)): entry for entry in self.working()}
        return titles.get(name_key(title)) if title else None

    def working(self) -> Iterator[Entry]:
        """The entries that load. The others are reported."""
        for entry in self:
            try:
                if entry.value is not None:
                    yield entry
            except UsageError as error:
                log.warning(str(error))


class Offer(NamedTuple):
    kind: str
    task: str | None
    name: str
    address: str


class Registry:
    """Everything that installed plugins and the given plugin files offer."""

    def __init__(self, plugin_files: PluginFiles = ()) -> None:
        self._manager = pluggy.PluginManager("pubench")
        self._manager.add_hookspecs(hookspecs)
        self.files: list[Path] = []
        self.has_wrappers = False
        """Whether a plugin file has a hook wrapper, which may draw on anyone's offers."""
        self._entries = self._register(plugin_files)
        self.tasks, self.datasets = self.catalog("task"), self.catalog("dataset")
        self.labelings, self.backbones = self.catalog("labeling"), self.catalog("backbone")
        self.experiments = self.catalog("experiment")
        self.methods = {task.name: self.catalog("method", task.name) for task in self.tasks}
        """By task: the methods that were offered for that very task."""

    def catalog(self, kind: str, *tasks: str) -> Catalog:
        """The entries of a kind. For methods and metrics, a later task's replace an earlier's."""
        entries = [e for task in tasks or [None] for e in self._entries[kind, task].values()]
        return Catalog(" ".join([*tasks[-1:], kind]), entries)

    def for_task(self, kind: str, task: type) -> Catalog:
        """The methods or metrics of a task, with those of the tasks that it extends."""
        names = {entry.value: entry.name for entry in self.tasks.working()}
        return self.catalog(kind, *(names[base] for base in task.__mro__[::-1] if base in names))

    def tasks_of(self, method: str) -> list[str]:
        """The tasks that were offered a method of this name, the one offered first in front."""
        for lookup in (Catalog.named, Catalog.titled):
            found = {e: task for task, c in self.methods.items() if (e := lookup(c, method))}
            if found:
                return [found[entry] for entry in sorted(found, key=self._order.index)]
        raise unknown("method", method, {e.name for c in self.methods.values() for e in c})

    @contextmanager
    def in_use(self) -> Iterator[Registry]:
        """Make this the registry that `current` gives."""
        token = _in_use.set(self)
        try:
            yield self
        finally:
            _in_use.reset(token)

    def _register(self, files: PluginFiles) -> dict[tuple[str, str | None], dict[str, Entry]]:
        """Register the plugins that work, and sort their offers by kind, task and name."""
        origins: dict[Offer, Plugin] = {}
        offers: list[tuple[Offer, Any]] = []
        # pluggy calls the last one first, and the first offer of a name keeps it.
        for plugin, module in reversed(_load_plugins(files)):
            with _reported(plugin):
                offers = self._add(plugin, module)
                origins |= {offer: plugin for offer, _ in offers if offer not in origins}
        tasks = {offer.name for offer, _ in offers if offer.kind == "task"}
        entries: dict[tuple[str, str | None], dict[str, Entry]] = defaultdict(dict)
        self._order: list[Entry] = []
        for offer, target in offers:
            entry = Entry(offer.kind, offer.name, target, origins[offer])
            holder = entries[offer.kind, offer.task].setdefault(name_key(offer.name), entry)
            self._order.append(entry)
            said = f"Plugin {origins[offer].name} offers the {offer.kind} {offer.name!r}"
            if holder is not entry and holder.plugin:
                log.warning(
                    f"{said}, a name that plugin {holder.plugin.name} already has. "
                    "It is left out: give it another name."
                )
            elif offer.task and offer.task not in tasks:
                log.warning(f"{said} for {offer.task!r}, and no plugin offers such a task.")
        return entries

    def _add(self, plugin: Plugin, module: object) -> list[tuple[Offer, Any]]:
        """All the offers with one more plugin. One that raises in a hook is taken out again."""
        try:
            self._manager.register(module, plugin.name)
            self._manager.check_pending()
            if plugin.file and not self._manager.get_hookcallers(module):
                raise ValueError("it has no function marked @pubench.hookimpl")
            offers = list(self._offers())
        except BaseException:
            if self._manager.is_registered(module):
                self._manager.unregister(module)
            raise
        hooks = self._manager.get_hookcallers(module) or []
        own = [each for hook in hooks for each in hook.get_hookimpls() if each.plugin is module]
        if plugin.file:
            self.files.insert(0, plugin.file)
            self.has_wrappers |= any(each.wrapper or each.hookwrapper for each in own)
        return offers

    def _offers(self) -> Iterator[tuple[Offer, Any]]:
        for kind in KINDS:
            for answer in getattr(self._manager.hook, f"pubench_{kind}s")():
                for task, targets in answer.items() if kind in BY_TASK else [(None, answer)]:
                    if not isinstance(targets, Mapping):
                        raise ValueError(f"{kind}s go by task, as in {{'pu': {{{task!r}: ...}}}}")
                    for name, target in targets.items():
                        yield Offer(kind, task, name, address_of(target)), target


_in_use: ContextVar[Registry | None] = ContextVar("registry", default=None)
_installed = cache(Registry)


def current() -> Registry:
    """The plugins of the command in hand, or else the installed ones."""
    return _in_use.get() or _installed()


def _load_plugins(files: PluginFiles) -> list[tuple[Plugin, object]]:
    """Built-ins, then installed plugins by name, then the files in their order."""
    loaders: dict[Plugin, Callable[[], object]] = {}
    points = entry_points(group="pubench")
    built_in = {point: getattr(point.dist, "name", "") == "pubench" for point in points}
    for point in sorted(points, key=lambda point: (not built_in[point], point.name)):
        loaders[Plugin(point.name, built_in=built_in[point])] = point.load
    for file in (Path(f).resolve() for f in ([files] if isinstance(files, str | Path) else files)):
        if not file.is_file():
            raise UsageError(f"The plugin file {file} does not exist.")
        loaders[Plugin(str(file), file)] = partial(import_plugin_file, file)
    loaded = []
    for plugin, load in loaders.items():
        with _reported(plugin):
            loaded.append((plugin, load()))
    return loaded


@contextmanager
def _reported(plugin: Plugin) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        log.warning(f"Plugin {plugin.name} failed to load: {type(error).__name__}: {error}")


def address_of(target: Any) -> str:
    """The module and name of a class or a function, or for the class of another object."""
    if isinstance(target, str):
        return target
    named = target if hasattr(target, "__qualname__") else type(target)
    return f"{named.__module__}:{named.__qualname__}"


def name_key(name: str) -> str:
    """What two spellings of one name have in common."""
    return re.sub(r"[-_+ ]", "", name.casefold())


def title_of(offer: object) -> str:
    """A subclass is another method, so it does not go by the title of its base."""
    return getattr(offer, "__dict__", {}).get("title", "")


def summary_of(offer: object) -> str:
    """The first paragraph of a docstring, on one line."""
    return " ".join(inspect.cleandoc(offer.__doc__ or "").split("\n\n")[0].split())
