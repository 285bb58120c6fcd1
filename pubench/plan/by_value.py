"""The hash of a class that has no file, as in a notebook, from all that it refers to."""

import inspect
import io
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from pydantic import BaseModel

from pubench.core.errors import UsageError
from pubench.core.registry import address_of
from pubench.plan.source_files import Code, sha256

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


def is_importable(value: Any) -> bool:
    """Whether another process would find a class or a function under its module and name."""
    found: Any = sys.modules.get(value.__module__) if value.__module__ != "__main__" else None
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value


def hash_by_value(value: Any, code: Code, seen: set[int]) -> str:
    """A hash of an object and all that it refers to. What has a file goes into `code` instead."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, part: Any) -> str | None:
            if isinstance(part, ModuleType):
                code.add_module(part.__name__)
                return part.__name__
            if isinstance(part, set | frozenset):  # their order differs between processes
                return repr(sorted(hash_by_value(each, code, seen) for each in part))
            if not isinstance(part, type | FunctionType | CodeType):
                return None
            if not isinstance(part, CodeType) and (
                is_importable(part) or part.__module__ == "builtins"
            ):
                code.add_definition(part)
                return address_of(part)
            if id(part) in seen:
                return getattr(part, "__qualname__", "code")
            seen.add(id(part))
            return hash_by_value(_contents(part), code, seen)

    try:
        Pickler(file := io.BytesIO()).dump(value)
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(
            f"A class that has no file must be sent to the workers with all that it uses: {error}."
        ) from error
    return sha256(file.getvalue())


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
