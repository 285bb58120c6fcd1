"""Reading one table of verdicts: a queue as a spreadsheet saves it, or any ids and verdicts."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pubench.core.errors import UsageError
from pubench.inputs.notes import examples, shown
from pubench.inputs.options import ReadOptions
from pubench.inputs.reading import read_table
from pubench.inputs.sources import is_path
from pubench.ranking.review_queue import EXACT_ID, ID_PREFIX, NODE, ONE_IN, OUT_OF, RANK, VERDICT

YES = {
    *("yes", "y", "1", "+1", "true", "positive", "pos", "true positive", "confirmed", "hit"),
    *("fraud", "fraudulent", "spam"),
    *("wahr", "vrai", "verdadero", "ja", "oui", "sí", "si"),  # spreadsheets translate TRUE
}
NO = {
    *("no", "n", "0", "false", "negative", "neg", "false positive", "cleared", "clear", "clean"),
    *("legit", "legitimate", "benign", "genuine"),
    *("falsch", "faux", "falso", "nein", "non"),
}
UNDECIDED = {"", "?", "unsure", "unknown", "skip", "skipped", "pending", "n/a", "na", "nan", "null"}
MEANINGS: dict[str, bool | None] = {
    **dict.fromkeys(UNDECIDED),
    **dict.fromkeys(YES, True),
    **dict.fromkeys(NO | {f"{no} {word}" for no in ("not", "non", "no") for word in YES}, False),
}
OWN_COLUMNS = {NODE, "score", "predicted", "reason", RANK, OUT_OF, ONE_IN, EXACT_ID}
NEVER_A_NAME = {"yes", "no", "true", "false", "0", "1"}  # unlike `fraud` or `y`

Columns = dict[str, list[str]]


class Draw(NamedTuple):
    """How a node came to be in a queue."""

    rank: int
    out_of: int
    one_in: int


class Verdict(NamedTuple):
    id: str
    positive: bool | None
    """None if it was not reviewed."""
    draw: Draw | None


class Sheet(NamedTuple):
    origin: str
    rows: list[Verdict]


def read_sheet(source: Any, options: ReadOptions, position: int = 1) -> Sheet:
    """Read a path, a data frame or a mapping from id to verdict: the `position`th one given."""
    origin = str(source) if is_path(source) else f"reviewed table {position}"
    columns = _columns(source, options)
    answer = _verdict_column(columns, origin)
    key = _id_column(columns, answer, options, origin)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if _normal(answer) in NEVER_A_NAME and key != "2":  # the first row was taken for a header
        rows.insert(0, {name: name for name in columns})
    verdicts = []
    for row in rows:
        name = row.get(EXACT_ID, "").removeprefix(ID_PREFIX) or row[key]
        if (word := _normal(row[answer])) == VERDICT:  # the header of a queue pasted below another
            continue
        if word not in MEANINGS:
            raise UsageError(
                f"{origin}: cannot tell what the verdict {shown(row[answer])} on {shown(name)} "
                "means. Write yes for a positive and no for a negative, or leave it empty."
            )
        verdicts.append(Verdict(name, MEANINGS[word], _draw(row)))
    return Sheet(origin, verdicts)


def holds_verdicts(path: Path) -> bool:
    """Whether a table has anything under `verdict`, or is a queue whose columns were changed."""
    columns = _columns(path, ReadOptions())
    added = [name for name in columns if name not in OWN_COLUMNS] if ONE_IN in columns else []
    return any(any(columns.get(name, ())) for name in (VERDICT, *added))


def _columns(source: Any, options: ReadOptions) -> Columns:
    if hasattr(source, "iloc") and not hasattr(source, "columns"):  # a series, indexed by id
        source = source.rename_axis(NODE).reset_index(name=VERDICT)
    if isinstance(source, Mapping):
        cells = ["" if verdict is None else str(verdict) for verdict in source.values()]
        return {NODE: [str(key) for key in source], VERDICT: cells}
    if not is_path(source) and not hasattr(source, "columns"):
        raise UsageError(
            "The reviewed nodes must be a path, a data frame or a dict from id to verdict, "
            f"not {type(source).__name__}."
        )
    # The separator that was given is the edges'; a spreadsheet saves with its own.
    table = read_table(source, "reviewed", options.model_copy(update={"separator": None}))
    ours = {*OWN_COLUMNS, VERDICT, "id"}
    return {name.lower() if name.lower() in ours else name: cells for name, cells in table.items()}


def _verdict_column(columns: Columns, origin: str) -> str:
    if VERDICT in columns:
        return VERDICT
    words = {
        name: {_normal(cell) for cell in cells} - UNDECIDED
        for name, cells in columns.items()
        if name not in {*OWN_COLUMNS, "id"}
    }
    found = [name for name, used in words.items() if used and used <= MEANINGS.keys()]
    if len(found) == 1:
        return found[0]
    if len(columns) == 2 and (second := list(columns)[1]) in words:
        return second
    raise UsageError(
        f"Cannot tell which column of {origin} holds the verdicts: it has {examples(columns, 10)}. "
        f"Call that column {VERDICT}, and write yes or no in it."
    )


def _id_column(columns: Columns, answer: str, options: ReadOptions, origin: str) -> str:
    others = [name for name in columns if name != answer]
    for name in (NODE, "id", options.positives_column, options.id_column):
        if name and name in others:
            return name
    if len(others) > 1:  # leave out row numbers, which have no name
        others = [name for name in others if name != "index" and not name.isdigit()] or others[:1]
    if not others:
        raise UsageError(f"{origin} has no column of ids beside its verdicts.")
    named_as_id = [name for name in others if re.search(r"(?i:[_ ]id)$|[a-z]I[dD]$", name)]
    if len(named_as_id) > 1 or (named_as_id and named_as_id != others[:1]):
        raise UsageError(
            f"Cannot tell which column of {origin} holds the nodes' ids: it has "
            f"{examples(others, 10)}. Call that column {NODE}."
        )
    return others[0]


def _normal(cell: str) -> str:
    """`Not-Fraud.` is `not fraud`, and `1.0` is `1`."""
    text = re.sub(r"(?<=\d)[.,]0+$|(?<=\w)[.!]$", "", cell.strip().casefold())
    return re.sub(r"(?<=\w)[-_\s]+", " ", text)


def _draw(row: Mapping[str, str]) -> Draw | None:
    cells = (row.get(name, "") for name in (RANK, OUT_OF, ONE_IN))
    digits = [re.sub(r"[.,]00?$|[.,'\s](?=\d{3})", "", cell) for cell in cells]  # as in 1,200.0
    return Draw(*map(int, digits)) if all(re.fullmatch(r"[1-9]\d*", d) for d in digits) else None
