"""`crossfit`, the project's own method."""

from pubench import hookimpl


@hookimpl
def pubench_methods() -> dict[str, dict[str, str]]:
    return {
        "pu": {"crossfit": "pubench_crossfit.pu:Crossfit"},
        "ssl": {"crossfit": "pubench_crossfit.ssl:Crossfit"},
    }
