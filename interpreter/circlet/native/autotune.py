"""Keeps timing a small program alone against the same one shared, and runs the faster.

Whether threads pay on tens of microseconds depends on what cannot be known in advance: how far
apart the cores are, what else runs on them, and whether workers fall asleep between runs.
"""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.routine import Address, Call, Integer, Routine

LARGEST_TUNED = 3_000_000  # in a Call's cost: about 0.4 ms, past which sharing does no harm
_PERIOD = 64  # stints: one alone, one shared, and the rest for the winner


class Autotune(Routine):
    """The items are those of both programs."""

    class Record(NamedTuple):
        function: Integer
        shared: Integer  # the record of each program
        alone: Integer
        stint: Integer  # in runs
        tally: Address  # int64: the place in the period, then the time of each contestant

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        tally = record.tally.of(np.int64)
        # A walk that Python has taken up again belongs to the same run.
        place = (tally[0] + begin.equals(0).to(np.int64)) % (record.stint * _PERIOD)
        tally[0] = place
        stint, run = place // record.stint, place % record.stint
        is_shared = code.select(stint < 2, stint.equals(1), tally[2] <= tally[1])
        start = code.clock()
        chosen = code.select(is_shared, record.shared, record.alone)
        status = code.call(record.function, chosen, begin, end)
        with code.when(stint < 2):
            # The first half of a stint wakes the workers and moves the data between caches.
            is_warm = run * 2 >= record.stint
            tally[1 + stint] = code.select(is_warm, tally[1 + stint] + (code.clock() - start), 0)
        code.finish(status)


def autotune_call(function: int, shared: int, alone: int, items: int, cost: int) -> Call:
    stint = max(LARGEST_TUNED // cost, 4)
    return Call(
        Autotune(), Autotune.Record(function, shared, alone, stint, np.zeros(3, np.int64)), items
    )


def is_faster_alone(autotune: Call) -> bool:
    _, alone, shared = autotune.record.tally.tolist()
    return alone < shared
