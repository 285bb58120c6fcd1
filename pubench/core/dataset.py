"""The contract between the harness and a dataset."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from pydantic import field_validator

from pubench.core.graph import Graph
from pubench.core.params import Configurable


class Dataset(Configurable):
    """A source of one labeled graph. Its typed fields are its options; its docstring describes it.

    The harness fetches `files` before it calls `load`, and checks the graph against `counts` and
    `content_hash`.
    """

    title: ClassVar[str] = ""
    """The usual spelling, which is accepted as a name too."""
    files: ClassVar[Mapping[str, str | None]] = {}
    """Paths under the data folder, each with its URL, or None where users must supply it."""
    sha256: ClassVar[Mapping[str, str]] = {}
    """For any of `files`, the hash of what its URL serves. Other replies are refused unread."""
    counts: ClassVar[Mapping[str, int]] = {}
    """The expected `nodes`, `edges`, `features` and `positives`; any may be left out."""
    content_hash: ClassVar[str] = ""
    """A hash of the graph and its splits, whatever bytes they came in. It is not inherited."""
    self_contained: ClassVar[bool] = False
    """True if `load` depends on its code and options alone: it is then cached with no `files`."""

    positive: int | str | None = None
    """The positive class for PU, in place of the graph's own, or classes to merge, as in `0+1`."""

    @field_validator("positive")
    @classmethod
    def _in_one_spelling(cls, positive: int | str | None) -> int | str | None:
        if not isinstance(positive, str):
            return positive
        try:
            classes = sorted({int(part) for part in positive.split("+")})
        except ValueError:
            raise ValueError("it should be a class's number, or several as in 0+1") from None
        return classes[0] if len(classes) == 1 else "+".join(map(str, classes))

    @property
    def positive_classes(self) -> list[int]:
        """The classes that `positive` names, if any."""
        return [] if self.positive is None else list(map(int, str(self.positive).split("+")))

    def load(self, root: Path) -> Graph:
        """Read the raw features, edges and labels. The data folder `root` may be read-only."""
        raise NotImplementedError(f"{type(self).__name__} must define load")
