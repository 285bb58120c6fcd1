"""Writing a new plugin package from the templates."""

import re
import shutil
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from pubench.core.errors import UsageError, unknown
from pubench.core.files import WriteError, write_text
from pubench.core.registry import Registry

KINDS, TASKS = ("method", "dataset"), ("pu", "ssl")  # those that have a template
NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")
LONGEST_NAME = 40


def new(kind: str, name: str, *, task: str | None = None, directory: str | Path = ".") -> Path:
    """Write the package `pubench-NAME` for a `method` or a `dataset`, and return its folder."""
    kind, name = kind.lower(), name.lower()
    if kind not in KINDS:
        raise unknown("kind of plugin", kind, KINDS)
    if task is not None and kind == "dataset":
        raise UsageError("A dataset serves every task. Leave the task out.")
    if (task := (task or "pu").lower()) not in TASKS:
        raise unknown("task", task, TASKS)
    if len(name) > LONGEST_NAME or not NAME.fullmatch(name):
        raise UsageError(
            f"Invalid name {name!r}: use up to {LONGEST_NAME} ASCII letters and digits, starting "
            "with a letter, with single - or _ between words."
        )
    package = f"pubench_{name.replace('-', '_')}"
    _refuse_if_taken(name, package)
    folder = Path(directory).absolute() / package.replace("_", "-")
    _write(folder, _render(kind, name, task, package))
    return folder


def _refuse_if_taken(name: str, package: str) -> None:
    registry = Registry()
    for catalog in [*registry.methods.values(), registry.datasets]:
        if entry := catalog.named(name) or catalog.titled(name):
            raise UsageError(
                f"The name {name!r} is taken by the {catalog.kind} {entry.name}. Choose another."
            )
    if find_spec(package):
        raise UsageError(f"The name {name!r} is taken by the package {package}. Choose another.")


def _render(kind: str, name: str, task: str, package: str) -> dict[str, str]:
    """The text of each file, by its path in the new folder."""
    templates = Environment(
        loader=PackageLoader("pubench.testing"),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    cls = "".join(word.capitalize() for word in [*re.split("[-_]", name), kind])
    templates.globals |= {"kind": kind, "name": name, "task": task, "package": package, "cls": cls}
    sources = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{package}/__init__.py": "hook.py",
        f"{package}/{kind}.py": f"{task}_method.py" if kind == "method" else "dataset.py",
        f"tests/test_{package}.py": "test.py",
    }
    return {path: templates.get_template(f"{s}.jinja").render() for path, s in sources.items()}


def _write(folder: Path, files: dict[str, str]) -> None:
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        raise UsageError(f"{folder} already exists. Move it, or choose another name.") from None
    except OSError as error:
        raise WriteError(f"Cannot create {folder}: {error.strerror}.") from error
    try:
        for path, text in files.items():
            write_text(folder / path, text)
    except WriteError:
        shutil.rmtree(folder, ignore_errors=True)  # half a package would block the next attempt
        raise
