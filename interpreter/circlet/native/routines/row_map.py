"""Expressions that also use a statistic of each row, such as its mean: the norms."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Call
from circlet.native.routines.elementwise import Formula, Function, Map, grid_of, record_type
from circlet.native.routines.expression import Expression, Step
from circlet.native.routines.turns import bounds_of_phase

_LONG_ROW = 256  # from here on, one running total would wait for itself


class Statistic(Function):
    """A step of a `RowMap`: the "sum", "mean" or "maximum" of its argument along the row."""

    name: str
    cost = 4

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        """What combines two values."""
        return code.maximum if self.name == "maximum" else Value.__add__

    def neutral(self, dtype: np.dtype) -> float:
        if self.name != "maximum":
            return 0
        return -np.inf if dtype.kind == "f" else np.iinfo(dtype).min


class RowMap(Map):
    """Passes over a row once for each statistic, and once for the result.

    Steps whose arguments have one value for the row are computed once, on scalars. The others are
    computed anew in each pass that needs them. A repeated target takes one value for the row.
    """

    function: Expression
    is_long: bool
    # As in `turns.py`, with a turn for each value in each pass. The last array then holds each
    # row's running statistics, in 8 bytes for each step.
    takes_turns: bool = False

    @property
    def Record(self) -> Any:
        return record_type(len(self.dtypes), *("start", "stop") * self.takes_turns)

    def prepare_row(self, code: Code, record: Any) -> Callable[[Sequence[Pointer], Value], None]:
        functions = self.function.prepare_steps(code, record.parameters)

        def do_row(arrays: Sequence[Pointer], length: Value) -> None:
            target, *operands = arrays
            row = _Row(code, self, record, operands, length)
            for step, function in zip(self.function.steps, functions, strict=True):
                row.add(step, function)
            row.store(target)

        return do_row


class _Row:
    """Operands and steps go by their numbers in the expression."""

    def __init__(
        self, code: Code, routine: RowMap, record: Any, operands: list[Pointer], length: Value
    ) -> None:
        self.code, self.routine, self.record, self.length = code, routine, record, length
        self.saved = operands.pop() if routine.takes_turns else None
        self.operands, self.scalars = operands, routine.repeated(operands)
        self.steps: list[tuple[Step, Callable[..., Value]]] = []
        self.passes = 0

    def add(self, step: Step, function: Callable[..., Value]) -> None:
        number = len(self.operands) + len(self.steps)
        if isinstance(step.function, Statistic):
            self.scalars[number] = self._statistic(step.function, function, *step.arguments)
        elif all(argument in self.scalars for argument in step.arguments):
            self.scalars[number] = function(*(self.scalars[i] for i in step.arguments))
        self.steps.append((step, function))

    def store(self, target: Pointer) -> None:
        last = len(self.operands) + len(self.steps) - 1
        if self.routine.is_repeated[0] and last in self.scalars:
            target.store(self.scalars[last])
            return
        first, length, vector = self._begin_pass(last)
        self.code.sweep(
            length,
            self.code.lanes,
            lambda at, count: self.code.store(target + first + at, vector(at, count), count),
        )

    def _begin_pass(self, number: int) -> tuple[Value, Value, Callable[..., Value]]:
        """Where this call's stretch of the row starts, its length, and what gives its vectors."""
        first, length = self.code.constant(0), self.length
        if self.saved:
            first, stop = bounds_of_phase(self.code, self.record, length * self.passes, length)
            length = stop - first
        self.passes += 1
        spread = {i: value.spread(self.code.lanes) for i, value in self.scalars.items()}
        return (
            first,
            length,
            lambda at, count=None: self._vector(number, dict(spread), at + first, count),
        )

    def _vector(
        self, number: int, known: dict[int, Value], at: Value, count: Value | None
    ) -> Value:
        if number not in known and number < len(self.operands):
            known[number] = self.code.load(self.operands[number] + at, self.code.lanes, count)
        elif number not in known:
            step, function = self.steps[number - len(self.operands)]
            known[number] = function(*(self._vector(i, known, at, count) for i in step.arguments))
        return known[number]

    def _statistic(self, statistic: Statistic, combine: Callable[..., Value], number: int) -> Value:
        code, lanes = self.code, self.code.lanes
        first, length, vector = self._begin_pass(number)
        with code.when(code.constant(0, bool)):  # written only to learn its type
            dtype = vector(code.constant(0)).dtype
        neutral = statistic.neutral(dtype)
        total, start = code.variable(code.constant(neutral, dtype, lanes)), code.constant(0)
        for width in (4 * lanes, lanes) if self.routine.is_long else (lanes,):
            with code.loop(start, length & -width, width) as at:
                parts = [vector(at + offset) for offset in range(0, width, lanes)]
                while len(parts) > 1:
                    parts = list(map(combine, parts[::2], parts[1::2]))
                total.value = combine(total.value, parts[0])
            start = length & -width
        with code.when(start < length):
            count = length - start
            total.value = combine(total.value, code.keep(vector(start, count), count, neutral))
        result = code.reduce(total.value, combine)
        if self.saved:
            slot = (self.saved + len(self.steps)).of(dtype)
            slot.store(result := combine(result, code.select(first > 0, slot.load(), neutral)))
        return result / self.length.to(dtype) if statistic.name == "mean" else result


def row_map_call(
    formula: Formula,
    target: np.ndarray,
    operands: Sequence[np.ndarray],
    saved: np.ndarray | None = None,
) -> Call:
    """As `map_call`. Rows lie along the last axis, without gaps. The target's may be 1 long.

    With `saved`, int64 for each row and step, the call is one for `in_turns`.
    """
    length, (function, parameters) = row_length(operands), formula
    totals, takes_turns = [] if saved is None else [saved], saved is not None
    grid = grid_of([target, *operands, *(array[..., :1] for array in totals)], length)
    routine = RowMap(function, grid.dtypes, grid.is_repeated, length >= _LONG_ROW, takes_turns)  # type: ignore[arg-type]
    record = routine.Record(
        grid.table, parameters, target, *operands, *totals, *(0, 0) * takes_turns
    )
    cost = target.size // target.shape[-1] * (length // 8 + 4) * function.cost
    return Call(routine, record, grid.items, cost)


def row_length(operands: Sequence[np.ndarray]) -> int:
    return max([array.shape[-1] for array in operands if array.ndim])
