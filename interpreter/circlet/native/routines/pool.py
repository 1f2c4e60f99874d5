"""The maximum, mean or root mean square of each window, over its taps inside the image."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends import instruction_set
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.row_pieces import row_pieces


def pool_lanes(channel_count: int, dtype: str) -> int:
    """The largest power of two of channels that four vectors of `dtype` hold."""
    most = 16 * instruction_set().code.lanes // np.dtype(dtype).itemsize
    return min(1 << (channel_count.bit_length() - 1), most)


class Pool(Routine):
    """An item is a piece of an output row."""

    dtype: str
    sum_dtype: str | None  # None takes the maximum
    lanes: int  # at most the number of channels
    is_quadratic: bool = False  # the root of the mean of the squares
    is_in_turns: bool = False  # as in `turns.py`, where a turn is a tap; for very large windows

    class Record(NamedTuple):
        source: Address
        height: Integer
        width: Integer
        channel_count: Integer
        row_ranges: Address  # int64 (start, stop) for each output row; never empty
        column_ranges: Address
        limits: Address  # low and high, in the tensors' type
        target: Address
        target_height: Integer
        target_width: Integer
        piece: Integer
        start: Integer = 0
        stop: Integer = 0
        carried: Address = None  # each window's sum or maximum so far, [pixel][vector][lane]

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        image_size = record.height * record.width * record.channel_count
        limits = [record.limits.of(self.dtype)[side] for side in (0, 1)]
        last = record.channel_count - self.lanes
        with row_pieces(code, begin, end, record.piece, record.target_width) as (row, first, stop):
            image = record.source.of(self.dtype) + row // record.target_height * image_size
            rows = record.row_ranges.of(np.int64) + 2 * (row % record.target_height)
            top, bottom = rows[0], rows[1]
            with code.loop(first, stop, once=True) as x:
                columns = record.column_ranges.of(np.int64) + 2 * x
                window = top, bottom, columns[0], columns[1]
                pixel = row * record.target_width + x
                target = record.target.of(self.dtype) + pixel * record.channel_count
                with code.loop(0, record.channel_count, self.lanes, once=True) as start:
                    channel = code.at_most(start, last)  # the last vector overlaps, and so is whole
                    padded = (record.channel_count + (self.lanes - 1)) & -self.lanes
                    place = pixel * padded + start
                    result = self._window(code, record, image + channel, window, place)
                    target[channel] = code.clamp(result, *limits)

    def _window(
        self, code: Code, record: Record, image: Pointer, window: tuple[Value, ...], place: Value
    ) -> Value:
        top, bottom, left, right = window

        def tap(y: Value, x: Value) -> Value:
            return (image + (y * record.width + x) * record.channel_count).load(self.lanes)

        start = code.constant(0, self.sum_dtype, self.lanes) if self.sum_dtype else tap(top, left)
        result = code.variable(start)
        if self.is_in_turns:
            carried, width = record.carried.of(start.dtype) + place, right - left
            with code.when(record.start > 0):
                result.value = carried.load(self.lanes)
            turns = record.start, code.at_most(record.stop, (bottom - top) * width)
            with (
                row_pieces(code, *turns, code.constant(1), width) as (y, first, stop),
                code.loop(first, stop) as x,
            ):
                result.value = self._take(code, result.value, tap(top + y, left + x))
            carried.store(result.value)
        else:
            with code.loop(top, bottom, once=True) as y, code.loop(left, right, once=True) as x:
                result.value = self._take(code, result.value, tap(y, x))
        if self.sum_dtype is None:
            return result.value
        mean = self._mean(code, result.value, (bottom - top) * (right - left))
        return code.apply("sqrt", mean) if self.is_quadratic else mean

    def _take(self, code: Code, result: Value, tap: Value) -> Value:
        if self.is_quadratic:
            return code.multiply_add(tap, tap, result)
        return result + tap.to(self.sum_dtype) if self.sum_dtype else code.maximum(result, tap)

    def _mean(self, code: Code, total: Value, taps: Value) -> Value:
        if total.dtype.kind == "f":
            return total / taps.to(total.dtype)
        # Halves go away from zero. At these sizes float64 divides exactly enough to truncate.
        half = (taps >> 1).to(total.dtype)
        biased = code.select(total < 0, total - half, total + half)
        return (biased.to(np.float64) / taps.to(np.float64)).to(np.int32).to(self.dtype)
