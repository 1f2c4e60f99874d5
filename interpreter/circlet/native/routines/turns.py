"""Work that must be done in order, cut into calls so that Ctrl-C is seen between them.

Such a routine's record has the fields `start` and `stop`. Each item takes the turns between them,
and leaves in memory what the next call needs.
"""

from contextlib import AbstractContextManager
from typing import Any

from circlet.budget import Budget
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.routine import Call

_ITEM_COST = 2**25  # some ten milliseconds


def in_turns(budget: Budget, call: Call, turns: int) -> list[Call]:
    """`call` has the cost of all the turns."""
    budget.limits.check("work", call.cost, "it could take {} instructions")
    if call_count(call) == 1 and turns:
        return [call._replace(record=call.record._replace(stop=turns))]
    step = max(-(-turns // call_count(call)), 1)
    return [
        call._replace(
            record=call.record._replace(start=start, stop=min(start + step, turns)),
            cost=call.cost * min(step, turns - start) // turns,
        )
        for start in range(0, turns, step)
    ]


def call_count(call: Call) -> int:
    return call.cost // (call.items * _ITEM_COST) + 1


def bounds_of_phase(code: Code, record: Any, first: Value | int, count: Value) -> list[Value]:
    """Which of the `count` turns from `first` on fall to this call, counted from `first`."""
    return [code.clamp(bound - first, 0, count) for bound in (record.start, record.stop)]


def phase(
    code: Code, record: Any, first: Value | int, count: Value
) -> AbstractContextManager[Value]:
    """A loop over those turns."""
    start, stop = bounds_of_phase(code, record, first, count)
    return code.loop(start, stop)
