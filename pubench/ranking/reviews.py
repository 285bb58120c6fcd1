"""All the verdicts together: the labels that they give, and the queues that they came from."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pubench.core.errors import UsageError
from pubench.inputs.notes import Notes, counted, examples, shown
from pubench.inputs.reading import Inputs
from pubench.ranking.held_out import FOLDS
from pubench.ranking.labels import Labels
from pubench.ranking.review_queue import Queue
from pubench.ranking.verdicts import Draw, Sheet


def apply_reviews(inputs: Inputs, sheets: Sequence[Sheet]) -> tuple[Labels, list[Queue]]:
    positive, negative = inputs.positive_mask.copy(), inputs.negative_mask.copy()
    origins: dict[int, str] = {}
    draws: set[tuple[int, Draw]] = set()
    for sheet in sheets:
        _note_verdicts(sheet, inputs.notes)
        if all(row.positive is None for row in sheet.rows):
            continue
        for node, row in zip(_locate(sheet, inputs), sheet.rows, strict=True):
            if node >= 0 and row.draw:
                draws.add((node, row.draw))
            if node < 0 or row.positive is None:
                continue
            if (negative if row.positive else positive)[node]:
                this, other = ("positive", "negative") if row.positive else ("negative", "positive")
                raise UsageError(
                    f"{shown(row.id)} is {this} in {sheet.origin}, but {other} in "
                    f"{origins.get(node, f'the known {other}s')}. Correct one of them."
                )
            (positive if row.positive else negative)[node] = True
            origins[node] = sheet.origin
    reviewed = np.zeros_like(positive)
    reviewed[list(origins)] = True
    if (positive & ~reviewed).sum() < FOLDS:  # the verdicts cover the first positives too
        reviewed &= ~inputs.positive_mask
    labels = Labels(positive, negative, reviewed, inputs.rankable)
    if not labels.listed.any():
        raise UsageError("Every node is known or reviewed, so there is nothing left to rank.")
    queues = _queues(draws, inputs.notes)
    if queues:
        _note_missing_round(queues[-1], labels, inputs.notes)
    return labels, queues


def _note_missing_round(last: Queue, labels: Labels, notes: Notes) -> None:
    """Verdicts are kept only in their files, so one that is left out puts its nodes back."""
    extra = int(labels.listed.sum() + (~labels.listed[last.nodes]).sum()) - last.out_of
    if extra > 0:
        notes.warnings.append(
            f"The list has gained {counted(extra, 'node')} since the last queue was drawn. Unless "
            "the graph has grown, earlier verdicts are missing: give every queue as --reviewed."
        )


def _note_verdicts(sheet: Sheet, notes: Notes) -> None:
    yes, no, blank = map([row.positive for row in sheet.rows].count, (True, False, None))
    notes.decisions.append(f"{sheet.origin}: {yes:,} yes, {no:,} no, {blank:,} not reviewed")
    if not yes + no:
        notes.warnings.append(f"{sheet.origin} holds no verdicts. Was it saved?")
    elif blank and not no:
        notes.warnings.append(
            f"{sheet.origin}: took {counted(blank, 'empty verdict')} for not reviewed. Write no "
            "for the nodes that you cleared."
        )


def _locate(sheet: Sheet, inputs: Inputs) -> list[int]:
    """The node of each row, or -1. It is an error if most verdicts match none."""
    nodes = inputs.locate([row.id for row in sheet.rows]).tolist()
    judged = [at for at, row in enumerate(sheet.rows) if row.positive is not None]
    if strays := [sheet.rows[at].id for at in judged if nodes[at] < 0]:
        what = f"{len(strays):,} of {len(judged):,} verdicts match no node: {examples(strays)}."
        if 2 * len(strays) > len(judged):
            raise UsageError(f"{sheet.origin}: {what}")
        inputs.notes.warnings.append(f"{sheet.origin}: {what} They were left out.")
    return nodes


def _queues(draws: set[tuple[int, Draw]], notes: Notes) -> list[Queue]:
    """Each round's list has its own length, so files may be joined, split or given in any order."""
    rounds = defaultdict(list)
    for node, draw in draws:
        rounds[draw.out_of].append((draw.rank, node, draw.one_in))
    queues = []
    for out_of, rows in sorted(rounds.items(), reverse=True):
        ranks, nodes, one_in = np.array(sorted(rows)).T
        if one_in.sum() <= out_of and len(set(nodes)) == len(nodes):
            queues.append(Queue(nodes, ranks, one_in, out_of))
        else:
            notes.warnings.append(
                f"Several different queues were drawn from a list of {out_of:,} nodes. Their "
                "verdicts are used, but their draws cannot count the hidden positives."
            )
    return queues
