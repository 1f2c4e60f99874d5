"""A fold over the middle axis of [outer, length, inner]."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from circlet.native.backends import instruction_set
from circlet.native.backends.portable import Code
from circlet.native.routine import Address, Call, Integer, Routine
from circlet.native.routines.folds import Fold
from circlet.native.routines.overreach import load_within
from circlet.native.values import Value

Combine = Callable[[Value, Value], Value]

_MOST_LANES = 64  # that a count can mask
_LONG_ROW = 2048  # bytes from which one row at a time streams better than a group
_STEPS_AT_ONCE = 4  # combined among themselves first, which hides the latency of a sum


class Reduce(Routine):
    fold: Fold
    lanes: int

    class Record(NamedTuple):
        source: Address
        target: Address
        parameters: Address
        outer: Integer
        length: Integer
        inner: Integer


class ReduceColumns(Reduce):
    """An item is one vector of neighbouring results."""

    def emit(self, code: Code, record: Reduce.Record, begin: Value, end: Value) -> None:
        finish = self.fold.prepare(code, record.parameters, record.length)
        vectors = (record.inner + self.lanes - 1) // self.lanes
        with code.loop(begin, end) as item:
            block, column = item // vectors, item % vectors * self.lanes
            results = finish(self._walk(code, record, block, column))
            target = record.target.of(results.dtype) + (block * record.inner + column)
            code.store(target, results, record.inner - column)

    def _walk(self, code: Code, record: Reduce.Record, block: Value, column: Value) -> Value:
        fold, lanes, length, inner = self.fold, self.lanes, record.length, record.inner
        source, size = record.source.of(fold.dtype), record.outer * length * inner
        first = block * length * inner + column
        combine = functools.partial(fold.combine, code)
        state = code.variable(code.constant(fold.identity, fold.state_dtype, lanes))

        def lift(values: Value, step: Value) -> Value:
            return fold.lift(code, values, step.to(fold.state_dtype))

        steps_with_room = code.clamp((size - first - lanes + inner) // inner, 0, length)
        unchecked = steps_with_room & -_STEPS_AT_ONCE
        with code.loop(0, unchecked, _STEPS_AT_ONCE) as start:
            steps = [start + i for i in range(_STEPS_AT_ONCE)]
            states = [lift((source + (first + step * inner)).load(lanes), step) for step in steps]
            state.value = combine(state.value, functools.reduce(combine, states))
        with code.loop(unchecked, length) as step:
            values = load_within(code, source, size, first + step * inner, lanes)
            state.value = combine(state.value, lift(values, step))
        return state.value


class ReduceRows(Reduce):
    """For an `inner` of 1. An item is a group of rows; the last may overlap the one before."""

    group: int

    def emit(self, code: Code, record: Reduce.Record, begin: Value, end: Value) -> None:
        finish = self.fold.prepare(code, record.parameters, record.length)
        combine = functools.partial(self.fold.combine, code)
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
        fold, lanes, length = self.fold, self.lanes, record.length
        rows = [record.source.of(fold.dtype) + row * length]
        while len(rows) < self.group:
            rows.append(rows[-1] + length)
        states = [code.variable(code.constant(0, fold.state_dtype, lanes)) for _ in rows]
        last = (length - 1) & -lanes
        rest = length - last

        def lift(start: Value, count: Value | None) -> list[Value]:
            places = code.vector(range(lanes), fold.state_dtype) + start.to(fold.state_dtype)
            return [fold.lift(code, code.load(at + start, lanes, count), places) for at in rows]

        has_room = (row + self.group - 1) * length + last + lanes <= record.outer * length
        with code.either(has_room) as branches:
            for branch, count in zip(branches, (None, rest), strict=True):
                with branch:
                    for state, lifted in zip(states, lift(last, count), strict=True):
                        state.value = code.keep(lifted, rest, fold.identity)
        with code.loop(0, last, lanes) as start:
            for state, lifted in zip(states, lift(start, None), strict=True):
                state.value = fold.combine(code, state.value, lifted)
        return [state.value for state in states]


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
    fold: Fold, target: np.ndarray, source: np.ndarray, parameters: np.ndarray | None = None
) -> Call:
    """For a contiguous source of shape [outer, length, inner] that is not empty."""
    outer, length, inner = source.shape
    word_lanes = instruction_set().code.lanes
    lanes = 4 * word_lanes // fold.state_dtype.itemsize
    widest, group = min(4 * lanes, _MOST_LANES), min(lanes, word_lanes)
    routine: Reduce
    if inner > 1:
        # A wider vector takes fewer walks, but may leave more of its lanes idle.
        widths = widest, min(2 * lanes, widest), lanes
        lanes = min(widths, key=lambda width: -(-inner // width) * (width + lanes // 2))
        routine, items = ReduceColumns(fold, lanes), outer * -(-inner // lanes)
    elif outer >= group and length * source.itemsize < _LONG_ROW:
        routine, items = ReduceRows(fold, lanes, group), -(-outer // group)
    else:
        routine, items = ReduceRows(fold, widest, 1), outer
    record = Reduce.Record(source, target, parameters, outer, length, inner)
    return Call(routine, record, items, source.size // 8)
