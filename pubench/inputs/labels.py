"""The classes of a dataset's nodes, from a column of its node table or from a file of labels."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pubench.core.errors import UsageError
from pubench.core.graph import UNKNOWN
from pubench.inputs import ids, lists, sources
from pubench.inputs.network import Network
from pubench.inputs.notes import Notes, examples, shown
from pubench.inputs.options import LabeledOptions
from pubench.inputs.table import Table, positions
from pubench.inputs.values import TRUTH_VALUES, looks_numeric

BLANKS = ("", "na", "n/a", "nan", "null", "#n/a", "?", "unknown", "unlabeled", "-1")


def read_labels(
    network: Network, options: LabeledOptions, notes: Notes
) -> tuple[np.ndarray, list[int] | None, str | None]:
    """Each node's class, the positive ones if chosen, and the name of the column: no feature."""
    if options.labels is not None:
        file = sources.open_source(options.labels, "labels", notes)
        table = sources.as_table(file, options.separator, notes)
        table, key = lists.with_id_column(table, network, options, notes)
        at = _label_column(table, options.label, 1 - key if len(table.columns) == 2 else None)
        if at == key:
            raise UsageError(f"{table.origin} needs a column of ids beside its labels. Call it id.")
        rows = lists.match_rows(table, key, network, "labels", notes)
        table, rows = table.rows(rows >= 0), rows[rows >= 0]
    elif network.nodes is not None:
        table, rows = network.nodes.table, network.described
        at = _label_column(table, options.label, None)
    else:
        raise UsageError("A dataset needs labels. Give --labels FILE, or a node table with them.")
    labels, positive = _classes(table, at, options.positive, notes)
    y = np.full(len(network.ids), UNKNOWN)
    y[rows] = labels
    if (clashing := y[rows] != labels).any():
        some = examples(network.ids.take(rows[clashing]).to_pylist())
        raise UsageError(f"{table.origin} gives different labels to the same id: {some}.")
    return y, positive, table.name(at) if table.names or not options.labels else None


def _label_column(table: Table, choice: str | None, default: int | None) -> int:
    at = table.first_called(lists.LABEL_NAMES) if choice is None else table.find(choice)
    at = default if at is None else at
    if at is None:
        raise UsageError(
            f"{table.origin} has no column called label. Choose one with --label COLUMN (-1 is "
            "the last), or a file of labels with --labels FILE."
        )
    return at


def _classes(
    table: Table, at: int, positive: str | None, notes: Notes
) -> tuple[np.ndarray, list[int] | None]:
    """Whole numbers are their own classes, true is 1, and other text is numbered by alphabet."""
    text = ids.plain(pc.utf8_lower(table.text(at)))
    names = sorted(set(text.unique().to_pylist()) - set(BLANKS))
    where = table.place(at)
    if len(names) < 2 or len(names) > max(len(table) / 2, 2):
        raise UsageError(
            f"{where} has {len(names):,} distinct labels ({examples(names)}). A dataset needs at "
            "least two classes, such as 0 and 1, with several nodes each; -1 means unknown."
        )
    if all(map(looks_numeric, names)) or set(names) <= set(TRUTH_VALUES):
        classes = {name: _class_number(name, where) for name in names}
    elif positive is None and len(names) == 2:
        raise UsageError(f"{where} holds {examples(names)}. Choose one with --positive CLASS.")
    else:
        classes = {name: number for number, name in enumerate(names)}
        numbered = ", ".join(f"{number} = {name}" for number, name in enumerate(names[:20]))
        notes.warnings.append(f"Classes are numbered by alphabet: {numbered}")
    y = np.array([*classes.values(), UNKNOWN])[positions(text, pa.array(names))]
    if positive is None:
        return y, None
    if set(names) <= set(TRUTH_VALUES):
        classes |= {"0": 0, "1": 1}
    chosen = [positive.lower()] if positive.lower() in classes else positive.lower().split("+")
    if not set(chosen) <= set(classes):
        raise UsageError(f"{where} has no class {shown(positive)}: {examples(names, 20)}.")
    return y, [classes[name] for name in chosen]


def _class_number(name: str, where: str) -> int:
    if name in TRUTH_VALUES:
        return TRUTH_VALUES[name]
    if name.isdecimal() and len(name) < 10:
        return int(name)
    raise UsageError(f"{where} holds {shown(name)}. Classes are names or whole numbers from 0 up.")
