"""A copy that changes the last axis, in tiles that are transposed in registers."""

from typing import NamedTuple

import numpy as np

from circlet.budget import Budget
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value, concatenate
from circlet.native.memory import grid_offsets, merge_axes
from circlet.native.routine import Address, Call, Integer, Routine

_TILE_SIDES = {1: 16, 2: 8, 4: 8, 8: 4}  # by the bytes of an element
_LEAST_SIDE = 4


class TransposeTiles(Routine):
    """An item is a strip of tiles, whose last overlaps. Steps count elements.

    A tile is square, or has all of the source's few rows, and is then contiguous in the target.
    """

    itemsize: int
    rows: int
    columns: int

    class Record(NamedTuple):
        target: Address
        source: Address
        starts: Address  # int64 offsets (target, source) of each item
        target_stride: Integer  # between rows
        source_stride: Integer
        last: Integer  # where in a strip the last tile starts
        target_step: Integer  # along a strip
        source_step: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        dtype, starts = f"u{self.itemsize}", record.starts.of(np.int64)
        with code.loop(begin, end) as item:
            target = record.target.of(dtype) + starts[item * 2]
            source = record.source.of(dtype) + starts[item * 2 + 1]
            with code.loop(0, record.last + self.columns, self.columns) as place:
                at = code.at_most(place, record.last)
                corners = target + at * record.target_step, source + at * record.source_step
                self._tile(record, *corners)

    def _tile(self, record: Record, target: Pointer, source: Pointer) -> None:
        height, width = self.rows, self.columns
        rows = [(source + record.source_stride * row).load(width) for row in range(height)]
        if height < width:
            joined = concatenate((rows * 2)[:_LEAST_SIDE])
            target.store(joined.shuffle(_interleaving(height, width)))
            return
        # Each perfect shuffle moves one bit of a value's row number into its column number.
        order = _interleaving(2, width)
        for _ in range(width.bit_length() - 1):
            pairs = zip(rows[: width // 2], rows[width // 2 :], strict=True)
            rows = [a.shuffle(half, b) for a, b in pairs for half in (order[:width], order[width:])]
        for number, row in enumerate(rows):
            (target + record.target_stride * number).store(row)


def _interleaving(rows: int, columns: int) -> list[int]:
    return [row * columns + column for column in range(columns) for row in range(rows)]


def transpose_call(budget: Budget, target: np.ndarray, source: np.ndarray) -> Call | None:
    """From a transposed view into contiguous rows. None where a strided copy is as good."""
    size = target.itemsize
    strides = (tuple(stride // size for stride in array.strides) for array in (target, source))
    counts, (to, start) = merge_axes(target.shape, *strides)
    if size not in _TILE_SIDES or 1 not in start[:-1] or to[-1] != 1 or start[-1] == 1:
        return None
    axis = start.index(1)
    height, width, target_stride, source_stride = counts[-1], counts[axis], to[axis], start[-1]
    is_flat = height == target_stride < _LEAST_SIDE
    room = width if is_flat else min(height, width)
    if room < _LEAST_SIDE:
        return None
    side = min(_TILE_SIDES[size], 1 << (room.bit_length() - 1))
    # A side of the matrix: its length, and its step in the target and in the source.
    down, across = (height, 1, source_stride), (width, target_stride, 1)
    short, long = (down, across) if is_flat or height < width else (across, down)
    strips = np.minimum(np.arange(0, short[0], side), max(short[0] - side, 0))
    outer_counts, *outer_steps = ((*n[:axis], *n[axis + 1 : -1]) for n in (counts, to, start))
    offsets = [
        np.add.outer(grid_offsets(budget, outer_counts, steps), strips * step).ravel()
        for steps, step in zip(outer_steps, short[1:], strict=True)
    ]
    record = TransposeTiles.Record(
        target=target,
        source=source,
        starts=np.stack(offsets, 1),
        target_stride=target_stride,
        source_stride=source_stride,
        last=long[0] - side,
        target_step=long[1],
        source_step=long[2],
    )
    routine = TransposeTiles(size, height if is_flat else side, side)
    return Call(routine, record, len(offsets[0]), target.size // 2)
