"""The loop that all element-wise routines share, with broadcasting."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.memory import merge_axes
from circlet.native.routine import Address, Call, Integer, Routine
from circlet.native.variant import Variant

_PIECE = 8192  # elements in an item, at most, unless rows must stay whole
_CARRIERS = {"bool": "uint8", "float16": "uint16"}  # what such elements travel as

Layout = tuple[tuple[int, ...], tuple[int, ...], np.dtype]  # an array's shape, strides and type


class Function(Variant):
    """What `Map` applies. It takes vectors of `lanes`, or of as few as the back end's."""

    cost = 2  # rough vector instructions for each vector

    def lanes(self, code: Code) -> int:
        return code.lanes

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        """Load what is constant, and give the function from operands to result."""
        raise NotImplementedError


class Formula(NamedTuple):
    """A function with its constants."""

    function: Function
    parameters: np.ndarray | None = None


class Map(Routine):
    """In a row, each array is contiguous or one repeated value.

    An item is a piece of a long row, or a block of short ones.
    """

    function: Function
    dtypes: tuple[str, ...]  # of the target, then of each operand
    is_repeated: tuple[bool, ...]  # likewise

    @property
    def Record(self) -> Any:
        return record_type(len(self.dtypes))

    def emit(self, code: Code, record: Any, begin: Value, end: Value) -> None:
        grid, count = record.grid.of(np.int64), len(self.dtypes)
        length, piece, rows, block, axes = (grid[i] for i in range(5))
        row_steps = [grid[5 + i] for i in range(count)]
        do_row = self.prepare_row(code, record)
        with code.loop(begin, end) as item:
            rest = code.variable(item)
            # How far the item lies along its row, down the rows, and in each array's bytes.
            distances = [code.variable(code.constant(0)) for _ in range(2 + count)]
            with code.loop(0, axes) as number:
                axis = grid + 5 + count + number * (3 + count)
                place, rest.value = rest.value % axis[0], rest.value // axis[0]
                for i, distance in enumerate(distances):
                    distance.value += place * axis[1 + i]
            along, down, *offsets = (distance.value for distance in distances)
            starts = [array + offset for array, offset in zip(record[2:], offsets, strict=False)]
            size = code.at_most(length - along, piece)
            with code.loop(0, code.at_most(rows - down, block), once=True) as row:
                places = zip(starts, row_steps, self.dtypes, strict=True)
                do_row([(start + row * step).of(dtype) for start, step, dtype in places], size)

    def prepare_row(self, code: Code, record: Any) -> Callable[[Sequence[Pointer], Value], None]:
        """Give what does one row, from where each array's starts and its length."""
        lanes, function = self.function.lanes(code), self.function.prepare(code, record.parameters)

        def do_row(arrays: Sequence[Pointer], length: Value) -> None:
            target, *operands = arrays
            repeated = {i: value.spread(lanes) for i, value in self.repeated(operands).items()}

            def apply(start: Value, count: Value | None) -> None:
                values = [
                    repeated[i] if i in repeated else code.load(operand + start, lanes, count)
                    for i, operand in enumerate(operands)
                ]
                code.store(target + start, function(*values).spread(lanes), count)

            code.sweep(length, lanes, apply)

        return do_row

    def repeated(self, operands: Sequence[Pointer]) -> dict[int, Value]:
        """The operands that have one value for a whole row, by position."""
        return {i: operand.load() for i, operand in enumerate(operands) if self.is_repeated[1 + i]}


@functools.cache
def record_type(count: int, *integers: str) -> Any:
    """For so many arrays."""
    names = ["grid", "parameters", *(f"array_{number}" for number in range(count))]
    return NamedTuple("Record", [*((n, Address) for n in names), *((n, Integer) for n in integers)])


class Grid(NamedTuple):
    """How `Map` walks a set of arrays."""

    # int64: the row's length and its piece's, the rows and a block's, the number of axes of items;
    # each array's bytes from row to row; then for each axis its count, and how far one step moves.
    table: np.ndarray
    items: int
    dtypes: tuple[str, ...]
    is_repeated: tuple[bool, ...]
    rows: int
    length: int


def grid_of(arrays: Sequence[np.ndarray], row_length: int | None = None) -> Grid:
    """For a target and its operands. With a `row_length`, the last axis stays one whole row."""
    return _grid(tuple([(a.shape, a.strides, a.dtype) for a in arrays]), row_length)


@functools.lru_cache(1024)
def _grid(layouts: tuple[Layout, ...], row_length: int | None) -> Grid:
    counts, steps = _axes(layouts, row_length)
    *outer, rows, length = counts
    piece = row_length or _PIECE
    block = max(_PIECE // max(length, 16), 1)
    axes = [
        (-(-length // piece), piece, 0, *(step[-1] * piece for step in steps)),
        (-(-rows // block), 0, block, *(step[-2] * block for step in steps)),
        *((outer[i], 0, 0, *(step[i] for step in steps)) for i in reversed(range(len(outer)))),
    ]
    items, axes = math.prod(axis[0] for axis in axes), [axis for axis in axes if axis[0] > 1]
    header = length, piece, rows, block, len(axes), *(step[-2] for step in steps)
    table = np.array([*header, *(number for axis in axes for number in axis)], np.int64)
    table.flags.writeable = False
    dtypes = tuple(carrier_of(dtype) for _, _, dtype in layouts)
    is_repeated = tuple(step[-1] == 0 for step in steps)
    return Grid(table, items, dtypes, is_repeated, rows, length)


def _axes(layouts: Sequence[Layout], row_length: int | None) -> tuple[list[int], list[list[int]]]:
    """At least two, and each array's bytes along them. The last has no gaps."""
    shape, sizes = layouts[0][0], [dtype.itemsize for _, _, dtype in layouts]
    strides = [
        (0,) * (len(shape) - len(own)) + tuple([s * (n > 1) for n, s in zip(own, by, strict=True)])
        for own, by, _ in layouts
    ]
    counts, steps = merge_axes(shape[:-1] if row_length else shape, *strides)
    if row_length:
        along = [own[-1] for own in strides] if row_length > 1 else sizes
        counts, steps = [*counts, row_length], [[*s, x] for s, x in zip(steps, along, strict=True)]
    elif not counts or any(s[-1] not in (0, size) for s, size in zip(steps, sizes, strict=True)):
        counts, steps = [*counts, 1], [[*s, size] for s, size in zip(steps, sizes, strict=True)]
    return ([1, *counts], [[0, *s] for s in steps]) if len(counts) == 1 else (counts, steps)


@functools.cache
def carrier_of(dtype: np.dtype) -> str:
    """The type that functions see such elements as."""
    return _CARRIERS.get(dtype.name, dtype.name)


def map_call(
    function: Function,
    target: np.ndarray,
    operands: Sequence[np.ndarray],
    parameters: np.ndarray | None = None,
) -> Call:
    """target = function(*operands), for views that broadcast to the target."""
    grid = grid_of((target, *operands))
    routine = Map(function, grid.dtypes, grid.is_repeated)
    record = routine.Record(grid.table, parameters, target, *operands)
    vectors = target.size // max(min(grid.length, 16), 1)
    return Call(routine, record, grid.items, vectors * function.cost)
