"""The two steps of a suppression: ranking the candidates, and visiting them in that order."""

from collections.abc import Callable
from typing import Any

import numpy as np

from circlet.native.routine import Call
from circlet.native.routines.boxes import COLUMNS, SPARE_BOXES
from circlet.native.routines.ranking import heap_cost
from circlet.native.routines.suppression import Rank, Ranking, Suppress
from circlet.native.routines.turns import in_turns
from circlet.runtime import Recorder


def rank_candidates(
    recorder: Recorder, scores: np.ndarray, threshold: np.ndarray, most: int, is_ssd: bool
) -> Ranking:
    """For contiguous scores [images, candidates], of which at most `most` are to be kept."""
    images, candidates = scores.shape
    most = min(most, candidates)
    heaps = recorder.scratch(scores.shape, np.int64)
    counts = recorder.scratch((images, 2), np.int32)
    kept = recorder.scratch((images, COLUMNS, most + SPARE_BOXES), np.int32)
    record = Rank.Record(scores, threshold, heaps, counts, candidates)
    call = Call(
        Rank(scores.dtype.name, is_ssd), record, images, scores.size * heap_cost(candidates)
    )
    for part in in_turns(recorder.budget, call, candidates):
        recorder.launch(part)
    visit_cost = Suppress.visit_cost(candidates)
    return Ranking(heaps, counts, candidates, kept, kept.shape[-1], most, visit_cost)


def suppress(
    recorder: Recorder,
    routine: Suppress,
    own_record: Any,
    ranking: Ranking,
    explain: Callable[[], str] | None = None,
) -> None:
    images, cost = len(ranking.heaps), routine.most_cost(ranking.candidates, ranking.most)
    call = Call(routine, routine.Record(*own_record, *ranking), images, images * cost)
    for part in in_turns(recorder.budget, call, cost):
        recorder.launch(part, explain)
