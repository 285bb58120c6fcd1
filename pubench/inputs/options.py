"""How to read a user's tables."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from pubench.core.errors import UsageError
from pubench.core.params import Configurable

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _as_texts(value: Any) -> tuple[str, ...]:
    return (str(value),) if isinstance(value, str | int) else tuple(map(str, value or ()))


def _one_character(separator: str) -> str:
    separator = SEPARATOR_NAMES.get(separator, separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise ValueError("it should be one character, or tab, space, comma or semicolon")
    return separator


Column = Annotated[str, BeforeValidator(str)]
Columns = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]


class ReadOptions(Configurable):
    """Which columns to use, and what the files cannot tell. A column is a name or a position."""

    source_column: Column | None = None
    target_column: Column | None = None
    weight_column: Column | None = None
    time_column: Column | None = None
    type_column: Column | None = None
    undirected: bool | None = None
    bipartite: bool | None = None
    id_column: Column | None = None
    positives_column: Column | None = None
    features: Columns = ()
    exclude: Columns = ()
    categorical: Columns = ()
    header: bool | None = None
    separator: Annotated[str, AfterValidator(_one_character)] | None = None
    decimal: Literal["point", "comma"] | None = None
    duplicates: Literal["error", "first", "last"] = "error"

    @property
    def edge_roles(self) -> dict[str, str]:
        """The columns that were chosen as the edges' weight, time and type, each with its role."""
        roles = {self.weight_column: "weight", self.time_column: "time", self.type_column: "type"}
        return {choice: role for choice, role in roles.items() if choice is not None}


class LabeledOptions(ReadOptions):
    """The same for tables that serve as a dataset."""

    nodes: Path | None = None
    edges: Path | None = None
    labels: Path | None = None
    """A table of ids and labels, if the node table has none."""
    label: str | None = None
    positive: str | None = None


@contextmanager
def options_as_keywords() -> Iterator[None]:
    """Respell the options in an error for Python and for brackets: `--id-column x` has an `=`."""
    try:
        yield
    except UsageError as error:
        error.args = (as_keywords(str(error)),)
        raise


def as_keywords(text: str) -> str:
    text = re.sub(r"--(no-)?(header|bipartite)\b", lambda m: f"{m[2]}={not m[1]}", text)
    text = text.replace("--directed", "undirected=False")
    return re.sub(r"(?<= )--([a-z-]+) ", lambda m: m[1].replace("-", "_") + "=", text)
