"""A hash of the code behind a plugin's offer, so that an edit never yields the old numbers.

Imports are read from the syntax tree, wherever in a file they stand, and nothing is run. They are
followed into pubench, its built-in plugins, and the offer's own package or folder. Any other
library counts by its version. A class with no file, as in a notebook, is hashed by value.
"""

import ast
import hashlib
import importlib.util
import inspect
import io
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from pydantic import BaseModel

import pubench
from pubench.core.errors import UsageError
from pubench.core.plugin_files import module_name
from pubench.core.registry import Entry, Registry, address_of

NUMERICAL_LIBRARIES = ("torch", "torch-geometric", "numba", "numpy", "scipy", "scikit-learn")
DISTRIBUTIONS = {"faiss": "faiss-cpu"}  # where the name to import is not the name to install
RUNNER = [
    Path(pubench.__file__).parent / f"runner/{n}.py" for n in ("worker", "fitting", "scoring")
]
# What pydantic, abc and cloudpickle keep in a class differs between processes, or is made late.
BOOKKEEPING = (
    "__pydantic_",
    "__signature__",
    "_abc_",
    "__slotnames__",
    "__firstlineno__",
    "__dict__",
    "__weakref__",
)

_first_seen: WeakKeyDictionary[Any, dict[str, str]] = WeakKeyDictionary()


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
        return _hash(repr((sorted(self.sources.items()), versions)).encode())[:32]


@lru_cache(maxsize=256)  # an entry lasts for one command, which may plan it many times
def fingerprint(entry: Entry) -> Code:
    """The code of an offer and its bases. It refuses a class that is older than its source."""
    value, code = entry.value, Code()
    value = getattr(value, "function", getattr(value, "func", value))  # a Metric, or a partial
    value = value if isinstance(value, type | FunctionType) else type(value)
    if not (entry.plugin or _is_importable(value)) or not _file_of(value.__module__):
        code.sources[value.__qualname__] = _by_value(value, code, set())
        return code
    package = value.__module__.partition(".")[0]
    _add_definition(
        value, code, "" if package.replace("_", "-") in NUMERICAL_LIBRARIES else package
    )
    if _first_seen.setdefault(value, dict(code.sources)) != code.sources:
        raise UsageError(
            f"The source of {value.__name__} has changed since Python imported it. Restart Python."
        )
    if entry.plugin and (file := entry.plugin.file):
        _collect(module_name(file), file, file.parent, code)
    return code


def code_version(entries: list[Entry]) -> str:
    """Changes with the code of any of the entries, and with the runner's own."""
    parts = [fingerprint(entry).digest for entry in entries]
    return _hash(repr([*parts, _runner_digest()]).encode())[:32]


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


def own_imports(cls: type) -> set[str]:
    """What the file of a class imports itself, at the top or later."""
    file = _file_of(cls.__module__)
    return set(_imports(file.read_bytes(), cls.__module__.rpartition(".")[0])) if file else set()


def _add_definition(value: Any, code: Code, own: str = "") -> None:
    """Add the module of a class or a function, and those of a class's bases."""
    code.sources[address_of(value)] = ""
    for base in getattr(value, "__mro__", [value]):
        _add_module(base.__module__, code, own)


def _add_module(module: str, code: Code, own: str = "") -> None:
    """An installed package counts by its version, unless it is pubench's or the offer's `own`."""
    top, file = module.partition(".")[0], _file_of(module)
    if file and top not in sys.stdlib_module_names:
        root = file.parents[module.count(".") + (file.name == "__init__.py")]
        if root.name.endswith("-packages") and top != own and not top.startswith("pubench"):
            code.libraries.add(top)
        else:
            _collect(module, file, root, code)


def _file_of(module: str) -> Path | None:
    file = None if module == "__main__" else getattr(sys.modules.get(module), "__file__", None)
    return Path(file) if file and file.endswith(".py") else None


def _is_importable(value: Any) -> bool:
    found: Any = sys.modules.get(value.__module__) if value.__module__ != "__main__" else None
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value


def _by_value(value: Any, code: Code, seen: set[int]) -> str:
    """A hash of an object and all that it refers to. What has a file goes into `code` instead."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, part: Any) -> str | None:
            if isinstance(part, ModuleType):
                _add_module(part.__name__, code)
                return part.__name__
            if isinstance(part, set | frozenset):  # their order differs between processes
                return repr(sorted(_by_value(each, code, seen) for each in part))
            if not isinstance(part, type | FunctionType | CodeType):
                return None
            if not isinstance(part, CodeType) and (
                _is_importable(part) or part.__module__ == "builtins"
            ):
                _add_definition(part, code)
                return address_of(part)
            if id(part) in seen:
                return getattr(part, "__qualname__", "code")
            seen.add(id(part))
            return _by_value(_contents(part), code, seen)

    try:
        Pickler(file := io.BytesIO()).dump(value)
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(
            f"A class that has no file must be sent to the workers with all that it uses: {error}."
        ) from error
    return _hash(file.getvalue())


def _contents(part: type | FunctionType | CodeType) -> list[Any]:
    """What decides the behaviour of a definition. Where it stands in its file does not."""
    if isinstance(part, CodeType):
        return [
            part.co_code,
            part.co_consts,
            part.co_names,
            part.co_varnames,
            part.co_exceptiontable,
        ]
    if isinstance(part, FunctionType):
        names = sorted(set(_global_names(part.__code__)) & part.__globals__.keys())
        used = [
            {name: part.__globals__[name] for name in names},
            inspect.getclosurevars(part).nonlocals,
        ]
        return [part.__code__, part.__defaults__, part.__kwdefaults__, used]
    members = {k: v for k, v in vars(part).items() if not k.startswith(BOOKKEEPING)}
    if issubclass(part, BaseModel):
        members["private"] = part.__private_attributes__
    return [part.__name__, part.__bases__, members]


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _collect(module: str, file: Path, root: Path, code: Code) -> None:
    key = module + file.suffix
    if key in code.sources or module == "pubench":
        return
    source = file.read_bytes()
    code.sources[key] = code.files[str(file)] = _hash(source)
    is_ours = module.startswith("pubench.")  # so that no file will appear beside it
    find = _own_dependencies if is_ours else _dependencies
    for name, files in find(source, module, file, root):
        for found in files:
            _collect(name, *found, code)
        if not (files or is_ours or "." in name):
            code.libraries.add(name)


def _dependencies(
    source: bytes, module: str, file: Path, root: Path
) -> list[tuple[str, list[tuple[Path, Path]]]]:
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    return [(name, _resolve(name, module, root)) for name in _imports(source, package)]


_own_dependencies = cache(_dependencies)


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


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@cache
def _runner_digest() -> str:
    return _hash(b"".join(file.read_bytes() for file in RUNNER))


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
