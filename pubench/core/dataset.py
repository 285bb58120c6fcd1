"""The contract between the harness and a dataset."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from pubench.core.graph import Graph
from pubench.core.params import Configurable


class Dataset(Configurable):
    """A source of one labeled graph. Its typed fields are its options; its docstring describes it.

    The harness fetches `files` before it calls `load`, and checks the graph against `counts`.
    """

    title: ClassVar[str] = ""
    """The usual spelling, which is accepted as a name too."""
    files: ClassVar[Mapping[str, str | None]] = {}
    """Paths under the data folder, each with its URL, or None where users must supply it."""
    counts: ClassVar[Mapping[str, int]] = {}
    """The expected `nodes`, `edges`, `features` and `positives`; any may be left out."""
    self_contained: ClassVar[bool] = False
    """True if `load` depends on its code and options alone: it is then cached with no `files`."""

    positive: int | None = None
    """The positive class for PU, in place of the graph's own."""

    def load(self, root: Path) -> Graph:
        """Read the raw features, edges and labels. The data folder `root` may be read-only."""
        raise NotImplementedError(f"{type(self).__name__} must define load")
