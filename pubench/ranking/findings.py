"""From labels to a list, and to whatever the evidence allows to be said about it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pubench.core.method import Prediction, Reason
from pubench.plan.methods import Row
from pubench.ranking import counting, held_out
from pubench.ranking.fitting import Fitter, MethodFailed, blaming
from pubench.ranking.held_out import Recovery
from pubench.ranking.labels import Labels
from pubench.ranking.progress import Steps
from pubench.ranking.reasons import shared_traits
from pubench.ranking.review_queue import Queue
from pubench.ranking.selection import FEWEST_LOOK_ALIKES, Difference, find_differences, find_peers
from pubench.ranking.structure import Structure

log = logging.getLogger("pubench")


@dataclass(frozen=True, eq=False)
class Findings:
    row: Row
    fitter: Fitter
    structure: Structure
    past_queues: Sequence[Queue]
    prediction: Prediction
    ranked: np.ndarray
    """The listed nodes, best first."""
    differences: list[Difference]
    signal: bool
    recovery: Recovery
    recovery_at_random: Recovery | None
    """Measured only when whole clusters were not recovered."""
    recovery_of_latest: Recovery | None
    recovery_among_peers: Recovery | None
    """Among the nodes that share the strongest difference, which a method may rightly discount."""
    rivals: dict[str, Recovery | str]
    """A method that failed has its message."""

    @property
    def labels(self) -> Labels:
        return self.fitter.labels

    @property
    def scores(self) -> np.ndarray:
        return self.prediction.probabilities

    @cached_property
    def predicted(self) -> np.ndarray:
        """Nothing without signal, since a scheduled job must not act on noise."""
        return np.asarray(self.prediction.decisions) & self.signal

    @property
    def scores_give_yield(self) -> bool:
        """The method's claim to probabilities, which under selection needs drawn nodes reviewed."""
        supported = not self.differences or (self.count and self.count.basis == "reviews")
        return bool(self.prediction.calibrated and self.signal and supported)

    @property
    def calibrated(self) -> bool:
        """Not while the scores promise more than any verdicts have shown."""
        return self.scores_give_yield and not counting.scores_overpromise(
            self.scores[self.ranked], self.past_queues, self.labels
        )

    @cached_property
    def count(self) -> counting.Count | None:
        if drawn := counting.count_from_reviews(self.past_queues, self.labels):
            return drawn
        if not self.signal:
            return None
        # Positives that were selected, or taken from the top of a list, hide those unlike them.
        biased = self.differences or (self.labels.reviewed & self.labels.positive).any()
        return counting.count_from_method(self.prediction, self.labels, lower_end_only=bool(biased))

    @cached_property
    def chances(self) -> tuple[np.ndarray, str] | None:
        """The chance of a positive at each place of the list, and its basis."""
        scores = self.scores[self.ranked]
        return counting.chances_by_rank(
            scores, self.scores_give_yield, self.past_queues, self.labels
        )

    @cached_property
    def baselines(self) -> dict[str, Recovery]:
        return held_out.measure_baselines(self.recovery.folds, self.structure, self.labels)

    def explain(self, nodes: np.ndarray) -> dict[int, Sequence[Reason]]:
        """The method's own reasons or, if it gives none, traits shared with the known positives."""
        if self.prediction.explain is None:
            reasons = shared_traits(self.structure, self.labels, nodes, self.fitter.seed)
            return dict(zip(nodes.tolist(), reasons, strict=True))
        with blaming(self.row):
            return dict(zip(nodes.tolist(), self.prediction.explain(nodes), strict=True))


def investigate(
    fitter: Fitter, row: Row, rivals: Sequence[Row], past_queues: Sequence[Queue], steps: Steps
) -> Findings:
    graph, labels, seed = fitter.graph, fitter.labels, fitter.seed
    large, structure = held_out.is_large(graph), Structure(graph)
    steps.seconds_per_fit = row.method.estimate_cost(graph).seconds
    steps.fits_left = 1 if large else 1 + held_out.FOLDS * (1 + len(rivals))
    with steps.step(f"Fitting {row.label} with all known positives", fits=1):
        prediction = fitter.final(row)
    ranked = labels.best_first(prediction.probabilities)
    called = int(np.asarray(prediction.decisions)[ranked].sum())
    top = ranked[: max(called, FEWEST_LOOK_ALIKES)]
    differences = find_differences(structure, labels, top, seed)
    peers = find_peers(structure, labels, differences[0]) if differences else None

    shared = held_out.measure_own_folds(prediction, labels) if large else None
    folds = shared.folds if shared else held_out.draw_folds(structure, labels, seed)
    latest = held_out.draw_latest(structure, labels, seed)
    fits = 0 if shared else len(folds.hidden) + (1 if latest else 0)
    steps.fits_left = fits + len(folds.hidden) * len(rivals)
    with steps.step(f"Testing {row.label} on held-out positives", fits):
        recovery, at_random = shared or fitter.recovery(row, folds), None
        of_latest = fitter.recovery(row, latest) if latest else None
        among_peers = None if peers is None else recovery.among(peers)
        signal = any(each.signal for each in (recovery, among_peers) if each)
        signal = signal or counting.best_beat_drawn(past_queues, labels)
        if not signal and folds.by == "cluster":
            at_random = fitter.recovery(row, held_out.draw_random_folds(graph, labels, seed))
            signal = at_random.signal
    if not signal:  # then the top of the list holds no look-alikes
        differences, among_peers = find_differences(structure, labels, top[:0], seed), None
    return Findings(
        row=row,
        fitter=fitter,
        structure=structure,
        past_queues=past_queues,
        prediction=prediction,
        ranked=ranked,
        differences=differences,
        signal=signal,
        recovery=recovery,
        recovery_at_random=at_random,
        recovery_of_latest=of_latest,
        recovery_among_peers=among_peers,
        rivals=_compare(fitter, rivals, folds, steps),
    )


def _compare(
    fitter: Fitter, rivals: Sequence[Row], folds: held_out.Folds, steps: Steps
) -> dict[str, Recovery | str]:
    results: dict[str, Recovery | str] = {}
    for rival in rivals:
        with steps.step(f"Testing {rival.label} on held-out positives", len(folds.hidden)):
            try:
                results[rival.label] = fitter.recovery(rival, folds)
            except MethodFailed as error:
                results[rival.label] = str(error)
                log.error(str(error))
    return results
