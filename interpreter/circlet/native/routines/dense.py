"""Matrix products and convolutions, as one routine with no im2col.

An output pixel's operands lie at `source + pixels[pixel] + steps[step]`. A step is as many
neighbouring values as one lane multiplies at once. Weights are packed
[block of channels][step][channel][value of the step].
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.flow import Variable
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.epilogue import Epilogue, EpilogueWriter
from circlet.native.routines.lanes import sum_neighbours


class Products(NamedTuple):
    """How a lane multiplies and adds."""

    group: int  # values in a step
    source_dtype: str
    weight_dtype: str
    sum_dtype: str


FLOATS = Products(1, "float32", "float32", "float32")


class Tile(NamedTuple):
    """The sums that are held in registers."""

    rows: int  # pixels
    columns: int  # vectors
    # Above 1: the pixels are neighbours, and a step covers so many neighbouring taps, so that
    # each loaded operand serves several pixels. Its weights are [tap][channel][value].
    span: int = 1
    # Above 1: so many neighbouring lanes share a channel, and a step is as many times as long.
    # That fills the vectors of a layer with few channels. The lanes are added up at the end.
    fold: int = 1
    # 1, or `fold`: the epilogue takes so many neighbouring pixels as one with all their channels.
    joined: int = 1

    @property
    def result_columns(self) -> int:
        return -(-self.columns * self.joined // self.fold)


class Dense(Routine):
    """An item is one block of channels for one chunk of pixels."""

    products: Products
    tile: Tile
    epilogue: Epilogue
    is_ragged: bool  # the last block is not full
    flips_sign: bool = False  # turns int8 into uint8 or back, on the way
    has_pixel_terms: bool = False
    # Each step fetches a little of the next block's weights. Otherwise a block's first tile waits
    # for memory, and its other tiles leave it idle.
    prefetches: bool = False

    class Record(NamedTuple):
        source: Address
        pixels: Address  # int32 offsets in bytes
        pixel_count: Integer  # at least the tile's rows
        chunk: Integer  # pixels in an item, a multiple of the tile's rows
        steps: Address  # int32 offsets in bytes
        step_count: Integer
        weights: Address
        constants: Address
        limits: Address
        block_count: Integer
        channel_count: Integer
        target: Address
        target_stride: Integer  # in bytes
        pixel_bytes: Integer  # from a pixel of the source to its neighbour
        residual: Address = None
        pixel_terms: Address = None  # an int32 for each pixel, added to all of its sums
        prefetch_bytes: Integer = 0  # in each step

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        tiles = each_tile(code, record, record.pixel_count, self.tile.rows, begin, end)
        with tiles as (block, pixel, number):
            self._tile(code, record, block, pixel, number)

    def _tile(self, code: Code, record: Record, block: Value, pixel: Value, number: Value) -> None:
        tile, dtype = self.tile, self.products.sum_dtype
        epilogue = EpilogueWriter(code, self.epilogue, record.limits)
        width = tile.result_columns * code.lanes
        constants = epilogue.of_block(record.constants, block, tile.result_columns)
        biases = partial(epilogue.biases, constants, tile.result_columns, dtype)

        if tile.fold == 1:
            sums = self._add_up(code, record, block, pixel, number, biases())
        else:
            zeros = [code.constant(0, dtype, code.lanes)] * tile.columns
            folded, last = self._add_up(code, record, block, pixel, number, zeros), biases()
            sums = [list(map(Value.__add__, row, last)) for row in self._unfolded(folded)]
        target = (record.target.of(self.epilogue.dtype) + block * width).of(np.uint8)
        epilogue.store(
            sums,
            constants,
            [
                target + (pixel + row) * record.target_stride
                for row in range(0, tile.rows, tile.joined)
            ],
            record.channel_count - block * width if self.is_ragged else None,
            record.residual.address() - record.target.address(),
        )

    def _add_up(
        self,
        code: Code,
        record: Record,
        block: Value,
        pixel: Value,
        number: Value,
        starts: list[Value],
    ) -> list[list[Value]]:
        tile = self.tile
        sums = [self._start(code, record, pixel + row, starts) for row in range(tile.rows)]
        offsets = record.pixels.of(np.int32) + pixel
        sources = [record.source + offsets[row] for row in range(tile.rows)]
        sources += [sources[-1] + record.pixel_bytes * tap for tap in range(1, tile.span)]
        step_size = tile.span * tile.columns * code.lanes * self.products.group
        weights = record.weights.of(self.products.weight_dtype)
        weights += block * record.step_count * step_size
        ahead = (weights + record.step_count * step_size).of(np.uint8)
        ahead += number * record.step_count * record.prefetch_bytes
        with code.loop(0, record.step_count, once=True) as step:
            if self.prefetches:
                code.prefetch(ahead + step * record.prefetch_bytes, is_urgent=False)
            offset = record.steps.of(np.int32)[step]
            self.step(code, sums, [row + offset for row in sources], weights + step * step_size)
        return [[total.value for total in row] for row in sums]

    def _start(
        self, code: Code, record: Record, pixel: Value, starts: list[Value]
    ) -> list[Variable]:
        if self.has_pixel_terms:
            term = record.pixel_terms.of(np.int32)[pixel]
            if self.tile.fold > 1:  # only a channel's first lane takes it
                term &= code.vector(
                    [-(i % self.tile.fold == 0) for i in range(code.lanes)], np.int32
                )
            starts = [start + term for start in starts]
        return list(map(code.variable, starts))

    def step(
        self, code: Code, sums: list[list[Variable]], sources: list[Pointer], weights: Pointer
    ) -> None:
        """Add one step's products to `sums[row][column]`."""
        size, columns = code.lanes * self.products.group, self.tile.columns
        vectors = [(weights + i * size).load(size) for i in range(self.tile.span * columns)]
        for place, source in enumerate(sources):
            operand = self._operand(code, source)
            for number, vector in enumerate(vectors):
                tap, column = divmod(number, columns)
                if 0 <= place - tap < len(sums):
                    total = sums[place - tap][column]
                    total.value = code.scheduling_barrier(
                        self._multiply_add(code, total.value, operand, vector)
                    )

    def _operand(self, code: Code, source: Pointer) -> Value:
        fold, is_single = self.tile.fold, self.products.group == 1
        operand = source.of(self.products.source_dtype if is_single else np.int32).load(fold)
        if fold > 1:
            operand = operand.shuffle([lane % fold for lane in range(code.lanes)])
        elif not is_single:
            operand = operand.spread(code.lanes)
        return operand ^ -0x7F7F7F80 if self.flips_sign else operand  # the top bit of each byte

    def _multiply_add(self, code: Code, total: Value, operand: Value, weights: Value) -> Value:
        if self.products.group == 4:
            return code.dot_bytes(total, operand, weights)
        if self.products.group == 2:
            return code.dot_pairs(total, operand, weights.to(np.int16))
        return code.multiply_add(weights.to(total.dtype), operand.to(total.dtype), total)

    def _unfolded(self, sums: list[list[Value]]) -> Iterator[list[Value]]:
        """The epilogue's rows, with one lane for each channel."""
        for first in range(0, len(sums), self.tile.joined):
            vectors = [vector for row in sums[first : first + self.tile.joined] for vector in row]
            yield sum_neighbours(vectors, self.tile.fold)


@contextmanager
def each_tile(
    code: Code, record: Any, row_count: Value, rows: int, begin: Value, end: Value
) -> Iterator[tuple[Value, Value, Value]]:
    """For items that are one of the record's `block_count` blocks for a `chunk` of rows.

    Yields the block, a tile's first row, and the tile's place in its chunk.
    """
    with code.loop(begin, end) as item:
        block, first = item % record.block_count, item // record.block_count * record.chunk
        stop = code.at_most(first + record.chunk, row_count)
        with code.loop(first, stop, rows, once=True) as row:
            # The last tile overlaps the one before it rather than being partial.
            yield block, code.at_most(row, row_count - rows), (row - first) // rows
