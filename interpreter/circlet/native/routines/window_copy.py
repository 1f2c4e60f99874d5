"""A copy from or to a window of an array, at a position that only the run knows."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from circlet.budget import Budget
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.memory import byte_runs, grid_offsets
from circlet.native.routine import Address, Call, Integer, Routine

# A position out of range is clamped, or fails, or first counts from the end if it is negative.
Bounds = Literal["clamp", "check", "wrap"]


class WindowCopy(Routine):
    """An item is a run of contiguous bytes."""

    position_dtype: str
    bounds: Bounds
    is_update: bool  # from the piece into the whole

    class Record(NamedTuple):
        whole: Address
        piece: Address
        positions: Address
        axes: Address  # int64, for each position: the axis's stride, and the last valid position
        axis_count: Integer
        starts: Address  # int64 offsets (whole, piece) of each item
        run: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        shift = code.variable(code.constant(0))
        with code.loop(0, record.axis_count) as number:
            axis = record.axes.of(np.int64) + 2 * number
            with code.when(axis[1] >= 0):
                position = record.positions.of(self.position_dtype)[number].to(np.int64)
                shift.value += self._bounded(code, position, axis[1]) * axis[0]
        with code.loop(begin, end) as item:
            starts = record.starts.of(np.int64) + 2 * item
            ends = record.whole + (shift.value + starts[0]), record.piece + starts[1]
            code.move(*(ends if self.is_update else ends[::-1]), record.run)

    def _bounded(self, code: Code, position: Value, last: Value) -> Value:
        if self.bounds == "clamp":
            return code.clamp(position, 0, last)
        if self.bounds == "wrap":
            position = code.select(position < 0, position + last + 1, position)
        with code.when((position < 0) | (position > last)):
            code.finish(1)
        return position


def window_call(
    budget: Budget,
    whole: np.ndarray,
    piece: np.ndarray,
    positions: np.ndarray,
    bounds: Bounds,
    is_update: bool,
    axes: Sequence[int | None] | None = None,
) -> Call:
    """`whole` and `piece` are views of one rank, and the piece fits in the whole.

    `axes` has the axis of each position, or None to ignore it; by default they are the first ones.
    """
    table = [
        (0, -1) if axis is None else (whole.strides[axis], whole.shape[axis] - piece.shape[axis])
        for axis in (range(positions.size) if axes is None else axes)
    ]
    counts, steps, run = byte_runs(whole, piece)
    starts = np.stack([grid_offsets(budget, tuple(counts), tuple(step)) for step in steps], 1)
    record = WindowCopy.Record(
        whole, piece, positions, np.array(table, np.int64), len(table), starts, run
    )
    routine = WindowCopy(positions.dtype.name, bounds, is_update)
    return Call(routine, record, len(starts), len(starts) * (16 + run // 32))
