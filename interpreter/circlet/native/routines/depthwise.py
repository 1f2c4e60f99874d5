"""Depthwise convolution, straight from the unpadded input.

A tile is `rows` neighbouring output pixels by `columns` vectors of channels. The filter is cut
into groups of `span` neighbouring taps, so that each loaded vector serves several pixels.
In integers a group may also cover `depth` rows of the filter: one in each byte of a lane with
`dot_bytes`, or else one in each half.
Weights are packed [block of channels][group][column][tap][lane].
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.flow import Variable
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.epilogue import Epilogue, EpilogueWriter
from circlet.native.routines.row_pieces import row_pieces


class _Corner(NamedTuple):
    """A place in the image or outside it, and the address that it would have."""

    pixel: Pointer
    y: Value
    x: Value


class Depthwise(Routine):
    """An item is a piece of an output row. The last block of channels overlaps the one before."""

    source_dtype: str
    sum_dtype: str  # weights have it too; an int32 holds up to four int8 or two int16
    rows: int
    columns: int
    span: int
    depth: int
    stride: int
    margins: tuple[int, int]  # how many of a group's first and last pixels may be padding
    epilogue: Epilogue
    is_narrow: bool  # fewer channels than lanes; the source must then be readable past its end

    class Record(NamedTuple):
        source: Address
        padding: Address  # the zero point, in as many pixels as a group's row has
        height: Integer
        width: Integer
        pixel_bytes: Integer
        stride_height: Integer
        dilation_height: Integer
        # int64: the row and column of each group's first tap, less the padding, and their offset
        groups: Address
        group_count: Integer
        weights: Address
        constants: Address
        limits: Address
        channel_count: Integer
        target: Address
        target_height: Integer
        target_width: Integer  # at least `rows`
        piece: Integer  # a multiple of `rows`

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        width = self.columns * code.lanes
        block_count = (record.channel_count + (width - 1)) // width
        with row_pieces(code, begin, end, record.piece, record.target_width) as (row, first, stop):
            batch, y = row // record.target_height, row % record.target_height
            top = y * record.stride_height
            line = record.source + (batch * record.height + top) * record.width * record.pixel_bytes
            with code.loop(first, stop, self.rows, once=True) as x:
                x = code.at_most(x, record.target_width - self.rows)
                corner = _Corner(line + x * self.stride * record.pixel_bytes, top, x * self.stride)
                with code.loop(0, block_count, once=True) as block:
                    self._tile(code, record, corner, row * record.target_width + x, block)

    def _tile(
        self, code: Code, record: Record, corner: _Corner, pixel: Value, block: Value
    ) -> None:
        epilogue = EpilogueWriter(code, self.epilogue, record.limits)
        width = self.columns * code.lanes
        channel = code.clamp(record.channel_count - width, 0, block * width)
        constants = epilogue.of_block(record.constants, block, self.columns)
        biases = epilogue.biases(constants, self.columns, self.sum_dtype)
        sums = [[code.variable(bias) for bias in biases] for _ in range(self.rows)]
        weights = record.weights.of(self.sum_dtype)
        first = (corner.pixel.of(self.source_dtype) + channel).of(np.uint8)
        row_bytes = record.dilation_height * record.width * record.pixel_bytes
        with code.loop(0, record.group_count, once=True) as group:
            place = record.groups.of(np.int64) + 3 * group
            moved, rows = _Corner(first + place[2], corner.y + place[0], corner.x + place[1]), []
            for _ in range(self.depth):
                rows.append(self._row(code, record, moved))
                moved = _Corner(moved.pixel + row_bytes, moved.y + record.dilation_height, moved.x)
            taps = weights + (block * record.group_count + group) * (width * self.span)
            self._group(code, sums, rows, taps)
        target = record.target.of(self.epilogue.dtype) + channel
        epilogue.store(
            [[total.value for total in row] for row in sums],
            constants,
            [target + (pixel + row) * record.channel_count for row in range(self.rows)],
            record.channel_count if self.is_narrow else None,
            code.constant(0),
        )

    def _row(self, code: Code, record: Record, corner: _Corner) -> Callable[[int], Pointer]:
        """Gives a function for the row's nth pixel from the corner, or the padding in its place."""
        # As unsigned numbers, places before the image lie past it too.
        is_inside = corner.y.view(np.uint64) < record.height.view(np.uint64)
        first = code.select(is_inside, corner.pixel, record.padding)
        count = (self.rows - 1) * self.stride + self.span

        def pixel(step: int) -> Pointer:
            address = first + record.pixel_bytes * step
            if not self.margins[0] <= step < count - self.margins[1]:
                is_within = (corner.x + step).view(np.uint64) < record.width.view(np.uint64)
                address = code.select(is_within, address, record.padding)
            return address.of(self.source_dtype)

        return pixel

    def _group(
        self,
        code: Code,
        sums: list[list[Variable]],
        rows: list[Callable[[int], Pointer]],
        weights: Pointer,
    ) -> None:
        lanes = code.lanes
        taps = [(weights + i * lanes).load(lanes) for i in range(self.columns * self.span)]
        uses: dict[int, list[tuple[list[Variable], int]]] = {}
        for row, tap in product(range(self.rows), range(self.span)):
            uses.setdefault(row * self.stride + tap, []).append((sums[row], tap))
        for step, users in sorted(uses.items()):
            for column, values in enumerate(self._operands(code, [row(step) for row in rows])):
                for totals, tap in users:
                    total, weight = totals[column], taps[column * self.span + tap]
                    total.value = code.scheduling_barrier(
                        self._multiply_add(code, total.value, values, weight)
                    )

    def _operands(self, code: Code, sources: list[Pointer]) -> Iterator[Value]:
        """One pixel's vector for each column."""
        width = self.columns * code.lanes
        if self.depth > 1 and not code.dot_dtype:
            order = [lane + row * code.lanes for lane in range(code.lanes) for row in (0, 1)]
            for start in range(0, width, code.lanes):
                upper, lower = ((row + start).load(code.lanes) for row in sources)
                yield upper.shuffle(order, lower).to(np.int16).view(np.int32)
            return
        if self.depth == 1:
            for start in range(0, width, code.lanes):
                yield (sources[0] + start).load(code.lanes).to(self.sum_dtype)
            return
        for start in range(0, width, 2 * code.lanes):
            rows = [(row + start).load(min(2 * code.lanes, width - start)) for row in sources]
            for quads in code.interleave_bytes(rows):
                yield quads if self.source_dtype == code.dot_dtype else quads ^ -128

    def _multiply_add(self, code: Code, total: Value, values: Value, weights: Value) -> Value:
        if self.depth > 1 and code.dot_dtype:
            return code.dot_bytes(total, values, weights)
        if self.sum_dtype == "int32":
            return code.dot_pairs(total, values, weights)
        return code.multiply_add(values, weights, total)
