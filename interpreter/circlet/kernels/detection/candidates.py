"""The working memory of a suppression, and its first step."""

from typing import NamedTuple

import numpy as np

from circlet.native.routine import Call
from circlet.native.routines.boxes import COLUMNS, SPARE_BOXES
from circlet.native.routines.ranking import heap_cost
from circlet.native.routines.suppression import Rank, Suppress
from circlet.native.routines.turns import in_turns
from circlet.runtime import Recorder


class Ranking(NamedTuple):
    """The fields that the records of all kinds of `Suppress` have."""

    heaps: np.ndarray
    counts: np.ndarray
    candidates: int
    kept: np.ndarray
    capacity: int
    most: int
    visit_cost: int


def rank_candidates(
    recorder: Recorder, scores: np.ndarray, threshold: np.ndarray, most: int, is_ssd: bool
) -> Ranking:
    """For contiguous scores [images, candidates], of which at most `most` are to be kept."""
    images, candidates = scores.shape
    most = min(most, candidates)
    heaps, counts = (
        recorder.scratch(scores.shape, np.int64),
        recorder.scratch((images, 2), np.int32),
    )
    kept = recorder.scratch((images, COLUMNS, most + SPARE_BOXES), np.int32)
    record = Rank.Record(scores, threshold, heaps, counts, candidates)
    cost = scores.size * heap_cost(candidates)
    for call in in_turns(
        recorder.budget, Call(Rank(scores.dtype.name, is_ssd), record, images, cost), candidates
    ):
        recorder.launch(call)
    visit_cost = Suppress.visit_cost(candidates)
    return Ranking(heaps, counts, candidates, kept, kept.shape[-1], most, visit_cost)
