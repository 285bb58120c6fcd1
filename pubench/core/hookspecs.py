"""The hooks that a plugin may implement.

Wherever a hook returns a class or a function, it may give the text "module:attribute" instead.
That module is then imported only when the name is used, which keeps every command quick.
"""

# mypy: disable-error-code="empty-body"

from collections.abc import Mapping
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("pubench")
hookimpl = pluggy.HookimplMarker("pubench")


@hookspec
def pubench_methods() -> Mapping[str, Mapping[str, Any]]:
    """`Method` classes by task and name, such as `{"pu": {"mine": Mine}}`."""


@hookspec
def pubench_metrics() -> Mapping[str, Mapping[str, Any]]:
    """By task and name: `f(truth, probabilities, decisions) -> float`, or a `Metric`."""


@hookspec
def pubench_datasets() -> Mapping[str, Any]:
    """`Dataset` classes by name."""


@hookspec
def pubench_tasks() -> Mapping[str, Any]:
    """`Task` classes by name."""


@hookspec
def pubench_labelings() -> Mapping[str, Any]:
    """By name: `f(graph, positives, count, rng)`, which picks the positives that are known."""


@hookspec
def pubench_backbones() -> Mapping[str, Any]:
    """Networks by name, for the `backbone` parameter of the GCN methods."""


@hookspec
def pubench_experiments() -> Mapping[str, Any]:
    """Experiment functions by name."""
