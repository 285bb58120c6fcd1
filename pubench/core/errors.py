"""Errors that are the caller's to fix. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(ValueError):
    """A wrong call or bad input: exit status 2."""


class MissingData(UsageError):
    """A dataset's files are absent and cannot be fetched."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> UsageError:
    """The error for a name that is not among the choices."""
    choices = sorted(choices)
    close = get_close_matches(name.lower(), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return UsageError(
        f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices) or 'none'}."
    )
