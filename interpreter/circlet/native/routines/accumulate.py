"""A reduction in order over the middle axis of [outer, length, inner]."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.reducers import Reducer


class Accumulate(Routine):
    """An item is a vector of neighbouring runs; the last of a block may overlap the one before.

    A turn is one step along them.
    """

    reducer: Reducer
    lanes: int
    is_running: bool  # the target has the source's shape, and gets the result of every step

    class Record(NamedTuple):
        source: Address
        target: Address
        parameters: Address
        length: Integer
        inner: Integer
        is_reversed: Integer
        is_exclusive: Integer  # a step's result leaves its own value out
        carried: Address = None  # the items' states, if there are several calls
        start: Integer = 0
        stop: Integer = 0

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        reducer, lanes, length, inner = self.reducer, self.lanes, record.length, record.inner
        vectors = (inner + lanes - 1) // lanes

        def store(states: Value, count: Value, place: Value) -> None:
            results = reducer.prepare(code, record.parameters, count)(states)
            record.target.of(results.dtype)[place] = results

        with code.loop(begin, end) as item:
            block, column = item // vectors, code.at_most(item % vectors * lanes, inner - lanes)
            carried = record.carried.of(reducer.state_dtype) + item * lanes
            state = code.variable(code.constant(reducer.identity, reducer.state_dtype, lanes))
            with code.when(record.start > 0):
                state.value = carried.load(lanes)
            with code.loop(record.start, record.stop) as turn:
                step = code.select(record.is_reversed > 0, length - 1 - turn, turn)
                place, before = (block * length + step) * inner + column, state.value
                values = (record.source.of(reducer.dtype) + place).load(lanes)
                state.value = reducer.advance(code, record.parameters, before, values, turn)
                if self.is_running:
                    shown = code.select(record.is_exclusive > 0, before, state.value)
                    store(shown, turn + 1 - record.is_exclusive, place)
            with code.when(record.stop < length):
                carried.store(state.value)
            if not self.is_running:
                store(state.value, length, block * inner + column)


def lanes_for(inner: int, dtype: np.dtype) -> int:
    """A cache line of states where the runs are that many."""
    return next(lanes for lanes in (64 // max(dtype.itemsize, 4), 4, 1) if lanes <= inner)
