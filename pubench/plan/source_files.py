"""The source files and libraries behind a definition, found by following its imports.

Imports are read from the syntax tree, wherever in a file they stand, and nothing is run. They are
followed into pubench, its built-in plugins, and the offer's own package or folder. Any other
library counts by its version.
"""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import pubench
from pubench.core.registry import address_of

NUMERICAL_LIBRARIES = ("torch", "torch-geometric", "numba", "numpy", "scipy", "scikit-learn")
DISTRIBUTIONS = {"faiss": "faiss-cpu"}  # where the name to import is not the name to install


@dataclass
class Code:
    """What an offer is made of."""

    sources: dict[str, str] = field(default_factory=dict)
    """A hash by module or, for what has no file, by name."""
    files: dict[str, str] = field(default_factory=dict)
    """The same hashes by path."""
    libraries: set[str] = field(default_factory=lambda: set(NUMERICAL_LIBRARIES))

    @property
    def digest(self) -> str:
        versions = [(name, v) for name in sorted(self.libraries) if (v := _release(name))]
        return sha256(repr((sorted(self.sources.items()), versions)).encode())[:32]

    def add_definition(self, value: Any, own_package: str = "") -> None:
        """Add the module of a class or a function, and those of a class's bases."""
        self.sources[address_of(value)] = ""
        for base in getattr(value, "__mro__", [value]):
            self.add_module(base.__module__, own_package)

    def add_module(self, module: str, own_package: str = "") -> None:
        """An installed package counts by its version, unless it is pubench's or the offer's own."""
        top, file = module.partition(".")[0], file_of(module)
        if file and top not in sys.stdlib_module_names:
            root = file.parents[module.count(".") + (file.name == "__init__.py")]
            is_followed = top == own_package or top.startswith("pubench")
            if root.name.endswith("-packages") and not is_followed:
                self.libraries.add(top)
            else:
                self.add_file(module, file, root)

    def add_file(self, module: str, file: Path, root: Path) -> None:
        """Add a module's file and all that it imports. `root` holds its top-level package."""
        key = module + file.suffix
        if key in self.sources or module == "pubench":
            return
        source = file.read_bytes()
        self.sources[key] = self.files[str(file)] = sha256(source)
        package = module if file.stem == "__init__" else module.rpartition(".")[0]
        for name in _imports(source, package):
            if name.startswith("pubench."):
                found = _find_in_harness(name)
            elif module.startswith("pubench."):
                continue  # of the harness's own libraries, only the numerical ones count
            else:
                found = _find(name, module, root)
            for each in found:
                self.add_file(name, *each)
            if not found and "." not in name:
                self.libraries.add(name)


def own_imports(cls: type) -> set[str]:
    """What the file of a class imports itself, at the top or later."""
    file = file_of(cls.__module__)
    return set(_imports(file.read_bytes(), cls.__module__.rpartition(".")[0])) if file else set()


def file_of(module: str) -> Path | None:
    file = None if module == "__main__" else getattr(sys.modules.get(module), "__file__", None)
    return Path(file) if file and file.endswith(".py") else None


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _find(name: str, importer: str, root: Path) -> list[tuple[Path, Path]]:
    """The files of a first-party module, each with its root folder."""
    top = name.partition(".")[0]
    if top.startswith("pubench") and (installed := _installed_root(top)):
        root = installed
    elif root.name.endswith("-packages") and top != importer.partition(".")[0]:
        return []  # its neighbours there are other people's libraries
    path = root.joinpath(*name.split("."))
    files = [path.with_suffix(".py"), path / "__init__.py", path / "__init__.pyi"]
    return [(file, root) for file in files if file.is_file()]


@cache  # no file appears in pubench while it runs, as one may beside a plugin
def _find_in_harness(name: str) -> list[tuple[Path, Path]]:
    return _find(name, "pubench", Path(pubench.__file__).parents[1])


@cache
def _release(library: str) -> str:
    """A library's version without its build, such as +cpu, in which cluster nodes may differ."""
    if library not in sys.stdlib_module_names:
        with suppress(PackageNotFoundError):
            return version(DISTRIBUTIONS.get(library, library)).partition("+")[0]
    return ""


@cache
def _installed_root(package: str) -> Path | None:
    spec = None if package.startswith("pubench_plugin_") else importlib.util.find_spec(package)
    return Path(spec.origin).parents[1] if spec and spec.origin and spec.parent else None


@lru_cache(maxsize=512)
def _imports(source: bytes, package: str) -> list[str]:
    """Every name that may be a module that the source imports, with its parent packages."""
    names = set()
    for name in _imported_names(source, package):
        parts = _exports().get(name, name).split(".")
        names |= {".".join(parts[:end]) for end in range(1, len(parts) + 1)}
    return sorted(names)


def _imported_names(source: bytes, package: str) -> Iterator[str]:
    in_expressions = b"import pubench" in source or b"import_module" in source
    for node in (ast.walk if in_expressions else _statements)(ast.parse(source)):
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


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """`ast.walk` without the expressions, which take most of its time."""
    yield node
    for block in ("body", "orelse", "handlers", "finalbody", "cases"):
        for child in getattr(node, block, ()):
            yield from _statements(child)


@cache
def _exports() -> dict[str, str]:
    """Where each public name of pubench is defined. Following them all would reach everything."""
    stub = Path(pubench.__file__).with_suffix(".pyi").read_bytes()
    return {f"pubench.{name.rpartition('.')[2]}": name for name in _imported_names(stub, "pubench")}
