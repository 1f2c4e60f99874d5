"""The maximum, mean or root mean square of each window, over its taps inside the image."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from circlet.native.backends.portable import Code
from circlet.native.routine import Address, Integer, Routine
from circlet.native.values import Pointer, Value


@dataclass(frozen=True)
class Pool(Routine):
    """An item is one output row."""

    dtype: str
    sum_dtype: str | None  # None takes the maximum
    is_quadratic: bool = False  # the root of the mean of the squares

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

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        image_size = record.height * record.width * record.channel_count
        with code.loop(begin, end) as row, code.loop(0, record.target_width) as x:
            image = record.source.of(self.dtype) + row // record.target_height * image_size
            rows = record.row_ranges.of(np.int64) + 2 * (row % record.target_height)
            columns = record.column_ranges.of(np.int64) + 2 * x
            window = rows[0], rows[1], columns[0], columns[1]
            target = record.target.of(self.dtype)
            target += (row * record.target_width + x) * record.channel_count
            limits = record.limits.of(self.dtype)
            lanes = 2 * code.lanes if self.sum_dtype else 4 * code.lanes // target.dtype.itemsize

            def pool(channel: Value, count: Value | None) -> None:
                result = self._window(code, record, image + channel, window, lanes, count)
                code.store(target + channel, code.clamp(result, limits[0], limits[1]), count)

            code.sweep(record.channel_count, lanes, pool)

    def _window(
        self,
        code: Code,
        record: Record,
        image: Pointer,
        window: tuple[Value, ...],
        lanes: int,
        count: Value | None,
    ) -> Value:
        top, bottom, left, right = window

        def tap(y: Value, x: Value) -> Value:
            return code.load(image + (y * record.width + x) * record.channel_count, lanes, count)

        start = code.constant(0, self.sum_dtype, lanes) if self.sum_dtype else tap(top, left)
        result = code.variable(start)
        with code.loop(top, bottom, once=True) as y, code.loop(left, right, once=True) as x:
            if self.is_quadratic:
                value = tap(y, x)
                result.value = code.multiply_add(value, value, result.value)
            elif self.sum_dtype:
                result.value += tap(y, x).to(self.sum_dtype)
            else:
                result.value = code.maximum(result.value, tap(y, x))
        if self.sum_dtype is None:
            return result.value
        mean = self._mean(code, result.value, (bottom - top) * (right - left))
        return code.apply("sqrt", mean) if self.is_quadratic else mean

    def _mean(self, code: Code, total: Value, taps: Value) -> Value:
        if total.dtype.kind == "f":
            return total / taps.to(total.dtype)
        # Halves go away from zero. At these sizes float64 divides exactly enough to truncate.
        half = (taps >> 1).to(total.dtype)
        biased = code.select(total < 0, total - half, total + half)
        return (biased.to(np.float64) / taps.to(np.float64)).to(np.int32).to(self.dtype)
