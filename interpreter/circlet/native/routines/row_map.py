"""Expressions that also use a statistic of each row, such as its mean: the norms."""

from collections.abc import Callable, Sequence

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Call
from circlet.native.routines.elementwise import Formula, Function, Map, grid_of
from circlet.native.routines.expression import Expression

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

    def prepare_row(
        self, code: Code, parameters: Pointer
    ) -> Callable[[Sequence[Pointer], Value], None]:
        functions = self.function.prepare_steps(code, parameters)

        def do_row(arrays: Sequence[Pointer], length: Value) -> None:
            target, *operands = arrays
            row = _Row(code, self, functions, operands, length)
            last = len(operands) + len(functions) - 1
            if self.is_repeated[0] and last in row.scalars:
                target.store(row.scalars[last])
            else:
                row.sweep(last, code.lanes, lambda x, at, count: code.store(target + at, x, count))

        return do_row


class _Row:
    def __init__(
        self,
        code: Code,
        routine: RowMap,
        functions: Sequence[Callable[..., Value]],
        operands: Sequence[Pointer],
        length: Value,
    ) -> None:
        self.code, self.operands, self.length = code, operands, length
        self.widths = [4 * code.lanes, code.lanes][not routine.is_long :]
        self.steps = dict(
            enumerate(zip(routine.function.steps, functions, strict=True), len(operands))
        )
        self.scalars = routine.repeated(operands)
        for number, (step, function) in self.steps.items():
            if isinstance(step.function, Statistic):
                self.scalars[number] = self._statistic(step.function, function, *step.arguments)
            elif all(argument in self.scalars for argument in step.arguments):
                self.scalars[number] = function(*(self.scalars[i] for i in step.arguments))

    def sweep(
        self, number: int, lanes: int, use: Callable[[Value, Value, Value | None], object]
    ) -> None:
        spread = self._spread(lanes)
        self.code.sweep(
            self.length,
            lanes,
            lambda at, count: use(self._vector(number, dict(spread), lanes, at, count), at, count),
        )

    def _spread(self, lanes: int) -> dict[int, Value]:
        return {number: value.spread(lanes) for number, value in self.scalars.items()}

    def _vector(
        self, number: int, known: dict[int, Value], lanes: int, at: Value, count: Value | None
    ) -> Value:
        if number not in known and number not in self.steps:
            known[number] = self.code.load(self.operands[number] + at, lanes, count)
        elif number not in known:
            step, function = self.steps[number]
            known[number] = function(
                *(self._vector(i, known, lanes, at, count) for i in step.arguments)
            )
        return known[number]

    def _statistic(self, statistic: Statistic, combine: Callable[..., Value], number: int) -> Value:
        code, lanes, spread = self.code, self.code.lanes, self._spread(self.code.lanes)

        def vector(at: Value, count: Value | None = None) -> Value:
            return self._vector(number, dict(spread), lanes, at, count)

        with code.when(code.constant(0, bool)):  # written only to learn its type
            dtype = vector(code.constant(0)).dtype
        neutral = statistic.neutral(dtype)
        total, start = code.variable(code.constant(neutral, dtype, lanes)), code.constant(0)
        for width in self.widths:
            stop = self.length & -width
            with code.loop(start, stop, width) as at:
                parts = [vector(at + offset) for offset in range(0, width, lanes)]
                while len(parts) > 1:
                    parts = list(map(combine, parts[::2], parts[1::2]))
                total.value = combine(total.value, parts[0])
            start = stop
        with code.when(start < self.length):
            count = self.length - start
            total.value = combine(total.value, code.keep(vector(start, count), count, neutral))
        result = code.reduce(total.value, combine)
        return result / self.length.to(dtype) if statistic.name == "mean" else result


def row_map_call(formula: Formula, target: np.ndarray, operands: Sequence[np.ndarray]) -> Call:
    """As `map_call`. Rows lie along the last axis, without gaps. The target's may be 1 long."""
    length = max(array.shape[-1] for array in operands if array.ndim)
    grid = grid_of((target, *operands), length)
    function, parameters = formula
    routine = RowMap(function, grid.dtypes, grid.is_repeated, length >= _LONG_ROW)  # type: ignore[arg-type]
    record = routine.Record(grid.table, parameters, target, *operands)
    cost = target.size // target.shape[-1] * (length // 8 + 4) * function.cost
    return Call(routine, record, grid.items, cost)
