"""A hash of the source that a class depends on, so that an edit never yields the old numbers.

Imports are read from the syntax tree, wherever in a file they stand, and nothing is run. They are
followed into pubench, its built-in plugins, and the class's own package or folder.
"""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from weakref import WeakKeyDictionary

import pubench
from pubench.core.errors import UsageError

_first_seen: WeakKeyDictionary[type, str] = WeakKeyDictionary()


def fingerprint(cls: type) -> str:
    """The hash for a class and its bases. It refuses a class that is older than its source."""
    sources = source_files(cls)
    digest = hashlib.sha256(repr((cls.__qualname__, sorted(sources.items()))).encode()).hexdigest()
    if _first_seen.setdefault(cls, digest) != digest:
        raise UsageError(
            f"The source of {cls.__name__} has changed since Python imported it. Restart Python."
        )
    return digest[:32]


def source_files(cls: type) -> dict[str, bytes]:
    """The source of each first-party module that a class or its bases reach."""
    sources: dict[str, bytes] = {}
    for base in cls.__mro__:
        if base is cls or _is_first_party(base.__module__, cls):
            _collect(base.__module__, *_location(base), sources)
    return sources


def _location(cls: type) -> tuple[Path, Path]:
    """The file that defines a class, and the folder that holds its top-level package."""
    file = Path(sys.modules[cls.__module__].__file__ or "")
    return file, file.parents[cls.__module__.count(".") + (file.name == "__init__.py")]


def _is_first_party(module: str, cls: type) -> bool:
    return bool(_resolve(module, cls.__module__, _location(cls)[1]))


def _collect(module: str, file: Path, root: Path, sources: dict[str, bytes]) -> None:
    key = module + file.suffix
    if key in sources or module == "pubench":
        return
    sources[key] = file.read_bytes()
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for name in _imports(sources[key], package):
        for found in _resolve(name, module, root):
            _collect(name, *found, sources)


def _resolve(name: str, importer: str, root: Path) -> list[tuple[Path, Path]]:
    """The files of a first-party module, each with its root folder."""
    top = name.partition(".")[0]
    if top.startswith("pubench") and (installed := _installed_root(top)):
        root = installed
    elif root.name.endswith("-packages") and top != importer.partition(".")[0]:
        return []  # its neighbours there are other people's libraries
    path = root.joinpath(*name.split("."))
    files = [path.with_suffix(".py"), path / "__init__.py", path / "__init__.pyi"]
    return [(file, root) for file in files if file.is_file()]


@cache
def _installed_root(package: str) -> Path | None:
    spec = None if package.startswith("pubench_plugin_") else importlib.util.find_spec(package)
    return Path(spec.origin).parents[1] if spec and spec.origin and spec.parent else None


@lru_cache(maxsize=512)
def _imports(source: bytes, package: str) -> list[str]:
    """Every name that may be a module that the source imports, with its parent packages."""
    names = set()
    for name in _imported_names(ast.parse(source), package):
        parts = _exports().get(name, name).split(".")
        names |= {".".join(parts[:end]) for end in range(1, len(parts) + 1)}
    return sorted(names)


def _imported_names(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(module=module, level=level, names=aliases) if package or not level:
                base = importlib.util.resolve_name("." * level + (module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in aliases)
            case ast.Attribute(value=ast.Name(id="pubench"), attr=name):
                yield f"pubench.{name}"
            case ast.Call(
                func=ast.Attribute(attr="import_module") | ast.Name(id="import_module"),
                args=[ast.Constant(value=str(name))],
            ):
                yield name


@cache
def _exports() -> dict[str, str]:
    """Where each public name of pubench is defined. Following them all would reach everything."""
    stub = ast.parse(Path(pubench.__file__).with_suffix(".pyi").read_bytes())
    return {f"pubench.{name.rpartition('.')[2]}": name for name in _imported_names(stub, "pubench")}
