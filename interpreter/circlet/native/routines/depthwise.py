"""Depthwise convolution, straight from the unpadded input.

A tile is `rows` neighbouring output pixels by `columns` vectors of channels. The filter is cut
into groups of `span` neighbouring taps, so that each loaded vector serves several pixels.
Weights are packed [block of channels][group][column][tap][lane].
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from circlet.native.backends.portable import Code
from circlet.native.flow import Variable
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.finish import Finish, Finisher
from circlet.native.values import Pointer, Value


@dataclass(frozen=True)
class Depthwise(Routine):
    """An item is one output row. The last block of channels overlaps the one before it."""

    source_dtype: str
    sum_dtype: str  # weights have it too; as int32 they are int16 with a zero upper half
    rows: int
    columns: int
    span: int
    stride: int
    finish: Finish
    is_narrow: bool  # fewer channels than lanes; the source must then be readable past its end

    class Record(NamedTuple):
        source: Address
        padding: Address  # one pixel that holds the zero point
        height: Integer
        width: Integer
        pixel_bytes: Integer
        stride_height: Integer
        groups: Address  # int64 (row, column) of each group's first tap, padding subtracted
        group_count: Integer
        weights: Address
        constants: Address
        limits: Address
        channel_count: Integer
        target: Address
        target_height: Integer
        target_width: Integer  # at least `rows`

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        width = self.columns * code.lanes
        block_count = (record.channel_count + (width - 1)) // width
        with code.loop(begin, end) as row:
            batch, y = row // record.target_height, row % record.target_height
            image = record.source + batch * record.height * record.width * record.pixel_bytes
            with code.loop(0, record.target_width, self.rows, once=True) as x:
                x = code.at_most(x, record.target_width - self.rows)
                corner = _Corner(image, y * record.stride_height, x * self.stride)
                with code.loop(0, block_count, once=True) as block:
                    self._tile(code, record, corner, row * record.target_width + x, block)

    def _tile(
        self, code: Code, record: Record, corner: "_Corner", pixel: Value, block: Value
    ) -> None:
        finisher = Finisher(code, self.finish, record.limits)
        width = self.columns * code.lanes
        channel = code.clamp(record.channel_count - width, 0, block * width)
        constant_bytes = self.columns * self.finish.constant_bytes(code.lanes)
        constants = record.constants + block * constant_bytes
        biases = [finisher.start(constants, c, self.sum_dtype) for c in range(self.columns)]
        sums = [[code.variable(bias) for bias in biases] for _ in range(self.rows)]
        weights = record.weights.of(self.sum_dtype)
        with code.loop(0, record.group_count, once=True) as group:
            sources = self._sources(code, record, corner, group, channel)
            taps = weights + (block * record.group_count + group) * (width * self.span)
            for column in range(self.columns):
                self._column(code, [row[column] for row in sums], sources, taps, column)
        target = record.target.of(self.finish.dtype) + channel
        finisher.store(
            [[total.value for total in row] for row in sums],
            constants,
            [target + (pixel + row) * record.channel_count for row in range(self.rows)],
            record.channel_count if self.is_narrow else None,
            code.constant(0),
        )

    def _sources(
        self, code: Code, record: Record, corner: "_Corner", group: Value, channel: Value
    ) -> dict[int, Pointer]:
        """Where each input pixel that a group reads is, or the padding in its place."""
        place = record.groups.of(np.int64) + 2 * group
        y, x = corner.y + place[0], corner.x + place[1]
        # As unsigned numbers, places before the image lie past it too.
        is_inside = y.view(np.uint64) < record.height.view(np.uint64)
        width = code.select(is_inside, record.width, 0).view(np.uint64)
        first = corner.image + (y * record.width + x) * record.pixel_bytes
        first = (first.of(self.source_dtype) + channel).of(np.uint8)
        used = {row * self.stride + tap for row in range(self.rows) for tap in range(self.span)}
        return {
            step: code.select(
                (x + step).view(np.uint64) < width,
                first + record.pixel_bytes * step,
                record.padding,
            ).of(self.source_dtype)
            for step in sorted(used)
        }

    def _column(
        self,
        code: Code,
        sums: list[Variable],
        sources: dict[int, Pointer],
        weights: Pointer,
        column: int,
    ) -> None:
        lanes = code.lanes
        weights += column * self.span * lanes
        taps = [(weights + tap * lanes).load(lanes) for tap in range(self.span)]
        for step, source in sources.items():
            values = (source + column * lanes).load(lanes).to(self.sum_dtype)
            for row, total in enumerate(sums):
                tap = step - row * self.stride
                if 0 <= tap < self.span and self.sum_dtype == "int32":
                    total.value = code.dot_pairs(total.value, values, taps[tap])
                elif 0 <= tap < self.span:
                    total.value = code.multiply_add(values, taps[tap], total.value)


class _Corner(NamedTuple):
    """The input pixel under a tile's first output pixel, before padding is subtracted."""

    image: Pointer
    y: Value
    x: Value
