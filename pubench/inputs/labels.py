"""A column of labels as class numbers."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.core.graph import UNKNOWN
from pubench.inputs import ids, numbers
from pubench.inputs.columns import TRUTH_VALUES
from pubench.inputs.notes import examples, shown
from pubench.inputs.table import Table, words

LABEL_NAMES = (["label"], ["y"], ["class"], ["target"])
BLANKS = ("", "na", "n/a", "nan", "null", "#n/a", "?", "unknown", "unlabeled", "-1")


@dataclass(frozen=True)
class Labels:
    y: np.ndarray
    positive: int | None
    names: list[str]
    """The classes in the order of their numbers, if they came as text."""


def label_column(table: Table, choice: str | None, key: int, only_labels: bool) -> int:
    """The chosen column, or one with a usual name, or the other one of a file of labels."""
    if choice is not None:
        return table.find(choice)
    names = [words(name) for name in table.likely_names()]
    for name in LABEL_NAMES:
        if name in names:
            return names.index(name)
    if only_labels and len(table.columns) == 2:
        return 1 - key
    raise UsageError(
        f"{table.origin} has no column called label. Choose one with --label COLUMN (-1 is the "
        "last), or a file of labels with --labels FILE."
    )


def read_labels(table: Table, at: int, positive: str | None) -> Labels:
    """Whole numbers are their own classes, true is 1, and other text is numbered by alphabet."""
    text = pc.utf8_lower(ids.as_text(table.columns[at]))
    names = sorted(set(text.unique().to_pylist()) - set(BLANKS))
    where = f"In {table.origin}, {table.describe(at)}"
    if len(names) < 2 or len(names) > max(len(table) / 2, 2):
        raise UsageError(
            f"{where} has {len(names):,} distinct labels ({examples(names)}). A dataset needs at "
            "least two classes, such as 0 and 1, with several nodes each; -1 means unknown."
        )
    named = not all(map(numbers.looks_numeric, names)) and not set(names) <= set(TRUTH_VALUES)
    if named:
        classes = {name: number for number, name in enumerate(names)}
    else:
        classes = {name: _class_number(name, where) for name in names}
    numbered = np.array([*classes.values(), UNKNOWN])
    y = numbered[ids.locate(text, pa.array(names))]
    if positive is None and named and len(names) == 2:
        raise UsageError(f"{where} holds {examples(names)}. Choose one with --positive CLASS.")
    if positive is not None and positive.lower() not in classes:
        if named or not positive.isdecimal():
            raise UsageError(f"{where} has no class {shown(positive)}: {examples(names, 20)}.")
        classes[positive] = int(positive)
    return Labels(
        y, None if positive is None else classes[positive.lower()], names if named else []
    )


def _class_number(name: str, where: str) -> int:
    whole, _, fraction = name.replace(",", ".").partition(".")
    if name in TRUTH_VALUES:
        return TRUTH_VALUES[name]
    if (whole.isdecimal() or whole == "-1") and fraction in ("", "0", "00") and len(whole) < 10:
        return int(whole)
    raise UsageError(f"{where} holds {shown(name)}. Classes are names or whole numbers from 0 up.")
