"""Matrix products and convolutions, as one routine with no im2col.

An output pixel's operands lie at `source + pixels[pixel] + steps[step]`. A step is as many
neighbouring values as one lane multiplies at once. Weights are packed
[block of channels][step][channel][value of the step].
"""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.flow import Variable
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.epilogue import Epilogue, EpilogueWriter


class Products(NamedTuple):
    """How a lane multiplies and adds."""

    group: int  # values in a step
    source_dtype: str
    weight_dtype: str
    sum_dtype: str


FLOATS = Products(1, "float32", "float32", "float32")


class Dense(Routine):
    """An item is one block of channels for one chunk of pixels."""

    products: Products
    rows: int  # pixels in a tile
    columns: int  # vectors of channels in a tile
    epilogue: Epilogue
    is_ragged: bool  # the last block is not full
    flips_sign: bool = False  # turns int8 into uint8 or back, on the way
    has_pixel_terms: bool = False
    # Above 1: a tile's pixels are neighbours, and a step covers so many neighbouring taps, so that
    # each loaded operand serves several pixels. Its weights are [tap][channel][value].
    span: int = 1

    class Record(NamedTuple):
        source: Address
        pixels: Address  # int32 offsets in bytes
        pixel_count: Integer  # at least `rows`
        chunk: Integer  # pixels in an item, a multiple of `rows`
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

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.loop(begin, end) as item:
            block, first = item % record.block_count, item // record.block_count * record.chunk
            stop = code.at_most(first + record.chunk, record.pixel_count)
            with code.loop(first, stop, self.rows, once=True) as pixel:
                # The last tile overlaps the one before it rather than being partial.
                self._tile(code, record, block, code.at_most(pixel, record.pixel_count - self.rows))

    def _tile(self, code: Code, record: Record, block: Value, pixel: Value) -> None:
        epilogue = EpilogueWriter(code, self.epilogue, record.limits)
        width = self.columns * code.lanes
        constant_bytes = self.columns * self.epilogue.constant_bytes(code.lanes)
        constants = record.constants + block * constant_bytes
        sums = self._start(code, record, epilogue, constants, pixel)
        offsets = record.pixels.of(np.int32) + pixel
        sources = [record.source + offsets[row] for row in range(self.rows)]
        sources += [sources[-1] + record.pixel_bytes * tap for tap in range(1, self.span)]
        step_size = self.span * width * self.products.group
        weights = record.weights.of(self.products.weight_dtype)
        weights += block * record.step_count * step_size
        with code.loop(0, record.step_count, once=True) as step:
            offset = record.steps.of(np.int32)[step]
            self._step(code, sums, [row + offset for row in sources], weights + step * step_size)
        target = (record.target.of(self.epilogue.dtype) + block * width).of(np.uint8)
        epilogue.store(
            [[total.value for total in row] for row in sums],
            constants,
            [target + (pixel + row) * record.target_stride for row in range(self.rows)],
            record.channel_count - block * width if self.is_ragged else None,
            record.residual.address() - record.target.address(),
        )

    def _start(
        self, code: Code, record: Record, epilogue: EpilogueWriter, constants: Pointer, pixel: Value
    ) -> list[list[Variable]]:
        dtype = self.products.sum_dtype
        biases = [epilogue.start(constants, column, dtype) for column in range(self.columns)]
        if not self.has_pixel_terms:
            return [[code.variable(bias) for bias in biases] for _ in range(self.rows)]
        terms = [record.pixel_terms.of(np.int32)[pixel + row] for row in range(self.rows)]
        return [[code.variable(bias + term) for bias in biases] for term in terms]

    def _step(
        self, code: Code, sums: list[list[Variable]], sources: list[Pointer], weights: Pointer
    ) -> None:
        size = code.lanes * self.products.group
        vectors = [(weights + i * size).load(size) for i in range(self.span * self.columns)]
        for place, source in enumerate(sources):
            if self.products.group == 1:
                operand = source.of(self.products.source_dtype).load()
            else:
                operand = source.of(np.int32).load().spread(code.lanes)
            if self.flips_sign:
                operand = operand ^ -0x7F7F7F80  # the top bit of each byte
            for number, vector in enumerate(vectors):
                tap, column = divmod(number, self.columns)
                if 0 <= place - tap < self.rows:
                    total = sums[place - tap][column]
                    total.value = self._multiply_add(code, total.value, operand, vector)

    def _multiply_add(self, code: Code, total: Value, operand: Value, weights: Value) -> Value:
        if self.products.group == 4:
            return code.dot_bytes(total, operand, weights)
        if self.products.group == 2:
            return code.dot_pairs(total, operand, weights.to(np.int16))
        return code.multiply_add(weights.to(total.dtype), operand.to(total.dtype), total)
