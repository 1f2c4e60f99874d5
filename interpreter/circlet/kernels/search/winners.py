"""Records the search for the best values of each row."""

import numpy as np

from circlet.native.routine import Call
from circlet.native.routines.ranking import heap_cost
from circlet.native.routines.top_k import TopK
from circlet.native.routines.turns import in_turns
from circlet.runtime import Recorder


def record_top_k(
    recorder: Recorder,
    source: np.ndarray,
    values: np.ndarray,
    indices: np.ndarray,
    is_largest: bool = True,
) -> None:
    """For contiguous arrays that are not empty. The targets' size says how many of a row win."""
    length = source.shape[-1]
    rows = source.size // length
    count = values.size // rows
    routine = TopK(source.dtype.name, indices.dtype.name, is_largest)
    heaps = recorder.scratch((rows, count, routine.words), np.int64)
    record = TopK.Record(source, values, indices, heaps, length, count)
    turns = length + count
    for call in in_turns(
        recorder.budget, Call(routine, record, rows, rows * turns * heap_cost(count)), turns
    ):
        recorder.launch(call)
