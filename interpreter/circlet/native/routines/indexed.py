"""Gathers and scatters: moves between values and the places in a table that indices pick."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from circlet.budget import Budget
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.half import from_stored, to_stored
from circlet.native.codegen.values import Pointer, Value
from circlet.native.memory import merge_axes
from circlet.native.routine import Address, Call, Integer, Routine
from circlet.native.routines.turns import in_turns

_SINGLE_MOVES = (1, 2, 4, 8)  # bytes
_LONGEST_RUN = 2**26  # bytes that one point may move
_CACHED_BYTES, _MISS_COST = 2**24, 64  # in a larger table, each point may wait for memory
_MOST_AXES = 64  # numpy's

# Each has the name of the numpy function that it equals.
OPERATIONS: dict[str, Callable[[Code, Value, Value], Value]] = {
    "add": lambda code, x, y: x + y,
    "multiply": lambda code, x, y: x * y,
    "maximum": Code.maximum,
    "minimum": Code.minimum,
    "bitwise_and": lambda code, x, y: x & y,
    "bitwise_or": lambda code, x, y: x | y,
    "logical_and": lambda code, x, y: (x.differs(0) & y.differs(0)).to(x.dtype),
    "logical_or": lambda code, x, y: (x.differs(0) | y.differs(0)).to(x.dtype),
}


class Slices(NamedTuple):
    """At each point of a grid, `values[point]` goes with `table[point][*indices[point]]`.

    The arrays may be any views, and broadcast along the grid's axes.
    """

    table: np.ndarray  # [*grid, *dimensions]
    values: np.ndarray  # [*grid]
    indices: np.ndarray  # [*grid, a component for each dimension]
    # What an index out of range leads to: fail, skip, clamp, or skip_negative and else fail.
    stray: str = "fail"
    windows: Sequence[int] = ()  # for each component, the axis whose coordinate is added, or -1

    @property
    def dimensions(self) -> tuple[int, ...]:
        return self.table.shape[self.values.ndim :]

    @property
    def grid(self) -> tuple[int, ...]:
        shapes = zip(self.values.shape, self.table.shape, self.indices.shape, strict=False)
        return tuple(max(lengths) if all(lengths) else 0 for lengths in shapes)


class Indexed(Routine):
    """A gather's items are the points. A scatter has one item, and takes the points in turns."""

    action: str  # gather, replace, or one of OPERATIONS
    dtype: str
    is_single: bool  # a point has one value, not a run of them
    index_dtype: str
    stray: str
    is_flat: bool  # an index has one component, and no window

    class Record(NamedTuple):
        table: Address
        values: Address
        indices: Address
        axes: Address  # int64: the count, then the steps of the three arrays in bytes
        components: Address  # int64: the dimension, its step in bytes, and the window's axis
        rank: Integer
        depth: Integer
        component_step: Integer
        run: Integer  # bytes
        start: Integer = 0
        stop: Integer = 0

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        start, stop = (begin, end) if self.action == "gather" else (record.start, record.stop)
        point = code.variable(start)
        coordinates = code.stack(np.int64, 1 + _MOST_AXES) + 1
        coordinates[-1] = code.constant(0)
        last = record.rank - 1
        count, *steps = (record.axes.of(np.int64)[4 * last + field] for field in range(4))
        locate = self._locator(code, record, coordinates)
        with code.forever() as leave_if:
            leave_if(point.value >= stop)
            starts, first = _arrays_at(code, record, point.value, coordinates), coordinates[last]
            length = code.at_most(count - first, stop - point.value)
            with code.loop(0, length, once=True) as turn:
                table, values, index = (s + turn * n for s, n in zip(starts, steps, strict=True))
                if not self.is_flat:
                    coordinates[last] = first + turn
                offset, is_inside = locate(index)
                with code.when(is_inside):
                    self._act(code, table + offset, values, record.run)
            point.value += length

    def _locator(
        self, code: Code, record: Record, coordinates: Pointer
    ) -> Callable[[Pointer], tuple[Value, Value]]:
        """A function for an index's offset in the table, and whether it has one."""
        components = record.components.of(np.int64)
        if self.is_flat:
            dimension, step = components[0], components[1]
            return lambda index: self._offset(code, self._number(index), dimension, step)

        def locate(index: Pointer) -> tuple[Value, Value]:
            total = code.variable(code.constant(0))
            is_inside = code.variable(code.constant(1, bool))
            with code.loop(0, record.depth) as place:
                own = components + 3 * place
                number = self._number(index + place * record.component_step) + coordinates[own[2]]
                offset, fits = self._offset(code, number, own[0], own[1])
                total.value += offset
                is_inside.value &= fits
            return total.value, is_inside.value

        return locate

    def _number(self, index: Pointer) -> Value:
        return index.of(self.index_dtype).load().to(np.int64)

    def _offset(
        self, code: Code, number: Value, dimension: Value, step: Value
    ) -> tuple[Value, Value]:
        if self.stray == "clamp":
            return code.clamp(number, 0, dimension - 1) * step, code.constant(1, bool)
        fits = number.view(np.uint64) < dimension.view(np.uint64)
        if self.stray != "skip":
            with code.when(fits ^ 1 if self.stray == "fail" else number >= dimension):
                code.finish(1)
        return number * step, code.constant(1, bool) if self.stray == "fail" else fits

    def _act(self, code: Code, table: Pointer, values: Pointer, run: Value) -> None:
        table, values = table.of(self.dtype), values.of(self.dtype)
        if self.action in OPERATIONS:
            self._combine(code, table, values, run // table.dtype.itemsize)
            return
        target, source = (values, table) if self.action == "gather" else (table, values)
        if self.is_single:
            target.store(source.load())
        else:
            code.move(target, source, run)

    def _combine(self, code: Code, table: Pointer, values: Pointer, count: Value) -> None:
        def update(start: Value | int, lanes: int) -> None:
            old, new = (from_stored(code, (at + start).load(lanes)) for at in (table, values))
            table[start] = to_stored(code, OPERATIONS[self.action](code, old, new), self.dtype)

        if self.is_single:
            update(0, 1)
            return
        lanes = 4 * code.lanes // table.dtype.itemsize
        with code.loop(0, count & -lanes, lanes) as start:
            update(start, lanes)
        with code.loop(count & -lanes, count) as start:
            update(start, 1)


def _arrays_at(
    code: Code, record: Indexed.Record, point: Value, coordinates: Pointer
) -> list[Pointer]:
    """The table, values and indices at a point, whose coordinates are written down too."""
    rest, offsets = code.variable(point), [code.variable(code.constant(0)) for _ in range(3)]

    def move_along(place: Value | int, coordinate: Value) -> None:
        steps = [record.axes.of(np.int64)[4 * place + field] for field in (1, 2, 3)]
        coordinates[place] = coordinate
        for offset, step in zip(offsets, steps, strict=True):
            offset.value += coordinate * step

    with code.loop(1, record.rank) as from_end:
        place = record.rank - from_end
        count = record.axes.of(np.int64)[4 * place]
        coordinate, rest.value = rest.value % count, rest.value // count
        move_along(place, coordinate)
    move_along(0, rest.value)
    return [array + offset.value for array, offset in zip(record[:3], offsets, strict=True)]


def indexed_calls(budget: Budget, action: str, slices: Slices) -> list[Call]:
    """For a grid that is not empty."""
    table, values, indices, stray, windows = slices
    axes, run = _axes_and_run(slices)
    depth, points = indices.shape[-1], math.prod(axis[0] for axis in axes)
    components = zip(
        slices.dimensions, table.strides[values.ndim :], windows or [-1] * depth, strict=True
    )
    if action in OPERATIONS:
        action, dtype = _as_numbers(action, table.dtype)
    else:
        dtype = np.dtype(f"u{run if run in _SINGLE_MOVES else 1}")
    is_flat = depth == 1 and not windows
    routine = Indexed(action, dtype.name, run == dtype.itemsize, indices.dtype.name, stray, is_flat)
    tables = np.array(axes, np.int64), np.array(list(components), np.int64)
    record = Indexed.Record(
        table, values, indices, *tables, len(axes), depth, indices.strides[-1], run
    )
    is_far = depth and table.nbytes > _CACHED_BYTES
    cost = points * (4 + 4 * depth + run // 16 + (_MISS_COST if is_far else 0))
    if action == "gather":
        return [Call(routine, record, points, cost)]
    return in_turns(budget, Call(routine, record, 1, cost), points)


def _axes_and_run(slices: Slices) -> tuple[list[tuple[int, ...]], int]:
    """The rows of `Record.axes`. A last axis whose values lie side by side becomes the run."""
    grid, size = slices.grid, slices.table.itemsize
    strides = [
        tuple(step * (length > 1) for length, step in zip(a.shape, a.strides, strict=True))
        for a in slices[:3]
    ]
    counts, steps = (grid, strides) if slices.windows else merge_axes(grid, *strides)
    axes = list(zip(counts, *steps, strict=False))
    is_run = axes and axes[-1][1:] == (size, size, 0) and len(axes) - 1 not in slices.windows
    run = size * axes.pop()[0] if is_run and size * axes[-1][0] <= _LONGEST_RUN else size
    return axes or [(1, 0, 0, 0)], run


def _as_numbers(action: str, dtype: np.dtype) -> tuple[str, np.dtype]:
    """Truth values are bytes, and a complex sum is that of the parts."""
    if dtype.kind == "b":
        return {"add": "maximum"}.get(action, action), np.dtype(np.uint8)
    return action, np.finfo(dtype).dtype if dtype.kind == "c" else dtype
