"""A convolution of stride 1 by minimal filtering, straight from the unpadded input.

The output is cut into patches. Each input channel of a patch is transformed to a few positions,
each position is a matrix product of its own, and the sums are transformed to the patch's pixels.
The rows of a Dense tile are patches here. An item takes a chunk of them at a time through its own
workspace, which so stays in the cache:

- operands [tile][vector of input channels][position][row][lane]
- sums [tile][position][row][column][lane], for one block of output channels
- results [pixel][column][lane], of one patch

Weights are packed [block][position], and then as for Dense.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.flow import Variable
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.dense import Dense
from circlet.native.routines.epilogue import EpilogueWriter
from circlet.native.routines.minimal_filter import MinimalFilter

_Transform = Callable[[Code, Sequence[Value]], list[Value]]


class _Patch(NamedTuple):
    """Where its first output pixel is."""

    image: Value
    y: Value
    x: Value


class Winograd(Routine):
    """An item is a range of blocks of channels for a range of patches.

    The transforms spread an infinity or NaN over a whole patch, so such a patch is summed again
    tap by tap.
    """

    dense: Dense
    down: MinimalFilter
    across: MinimalFilter
    source_dtype: str
    source_lanes: int  # at most the source's channels; the last vector overlaps the one before it

    class Record(NamedTuple):
        source: Address
        padding: Address  # one pixel that holds the zero point
        height: Integer
        width: Integer
        depth: Integer
        top: Integer  # padding
        left: Integer
        patch_count: Integer
        chunk: Integer  # patches, a multiple of the tile's rows
        item_patches: Integer
        item_blocks: Integer
        workspace: Address
        workspace_bytes: Integer  # of one item
        sums_offset: Integer  # in bytes; the operands come first, and the results last
        results_offset: Integer
        steps: Address  # int32 offsets in bytes, among a tile's operands
        step_count: Integer
        weights: Address
        plain_weights: Address  # as for Dense; floats only
        constants: Address
        limits: Address
        block_count: Integer
        channel_count: Integer
        target: Address
        target_height: Integer
        target_width: Integer
        target_stride: Integer  # from pixel to pixel, in bytes
        residual: Address

    @property
    def positions(self) -> int:
        return self.down.size * self.across.size

    @property
    def operand_pitch(self) -> int:
        """From position to position. An odd count of vectors spreads them over the cache."""
        return (self.dense.tile.rows | 1) * self.source_lanes

    def sum_pitch(self, lanes: int) -> int:
        return (self.dense.tile.rows * self.dense.tile.columns | 1) * lanes

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        ranges = (record.block_count + record.item_blocks - 1) // record.item_blocks
        with code.loop(begin, end) as item:
            own = record._replace(workspace=record.workspace + item * record.workspace_bytes)
            start, low = item // ranges * record.item_patches, item % ranges * record.item_blocks
            stop = code.at_most(start + record.item_patches, record.patch_count)
            high = code.at_most(low + record.item_blocks, record.block_count)
            with code.loop(start, stop, record.chunk, once=True) as first:
                count = code.at_most(stop - first, record.chunk)
                tiles = (count + (self.dense.tile.rows - 1)) // self.dense.tile.rows
                with code.loop(0, tiles * self.dense.tile.rows, once=True) as number:
                    # The last patch fills up its tile.
                    patch = self._patch(own, first + code.at_most(number, count - 1))
                    self._transform_inputs(code, own, patch, number)
                with code.loop(low, high, once=True) as block:
                    self._multiply(code, own, tiles, block)
                    with code.loop(0, count, once=True) as number:
                        self._finish(code, own, self._patch(own, first + number), number, block)

    def _patch(self, record: Record, number: Value) -> _Patch:
        height, width = self.down.outputs, self.across.outputs
        rows = ((record.target_height + (height - 1)) // height).to(np.uint32)
        columns = ((record.target_width + (width - 1)) // width).to(np.uint32)
        row, column = number.to(np.uint32) // columns, number.to(np.uint32) % columns
        places = row // rows, row % rows * height, column * width
        return _Patch(*(place.to(np.int64) for place in places))

    def _pixels(
        self, code: Code, record: Record, patch: _Patch, height: int, width: int
    ) -> Iterator[list[Pointer]]:
        """Row by row, the pixels from a patch's first tap on, or the padding in their place."""
        top, left = patch.y - record.top, patch.x - record.left
        corner = record.source.of(self.source_dtype)
        corner += ((patch.image * record.height + top) * record.width + left) * record.depth
        # As unsigned numbers, places before the image lie past it too.
        inside = [(left + x).view(np.uint64) < record.width.view(np.uint64) for x in range(width)]
        for y in range(height):
            is_inside = (top + y).view(np.uint64) < record.height.view(np.uint64)
            row = corner + record.width * record.depth * y
            yield [
                code.select(is_inside & inside[x], row + record.depth * x, record.padding)
                for x in range(width)
            ]

    def _operands(self, record: Record, tile: Value) -> Pointer:
        vectors = (record.depth + (self.source_lanes - 1)) // self.source_lanes
        operands = record.workspace.of(self.dense.products.source_dtype)
        return operands + tile * vectors * (self.positions * self.operand_pitch)

    def _sums(self, code: Code, record: Record, tile: Value) -> Pointer:
        sums = (record.workspace + record.sums_offset).of(self.dense.products.sum_dtype)
        return sums + tile * (self.positions * self.sum_pitch(code.lanes))

    def _transform_inputs(self, code: Code, record: Record, patch: _Patch, number: Value) -> None:
        lanes, rows = self.source_lanes, self.dense.tile.rows
        dtype = self.dense.products.source_dtype
        pixels = list(self._pixels(code, record, patch, self.down.size, self.across.size))
        first = self._operands(record, number // rows) + number % rows * lanes
        with code.loop(0, record.depth, lanes, once=True) as start:
            channel = code.at_most(start, record.depth - lanes)
            operands = first + start * (self.positions * self.operand_pitch // lanes)
            inputs = (
                ([(pixel + channel).load(lanes).to(dtype) for pixel in row]) for row in pixels
            )
            transforms = self.down.transform_inputs, self.across.transform_inputs
            for y, x, value in _along_both_axes(code, inputs, *transforms):
                (operands + (y * self.across.size + x) * self.operand_pitch).store(value)

    def _multiply(self, code: Code, record: Record, tiles: Value, block: Value) -> None:
        dense, lanes = self.dense, code.lanes
        step_size = dense.tile.columns * lanes * dense.products.group
        with code.loop(0, self.positions, once=True) as position:
            weights = record.weights.of(dense.products.weight_dtype)
            weights += (block * self.positions + position) * record.step_count * step_size
            with code.loop(0, tiles, once=True) as tile:
                operands = self._operands(record, tile) + position * self.operand_pitch
                sums = self._zeros(code, dense.tile.rows)
                with code.loop(0, record.step_count, once=True) as step:
                    offset = record.steps.of(np.int32)[step]
                    first = (operands.of(np.uint8) + offset).of(operands.dtype)
                    sources = [first + row * self.source_lanes for row in range(dense.tile.rows)]
                    dense.step(code, sums, sources, weights + step * step_size)
                _store(sums, self._sums(code, record, tile) + position * self.sum_pitch(lanes))

    def _zeros(self, code: Code, rows: int) -> list[list[Variable]]:
        zero = code.constant(0, self.dense.products.sum_dtype, code.lanes)
        return [[code.variable(zero) for _ in range(self.dense.tile.columns)] for _ in range(rows)]

    def _finish(
        self, code: Code, record: Record, patch: _Patch, number: Value, block: Value
    ) -> None:
        rows, width = self.dense.tile.rows, self.dense.tile.columns * code.lanes
        sums = self._sums(code, record, number // rows) + number % rows * width
        results = (record.workspace + record.results_offset).of(sums.dtype)
        doubt = code.variable(code.constant(0, sums.dtype, code.lanes))
        with code.loop(0, width, code.lanes, once=True) as column:
            values = self._transform_sums(code, sums + column, results + column)
            while len(values) > 1:
                values = [*values[2:], values[0] + values[1]]
            doubt.value += values[0] - values[0]  # NaN unless all are finite
        if sums.dtype.kind == "f":
            total = code.reduce(doubt.value, Value.__add__)
            with code.when(total.differs(total)):
                self._sum_plainly(code, record, patch, block, results)
        self._store_patch(code, record, patch, block, results)

    def _transform_sums(self, code: Code, sums: Pointer, results: Pointer) -> list[Value]:
        lanes, size, pitch = code.lanes, self.across.size, self.sum_pitch(code.lanes)
        rows = (
            [(sums + (y * size + x) * pitch).load(lanes) for x in range(size)]
            for y in range(self.down.size)
        )
        transforms, values = (self.down.transform_products, self.across.transform_products), []
        for y, x, value in _along_both_axes(code, rows, *transforms):
            values.append(_divided_exactly(value, self.down.scale * self.across.scale))
            results[(y * self.across.outputs + x) * self.dense.tile.columns * lanes] = values[-1]
        return values

    def _sum_plainly(
        self, code: Code, record: Record, patch: _Patch, block: Value, results: Pointer
    ) -> None:
        pixels, width = self.across.outputs, self.dense.tile.columns * code.lanes
        taps = self.down.taps * self.across.taps
        with code.loop(0, self.down.outputs, once=True) as y:
            sums = self._zeros(code, pixels)
            with code.loop(0, taps, once=True) as tap:
                down, across = tap // self.across.taps, tap % self.across.taps
                moved = _Patch(patch.image, patch.y + y + down, patch.x + across)
                [sources] = self._pixels(code, record, moved, 1, pixels)
                weights = record.plain_weights.of(np.float32)
                weights += (block * taps + tap) * record.depth * width
                with code.loop(0, record.depth, once=True) as channel:
                    operands = [source + channel for source in sources]
                    self.dense.step(code, sums, operands, weights + channel * width)
            _store(sums, results + y * (pixels * width))

    def _store_patch(
        self, code: Code, record: Record, patch: _Patch, block: Value, results: Pointer
    ) -> None:
        dense, lanes, pixels = self.dense, code.lanes, self.across.outputs
        width = dense.tile.columns * lanes
        epilogue = EpilogueWriter(code, dense.epilogue, record.limits)
        constants = epilogue.of_block(record.constants, block, dense.tile.columns)
        target = (record.target.of(dense.epilogue.dtype) + block * width).of(np.uint8)
        # At the right edge, the last pixel takes the place of those past it.
        places = [code.at_most(record.target_width - patch.x - 1, x) for x in range(pixels)]
        height = code.at_most(record.target_height - patch.y, self.down.outputs)
        with code.loop(0, height, once=True) as y:
            row = patch.image * record.target_height + patch.y + y
            first = row * record.target_width + patch.x
            biases = epilogue.biases(constants, dense.tile.columns, results.dtype.name)
            sources = [results + (y * pixels + x) * width for x in places]
            epilogue.store(
                [[(s + c * lanes).load(lanes) + b for c, b in enumerate(biases)] for s in sources],
                constants,
                [target + (first + x) * record.target_stride for x in places],
                record.channel_count - block * width if dense.is_ragged else None,
                record.residual.address() - record.target.address(),
            )


def _along_both_axes(
    code: Code, rows: Iterator[list[Value]], down: _Transform, across: _Transform
) -> Iterator[tuple[int, int, Value]]:
    halfway = [list(map(code.scheduling_barrier, across(code, row))) for row in rows]
    for x, column in enumerate(zip(*halfway, strict=True)):
        for y, value in enumerate(down(code, column)):
            yield y, x, code.scheduling_barrier(value)


def _divided_exactly(value: Value, divisor: int) -> Value:
    """An int32 multiple may have wrapped: only its power of two takes bits from the quotient."""
    if divisor == 1:
        return value
    twos = divisor & -divisor
    return (value * pow(divisor // twos, -1, 2**32)) >> (twos.bit_length() - 1)


def _store(sums: list[list[Variable]], target: Pointer) -> None:
    for number, total in enumerate(total.value for row in sums for total in row):
        target[number * total.lanes] = total
