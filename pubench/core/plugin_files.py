"""Importing a `--plugin` file, with the helper modules beside it, always from today's source."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

_folders: dict[Path, set[str]] = {}  # each plugin folder, with the modules imported before it


def module_name(path: Path) -> str:
    return f"pubench_plugin_{path.stem}"


def import_plugin_file(path: Path) -> ModuleType:
    """Run the file afresh. As for a script, its folder comes first on the import path."""
    _forget_helpers()
    _folders[path.parent] = set(sys.modules)
    sys.path.insert(0, str(path.parent))
    importlib.invalidate_caches()
    module = ModuleType(module_name(path))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with without_bytecode():
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


@contextmanager
def without_bytecode() -> Iterator[None]:
    """Bytecode is checked by size and whole seconds, so it can outlive a quick edit."""
    wrote, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote


def _forget_helpers() -> None:
    """Drop what earlier plugin files imported from their folders: it may be stale or clash."""
    for folder, before in _folders.items():
        for name in set(sys.modules) - before:
            top = name.partition(".")[0]
            file = Path(vars(sys.modules[name]).get("__file__") or "")
            own = file == folder / f"{top}.py" or file.is_relative_to(folder / top)
            if own and top not in before:
                del sys.modules[name]
        if str(folder) in sys.path:
            sys.path.remove(str(folder))
    _folders.clear()
