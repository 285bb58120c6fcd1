"""The hooks that a plugin may implement.

Wherever a hook returns a class or a function, it may give the text "module:attribute" instead.
That module is then imported only when the name is used, which keeps every command quick.
"""

from collections.abc import Mapping
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("pubench")
hookimpl = pluggy.HookimplMarker("pubench")


@hookspec
def pubench_methods() -> Mapping[str, Mapping[str, Any]]:  # type: ignore[empty-body]
    """`Method` classes by task and name, such as `{"pu": {"mine": Mine}}`."""


@hookspec
def pubench_datasets() -> Mapping[str, Any]:  # type: ignore[empty-body]
    """`Dataset` classes by name."""


@hookspec
def pubench_experiments() -> Mapping[str, Any]:  # type: ignore[empty-body]
    """Experiment functions by name."""
