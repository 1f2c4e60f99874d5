"""Bilinear resizing, in two flat passes so that few channels still fill the vectors.

The output is cut into upright strips. Going down one, each source row that is needed is stretched
to the strip's width once, on the stack, and each output row blends two of those.
"""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Call, Integer, Routine
from circlet.native.routines.tail_load import load_within

NARROW_PIXEL = 4
_STRIP_BYTES = 8192  # of one stretched row, all planes together
_SLACK_BYTES = 64  # a pixel's last vector is stored whole


class Taps(NamedTuple):
    """For each output along an axis: its two neighbours, at most one apart, and their weights."""

    low: np.ndarray
    high: np.ndarray
    low_weight: np.ndarray
    high_weight: np.ndarray

    def neighbours(self) -> np.ndarray:
        return np.stack([self.low, self.high], 1)

    def weights(self, dtype: str) -> np.ndarray:
        return np.stack([self.low_weight, self.high_weight], 1).astype(dtype)


class Bilinear(Routine):
    """An item is one output row of one strip. Integer sums end with a rounding shift."""

    dtype: str
    sum_dtype: str
    is_narrow: bool  # a pixel has at most NARROW_PIXEL channels

    class Record(NamedTuple):
        source: Address
        target: Address
        strips: Address  # int32: first column, column count, first channel, channel count
        rows: Address  # int32 (low, high) for each output row of every image
        row_weights: Address  # likewise, in the sums' type
        columns: Address
        column_weights: Address
        row_count: Integer
        channel_count: Integer
        source_size: Integer
        source_row_size: Integer
        target_row_size: Integer
        shift: Integer

    @property
    def plane_count(self) -> int:
        return 1

    @property
    def strip_size(self) -> int:
        """In elements."""
        return _STRIP_BYTES // self.plane_count // np.dtype(self.sum_dtype).itemsize

    def stretch(self, code: Code, pair: list[Value], weights: list[Value]) -> list[Value]:
        """What each plane keeps of a left and a right neighbour."""
        return [code.multiply_add(pair[0], weights[0], pair[1] * weights[1])]

    def blend(
        self, code: Code, pair: list[list[Value]], weights: list[Value], shift: Value
    ) -> Value:
        """The results, from the planes of an upper and a lower neighbour."""
        (total,) = self.stretch(code, [planes[0] for planes in pair], weights)
        if total.dtype.kind == "f":
            return total
        if total.dtype.kind == "i":  # halves go away from zero
            total += total >> (8 * total.dtype.itemsize - 1)
        shift = shift.to(total.dtype)
        return ((total + (1 << (shift - 1))) >> shift).to(self.dtype)

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        # Two neighbouring source rows differ in parity, which so picks the slot of each.
        slot_size = self.plane_count * self._plane_size
        slots = code.stack(self.sum_dtype, 2 * slot_size)
        held = code.stack(np.int64, 2)
        held.store(code.constant(-1, np.int64, 2))
        with code.loop(begin, end) as item:
            number, row = item // record.row_count, item % record.row_count
            strip = [record.strips.of(np.int32)[4 * number + i].to(np.int64) for i in range(4)]
            neighbours = record.rows.of(np.int32) + 2 * row
            with code.loop(0, 2, once=True) as side:
                y = neighbours[side].to(np.int64)
                with code.when(held[y & 1].differs(number << 32 | y)):
                    held[y & 1] = number << 32 | y
                    self._stretch_row(code, record, strip, y, slots + (y & 1) * slot_size)
            pair = [slots + (neighbours[side] & 1) * slot_size for side in (0, 1)]
            self._blend_row(code, record, strip, row, pair)

    @property
    def _plane_size(self) -> int:
        return self.strip_size + _SLACK_BYTES // np.dtype(self.sum_dtype).itemsize

    def _lanes(self, code: Code) -> int:
        return 4 * code.lanes // np.dtype(self.sum_dtype).itemsize

    def _stretch_row(
        self, code: Code, record: Record, strip: list[Value], y: Value, slot: Pointer
    ) -> None:
        first_column, column_count, first_channel, channel_count = strip
        source = record.source.of(self.dtype)
        lanes = NARROW_PIXEL if self.is_narrow else self._lanes(code)
        origin = y * record.source_row_size + first_channel
        with code.loop(0, column_count, once=True) as x:
            entries = [2 * (first_column + x) + side for side in (0, 1)]
            starts = [origin + record.columns.of(np.int32)[at].to(np.int64) for at in entries]
            weights = [record.column_weights.of(self.sum_dtype)[at].spread(lanes) for at in entries]
            with code.loop(0, 1 if self.is_narrow else channel_count, lanes, once=True) as channel:
                pair = [
                    load_within(code, source, record.source_size, start + channel, lanes)
                    for start in starts
                ]
                planes = self.stretch(code, [side.to(self.sum_dtype) for side in pair], weights)
                for number, plane in enumerate(planes):
                    slot[x * channel_count + channel + number * self._plane_size] = plane

    def _blend_row(
        self, code: Code, record: Record, strip: list[Value], row: Value, slots: list[Pointer]
    ) -> None:
        first_column, column_count, first_channel, channel_count = strip
        target = record.target.of(self.dtype) + row * record.target_row_size
        target += first_column * record.channel_count + first_channel
        lanes = self._lanes(code)
        weights = [record.row_weights.of(self.sum_dtype)[2 * row + side] for side in (0, 1)]
        offsets = [number * self._plane_size for number in range(self.plane_count)]

        def blend(start: Value, count: Value | None) -> None:
            pair = [[(slot + start + offset).load(lanes) for offset in offsets] for slot in slots]
            code.store(target + start, self.blend(code, pair, weights, record.shift), count)

        code.sweep(column_count * channel_count, lanes, blend)


class OrderedBilinear(Bilinear):
    """uint8 through float32, where every product and sum must round as LiteRT's does."""

    @property
    def plane_count(self) -> int:
        return 4

    def stretch(self, code: Code, pair: list[Value], weights: list[Value]) -> list[Value]:
        return [*pair, *weights]

    def blend(
        self, code: Code, pair: list[list[Value]], weights: list[Value], shift: Value
    ) -> Value:
        first, second, third, fourth = (
            pair[down][across] * weights[down] * pair[0][2 + across]
            for across in (0, 1)
            for down in (0, 1)
        )
        return (first + second + third + fourth + 0.5).to(np.int32).to(self.dtype)


def bilinear_call(
    routine: Bilinear, target: np.ndarray, source: np.ndarray, down: Taps, across: Taps, shift: int
) -> Call:
    """For contiguous NHWC arrays. An integer `shift` is at least 1."""
    batch, height, width, channel_count = source.shape
    rows = np.add.outer(np.arange(batch) * height, down.neighbours()).reshape(-1, 2)
    strips = _cut_strips(target.shape[2], channel_count, routine.strip_size)
    record = Bilinear.Record(
        source=source,
        target=target,
        strips=strips,
        rows=rows.astype(np.int32),
        row_weights=np.tile(down.weights(routine.sum_dtype), (batch, 1)),
        columns=(across.neighbours() * channel_count).astype(np.int32),
        column_weights=across.weights(routine.sum_dtype),
        row_count=len(rows),
        channel_count=channel_count,
        source_size=source.size,
        source_row_size=width * channel_count,
        target_row_size=target.shape[2] * channel_count,
        shift=shift,
    )
    return Call(routine, record, len(strips) * len(rows), target.size // 4)


def _cut_strips(width: int, channel_count: int, size: int) -> np.ndarray:
    """Each is contiguous in a row: whole pixels, or else a part of one."""
    columns, channels = max(size // channel_count, 1), min(size, channel_count)
    x, channel = (grid.ravel() for grid in np.mgrid[:width:columns, :channel_count:channels])
    counts = np.minimum(width - x, columns), np.minimum(channel_count - channel, channels)
    return np.stack([x, counts[0], channel, counts[1]], 1).astype(np.int32)
