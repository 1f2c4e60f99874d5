"""A reduction over the middle axis of [outer, length, inner]."""

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends import instruction_set
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.flow import Variable
from circlet.native.codegen.values import Value
from circlet.native.routine import Address, Call, Integer, Routine
from circlet.native.routines.reducers import Reducer
from circlet.native.routines.tail_load import load_within

Combine = Callable[[Value, Value], Value]

_MOST_LANES = 64  # that a count can mask
_LONG_ROW = 2048  # bytes from which one row at a time streams better than a group
_STEPS_AT_ONCE = 4  # combined among themselves first, which hides the latency of a sum


class Reduce(Routine):
    """A turn is a step along the runs. Steps taken together fall to the first one's call."""

    reducer: Reducer
    lanes: int

    class Record(NamedTuple):
        source: Address
        target: Address
        parameters: Address
        outer: Integer
        length: Integer
        inner: Integer
        carried: Address  # a vector of states for each item, if there are several calls
        start: Integer
        stop: Integer

    @contextmanager
    def carrying(self, code: Code, record: Record, item: Value, state: Variable) -> Iterator[None]:
        carried = record.carried.of(self.reducer.state_dtype) + item * self.lanes
        with code.when(record.start > 0):
            state.value = carried.load(self.lanes)
        yield
        with code.when(record.stop < record.length):
            carried.store(state.value)


class ReduceColumns(Reduce):
    """An item is one vector of neighbouring results."""

    def emit(self, code: Code, record: Reduce.Record, begin: Value, end: Value) -> None:
        finish = self.reducer.prepare(code, record.parameters, record.length)
        vectors = (record.inner + self.lanes - 1) // self.lanes
        with code.loop(begin, end) as item:
            block, column = item // vectors, item % vectors * self.lanes
            identity = code.constant(self.reducer.identity, self.reducer.state_dtype, self.lanes)
            state = code.variable(identity)
            with self.carrying(code, record, item, state):
                self._walk(code, record, state, block * record.length * record.inner + column)
            results = finish(state.value)
            target = record.target.of(results.dtype) + (block * record.inner + column)
            code.store(target, results, record.inner - column)

    def _walk(self, code: Code, record: Reduce.Record, state: Variable, first: Value) -> None:
        reducer, lanes, length, inner = self.reducer, self.lanes, record.length, record.inner
        source, size = record.source.of(reducer.dtype), record.outer * length * inner
        combine = functools.partial(reducer.combine, code)

        def lift(values: Value, step: Value) -> Value:
            return reducer.lift(code, values, step.to(reducer.state_dtype))

        steps_with_room = code.clamp((size - first - lanes + inner) // inner, 0, length)
        unchecked = steps_with_room & -_STEPS_AT_ONCE
        with _own_turns(code, record, unchecked, _STEPS_AT_ONCE) as start:
            steps = [start + i for i in range(_STEPS_AT_ONCE)]
            states = [lift((source + (first + step * inner)).load(lanes), step) for step in steps]
            state.value = combine(state.value, functools.reduce(combine, states))
        with code.loop(code.at_least(record.start, unchecked), record.stop) as step:
            values = load_within(code, source, size, first + step * inner, lanes)
            state.value = combine(state.value, lift(values, step))


class ReduceRows(Reduce):
    """For an `inner` of 1. An item is a group of rows; the last may overlap the one before."""

    group: int

    def emit(self, code: Code, record: Reduce.Record, begin: Value, end: Value) -> None:
        finish = self.reducer.prepare(code, record.parameters, record.length)
        combine = functools.partial(self.reducer.combine, code)
        with code.loop(begin, end) as item:
            row = code.at_most(item * self.group, record.outer - self.group)
            states = self._walk(code, record, row)
            if self.group == 1:
                results = finish(code.reduce(states[0], combine).spread(code.lanes)).part(0, 1)
            else:
                results = finish(_reduce_each(states, combine))
            record.target.of(results.dtype)[row] = results

    def _walk(self, code: Code, record: Reduce.Record, row: Value) -> list[Value]:
        """One vector of states for each row of the group."""
        reducer, lanes, length = self.reducer, self.lanes, record.length
        rows = [record.source.of(reducer.dtype) + row * length]
        while len(rows) < self.group:
            rows.append(rows[-1] + length)
        states = [code.variable(code.constant(0, reducer.state_dtype, lanes)) for _ in rows]
        last = (length - 1) & -lanes
        rest = length - last

        def lift(start: Value, count: Value | None) -> list[Value]:
            places = code.vector(range(lanes), reducer.state_dtype) + start.to(reducer.state_dtype)
            return [reducer.lift(code, code.load(at + start, lanes, count), places) for at in rows]

        has_room = (row + self.group - 1) * length + last + lanes <= record.outer * length
        with code.either(has_room) as branches:
            for branch, count in zip(branches, (None, rest), strict=True):
                with branch:
                    for state, lifted in zip(states, lift(last, count), strict=True):
                        state.value = code.keep(lifted, rest, reducer.identity)
        # Only a row that is alone can be long enough for several calls.
        carrying = self.carrying(code, record, row, states[0]) if self.group == 1 else nullcontext()
        with carrying, _own_turns(code, record, last, lanes) as start:
            for state, lifted in zip(states, lift(start, None), strict=True):
                state.value = reducer.combine(code, state.value, lifted)
        return [state.value for state in states]


def _own_turns(
    code: Code, record: Reduce.Record, limit: Value, step: int
) -> AbstractContextManager[Value]:
    """A loop over this call's multiples of `step`, a power of two, that lie below the limit."""
    return code.loop((record.start + step - 1) & -step, code.at_most(record.stop, limit), step)


def _reduce_each(vectors: list[Value], combine: Combine) -> Value:
    """Lane i of the result combines all lanes of vector i. Each round halves every row's span."""
    span = lanes = vectors[0].lanes
    while len(vectors) > 1:
        span, half = span // 2, len(vectors) // 2
        # Of two vectors' lanes, half stay in place, which takes only a blend, and half cross over.
        staying = [lane + lanes * bool(lane & span) for lane in range(lanes)]
        crossing = [lane ^ span for lane in staying]
        vectors = [
            combine(first.shuffle(staying, second), first.shuffle(crossing, second))
            for first, second in zip(vectors[:half], vectors[half:], strict=True)
        ]
    result = vectors[0]
    for _ in range(span.bit_length() - 1):
        result = combine(*(result.shuffle(range(first, result.lanes, 2)) for first in (0, 1)))
    return result


def reduce_call(
    reducer: Reducer, target: np.ndarray, source: np.ndarray, parameters: np.ndarray | None = None
) -> Call:
    """For a contiguous source of shape [outer, length, inner] that is not empty."""
    outer, length, inner = source.shape
    word_lanes = instruction_set().code.lanes
    lanes = 4 * word_lanes // reducer.state_dtype.itemsize
    widest, group = min(4 * lanes, _MOST_LANES), min(lanes, word_lanes)
    routine: Reduce
    if inner > 1:
        # A wider vector takes fewer walks, but may leave more of its lanes idle.
        widths = widest, min(2 * lanes, widest), lanes
        lanes = min(widths, key=lambda width: -(-inner // width) * (width + lanes // 2))
        routine, items = ReduceColumns(reducer, lanes), outer * -(-inner // lanes)
    elif outer >= group and length * source.itemsize < _LONG_ROW:
        routine, items = ReduceRows(reducer, lanes, group), -(-outer // group)
    else:
        routine, items = ReduceRows(reducer, widest, 1), outer
    record = Reduce.Record(source, target, parameters, outer, length, inner, None, 0, length)
    return Call(routine, record, items, max(source.size // 8, outer * length * (inner > 1)))
