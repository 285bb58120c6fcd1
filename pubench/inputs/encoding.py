"""Columns as numbers: the nodes' features, and the edges' weights, times and types."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pubench.core.arrays import Categories, Matrix
from pubench.core.errors import UsageError
from pubench.core.graph import Column
from pubench.inputs.columns import ROLES, EdgeTable, NodeTable, role_of
from pubench.inputs.leaks import Known
from pubench.inputs.notes import Notes, counted
from pubench.inputs.options import ReadOptions
from pubench.inputs.table import Table, positions, words
from pubench.inputs.values import IDENTIFIER, MAX_CATEGORIES, ColumnReader, Unusable, Values

LARGEST = 1e30  # well inside float32
DAY = 86_400
MAX_WORDS, MAX_PIECES = 10_000, 2_000
SHORT_TEXT = 5  # words on average, up to which a text is a name
MAX_TYPES = 20  # in a column whose name does not say that it is the type
DISTANCES = {"distance", "dist", "cost", "length", "delay", "p", "q", "pvalue", "pval", "fdr"}


class Block(NamedTuple):
    """The features that stand for one column, or for a whole matrix that has no names."""

    matrix: Matrix
    column: Column | None


def node_features(
    nodes: NodeTable, options: ReadOptions, known: Known, notes: Notes
) -> list[Block]:
    table = nodes.table
    if table.matrix is not None:
        return _from_matrix(table.matrix, nodes.features, known, notes)
    reader = ColumnReader(table, options.decimal, table.text(nodes.key))
    chosen, categorical = table.find_all(options.features), table.find_all(options.categorical)
    numbers: list[Block] = []
    others: list[Block] = []
    incomplete = 0
    for at in _by_name(table, nodes.features):
        name = table.name(at)
        try:
            found = reader.read(at, at in chosen, at in categorical)
            blocks = list(_encoded(name, found))
            if found.data.ndim == 1 and not (at in chosen and known.yields_to_choice):
                if found.kind == "words":
                    finding = known.judge_text(blocks[0].matrix, np.isnan(found.data))
                else:
                    finding = known.judge(found.data)
                if known.rejects(name, finding, notes):
                    raise Unusable(known.reason)
        except Unusable as reason:
            notes.skipped_columns[name] = str(reason)
            continue
        notes.node_columns[name] = found.kind
        (numbers if found.levels is None else others).extend(blocks)
        incomplete += found.levels is None and not np.isfinite(found.data).all()
    if incomplete:
        notes.decisions.append(
            f"{table.origin}: filled in missing or infinite numbers in "
            f"{counted(incomplete, 'column')}"
        )
    return numbers + others if others or any(np.ptp(each.matrix) for each in numbers) else []


def _by_name(table: Table, columns: list[int]) -> list[int]:
    """In natural order, so that the order of a table's columns does not change the result."""

    def key(at: int) -> list[str]:
        parts = re.split(r"(\d+)", table.name(at).casefold())
        return [part.zfill(20) if part.isdigit() else part for part in parts]

    return sorted(columns, key=key)


def _from_matrix(matrix: Matrix, columns: list[int], known: Known, notes: Notes) -> list[Block]:
    findings, kept = known.judge_matrix(matrix), []
    for at in columns:
        if known.rejects(str(at), findings.get(at - 1), notes):
            notes.skipped_columns[str(at)] = known.reason
        else:
            notes.node_columns[str(at)] = "number"
            kept.append(at - 1)
    whole = len(kept) == matrix.shape[1]
    return [Block(matrix if whole else matrix[:, kept], None)] if kept else []


def _encoded(name: str, found: Values) -> Iterator[Block]:
    if np.isnan(found.data).all():
        raise Unusable("empty")
    if found.kind == "words":
        counts, levels = _word_counts(found.levels, found.data)
        yield Block(counts, Column(name, "words", 0, levels))
    elif found.kind == "category":
        if (found.data == 0).all():
            raise Unusable("constant")
        yield indicators(name, _categories(found, MAX_CATEGORIES))
    else:
        matrix = found.data.reshape(len(found.data), -1) / (DAY if found.kind == "date" else 1)
        for at, values in enumerate(matrix.T):
            entry = name if found.data.ndim == 1 else f"{name}[{at}]"
            filled, gaps = _filled(values)
            yield Block(filled.astype(np.float32)[:, None], Column(entry, "number", 0))
            if gaps.any():
                marker = Column(entry, "category", 0, ("missing",))
                yield Block(gaps.astype(np.float32)[:, None], marker)


def _filled(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median where a value is missing and the nearest where it is infinite, and where."""
    ordinary = np.abs(values) < LARGEST
    if ordinary.all():
        return values, ~ordinary
    rest = values[ordinary] if ordinary.any() else np.zeros(1)
    clipped = values.clip(rest.min(), rest.max())
    return np.where(np.isnan(values), np.median(rest), clipped), ~ordinary


def _categories(found: Values, limit: int) -> Categories:
    """The frequent categories, then one for the rest and one for the missing if there are any."""
    ranks = np.nan_to_num(found.data, nan=-1).astype(np.int32)
    frequent = min(int((np.bincount(ranks[ranks >= 0]) > 1).sum()), limit)
    names = found.levels[:frequent].to_pylist()
    if frequent < len(found.levels):
        names.append("other")
    codes = np.where(ranks < 0, len(names), np.minimum(ranks, frequent))
    return Categories(codes, (*names, "missing") if (ranks < 0).any() else tuple(names))


def indicators(name: str, categories: Categories) -> Block:
    matrix = sparse.eye_array(len(categories.names), dtype=np.float32, format="csr")
    return Block(matrix[categories.codes], Column(name, "category", 0, categories.names))


def _word_counts(texts: pa.Array, rows: np.ndarray) -> tuple[sparse.csr_array, tuple[str, ...]]:
    """How often each row has each word and, in a name, each run of three letters."""
    # A run of digits reads `0`: which number it is says nothing, or gives an id away.
    texts = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(texts, "NFKD")), r"\d+", "0")
    counts, terms = _tally(pc.split_pattern_regex(texts, r"[^\pL\pM0]+"))
    limit = MAX_WORDS
    if counts.sum() <= SHORT_TEXT * len(texts):
        pieces = [
            list({term, *(term[at : at + 3] for at in range(len(term) - 2))})
            for term in _composed(terms)
        ]
        parts, terms = _tally(pa.array(pieces, pa.list_(pa.string())))
        counts, limit = counts @ parts, MAX_PIECES
    counts.resize(len(texts) + 1, len(terms))  # an empty row, for the missing
    counts = counts[np.nan_to_num(rows, nan=len(texts)).astype(np.int64)]
    holders = np.bincount(counts.indices, minlength=len(terms))
    useful = (holders > 1) & (holders < len(rows))
    kept = np.sort(np.argsort(-holders * useful, kind="stable")[: min(useful.sum(), limit)])
    if not len(kept):
        raise Unusable(IDENTIFIER)
    return counts[:, kept], _composed(terms.take(kept))


def _composed(terms: pa.Array) -> tuple[str, ...]:
    """With each accent back on its letter, which pyarrow 24 does not do."""
    return tuple(unicodedata.normalize("NFC", term) for term in terms.to_pylist())


def _tally(lists: pa.Array) -> tuple[sparse.csr_array, pa.Array]:
    """A row of counts for each list of terms, and the terms in alphabetical order."""
    cells = lists.flatten()
    filled = np.asarray(pc.not_equal(cells, ""))
    terms = cells.filter(filled).unique().sort()
    rows = np.asarray(pc.list_parent_indices(lists))[filled]
    columns = positions(cells.filter(filled), terms)
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_array((ones, (rows, columns)), shape=(len(lists), len(terms))), terms


def edge_attributes(
    edges: EdgeTable, index: np.ndarray, options: ReadOptions, known: Known, notes: Notes
) -> dict[str, Any]:
    """The keywords of `Edges`. A column that was not chosen is skipped if it cannot be read."""
    table = edges.table
    chosen = {table.find(choice): role for choice, role in options.edge_roles.items()}
    for at in chosen.keys() - edges.attributes:
        raise UsageError(f"{table.place(at)} is an end or is excluded.")
    reader, read = ColumnReader(table, options.decimal), {}
    for at in _by_name(table, edges.attributes):
        name = table.name(at)
        try:
            found = _edge_values(reader, at, chosen.get(at) or role_of(name), at in chosen)
            levels = 2 if found.levels is None else MAX_TYPES
            finding = None if at in chosen else known.judge_edges(found.data, index, levels)
            if known.rejects(name, finding, notes):
                raise Unusable(known.reason)
            read[at] = found
        except Unusable as reason:
            if at in chosen:
                raise UsageError(f"{table.place(at)} cannot be used ({reason}).") from None
            notes.skipped_edge_columns[name] = str(reason)
        except UsageError as error:
            if at in chosen:
                raise
            notes.skipped_edge_columns[name] = "numbers that cannot be read"
            notes.warnings.append(f"Left out a column of the edges. {error}")
    roles = _edge_roles(table, read, chosen)
    keywords: dict[str, Any] = {"columns": {}}
    for at, found in read.items():
        name, role = table.name(at), roles.get(at, "number")
        if found.kind == "category" and role != "type":
            notes.skipped_edge_columns[name] = "categories that are not the type"
            continue
        notes.edge_columns[name] = role
        if role == "type":
            values: Any = _categories(found, len(found.levels))
        else:
            values, gaps = _filled(found.data)
            values = values if role == "time" else values.astype(np.float32)
            if gaps.any():
                filled = f"{counted(int(gaps.sum()), 'gap')} in {table.describe(at)}"
                notes.decisions.append(f"{table.origin}: filled in {filled} with the median")
        if role == "number":
            keywords["columns"][name if table.names else f"column {name}"] = values
        else:
            keywords |= {role: values, f"{role}_name": name if table.names else role}
    return keywords


def _edge_values(reader: ColumnReader, at: int, role: str | None, chosen: bool) -> Values:
    found = reader.read(at, chosen or role in ("weight", "time"), categorical=role == "type")
    if chosen and role != "type" and found.levels is not None:
        raise Unusable(f"text, and no {role}")
    if found.kind == "words" or found.data.ndim > 1:
        raise Unusable("free text" if found.kind == "words" else "vectors")
    if np.isnan(found.data).all():
        raise Unusable("empty")
    if not chosen and (found.data == found.data[0]).all():
        raise Unusable("constant")
    return found


def _edge_roles(table: Table, read: dict[int, Values], chosen: dict[int, str]) -> dict[int, str]:
    """Each role goes to the chosen column, or the best named, or the only one that suits it."""
    roles = dict(chosen)
    for role in (role for role in ROLES if role not in chosen.values()):
        names = {at: words(table.name(at)) for at in read if at not in roles}
        if role == "type":
            free = [at for at in names if read[at].kind == "category"]
            suited = [at for at in free if len(read[at].levels) <= MAX_TYPES][:1]
        elif role == "time":
            free = [at for at in names if read[at].levels is None]
            suited = [at for at in free if _is_time(read[at], table.name(at))][:1]
        else:
            free = [at for at in names if read[at].kind == "number"]
            free = [at for at in free if DISTANCES.isdisjoint(names[at])]
            amounts = [at for at in free if ((read[at].data != 0) & (read[at].data != 1)).any()]
            suited = amounts[:1] if table.names is None or len(amounts) == 1 else []
        named = [at for word in ROLES[role] for at in free if word in names[at]]
        roles |= dict.fromkeys((named + suited)[:1], role)
    return roles


def _is_time(found: Values, name: str) -> bool:
    """Dates, or seconds since 1970 that fall between the years 1985 and 2096."""
    seconds = np.nanmin(found.data) > 5e8 and np.nanmax(found.data) < 4e9
    return found.kind == "date" or (seconds and role_of(name) is None)
