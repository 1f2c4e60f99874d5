"""Rows of floats times weights of 8, 4 or 2 bits, which stay packed as the file packs them.

Weights are [block of channels][word][channel], where a word is 32 bits of one channel's weights,
each as an unsigned field. Shifts and masks take a word apart in registers.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import cycle
from operator import add
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.flow import Variable
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.dense import each_tile
from circlet.native.routines.epilogue import Epilogue, EpilogueWriter

STRETCH = 32  # values; rows are whole stretches, and so are the blocks that share a scale
_CHAINS = 8  # independent sums that keep the multipliers busy
_PREFETCH_BYTES = 2048

_Sums = list[list[Variable]]


class Fields(NamedTuple):
    """How a word meets the operands. Each element of their width is cut into fields."""

    bits: int
    operand: str  # "int8", "int16" or "float32"
    offset: int  # what a field holds where the weight is 0

    @property
    def per_element(self) -> int:
        return 8 * np.dtype(self.operand).itemsize // self.bits

    @property
    def operand_order(self) -> list[int]:
        """Of a stretch: in each word's worth, those that meet one field are neighbours."""
        places = np.arange(STRETCH).reshape(self.bits, -1, self.per_element)
        return places.swapaxes(1, 2).ravel().tolist()

    def split(self, words: Value) -> Iterator[Value]:
        elements = words.view(np.uint16 if self.operand == "int16" else np.uint32)
        mask = ((1 << self.bits) - 1) * (0x01010101 if self.operand == "int8" else 1)
        for shift in range(0, self.per_element * self.bits, self.bits):
            is_whole = shift + self.bits == 8 * elements.dtype.itemsize or self.per_element == 1
            field = elements >> shift if shift else elements
            yield (field if is_whole else field & mask).view(np.int32)


class NarrowProduct(Routine):
    """An item is one block of channels for one chunk of rows."""

    fields: Fields
    rows: int  # in a tile
    columns: int  # vectors of channels in a block
    epilogue: Epilogue
    is_ragged: bool  # the last block is not full
    scale_dtype: str
    is_blockwise: bool  # integer operands then have a scale for each stretch, and not each row

    class Record(NamedTuple):
        operands: Address  # floats, or what QuantizeRows made of them
        operand_stride: Integer  # in bytes
        parameters: Address  # of QuantizeRows
        row_count: Integer  # at least `rows`
        chunk: Integer  # rows in an item, a multiple of `rows`
        weights: Address
        scales: Address  # [block of channels][group][channel]
        # Shaped like the scales. For float operands the fields' zero points, as float32.
        # For integers that are not blockwise the sum of each channel's weights, as int32.
        zeros: Address
        group_count: Integer  # of weights in a channel that share a scale
        group_words: Integer
        constants: Address
        limits: Address
        block_count: Integer
        channel_count: Integer
        target: Address
        target_stride: Integer  # in bytes
        residual: Address = None

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with each_tile(code, record, record.row_count, self.rows, begin, end) as (block, first, _):
            _TileWriter(self, code, record, block, first).write()


class _TileWriter:
    def __init__(
        self,
        routine: NarrowProduct,
        code: Code,
        record: NarrowProduct.Record,
        block: Value,
        first: Value,
    ) -> None:
        self.routine, self.code, self.record, self.fields = routine, code, record, routine.fields
        self.block = block
        self.rows = [first + row for row in range(routine.rows)]
        self.width = routine.columns * code.lanes
        self.words = record.group_count * record.group_words
        self.operands = [record.operands + row * record.operand_stride for row in self.rows]
        self.weights = record.weights.of(np.int32) + self.block * self.words * self.width
        self.has_short_sums = self.fields.operand == "int8" and not code.dot_dtype

    def write(self) -> None:
        record, columns = self.record, self.routine.columns
        if self.fields.operand == "float32":
            sums = self._floats()
        else:
            sums = self._by_stretch() if self.routine.is_blockwise else self._by_row()
        epilogue = EpilogueWriter(self.code, self.routine.epilogue, record.limits)
        constants = epilogue.of_block(record.constants, self.block, columns)
        biases = epilogue.biases(constants, columns, "float32")
        target = record.target + self.block * (4 * self.width)
        epilogue.store(
            [[bias + total for bias, total in zip(biases, row, strict=True)] for row in sums],
            constants,
            [target + row * record.target_stride for row in self.rows],
            record.channel_count - self.block * self.width if self.routine.is_ragged else None,
            record.residual.address() - record.target.address(),
        )

    def _floats(self) -> list[list[Value]]:
        code, record = self.code, self.record
        tiles = self._tiles(np.float32, self.fields.per_element)
        with code.loop(0, record.group_count, once=True) as group:
            scales, zeros = self._scales(group), self._of_group(record.zeros.of(np.float32), group)
            first = group * record.group_words
            with code.loop(first, first + record.group_words, once=True) as word:
                for (fields, operands), tile in zip(self._steps(word, 1), cycle(tiles)):
                    parts = zip(fields, zeros, scales, strict=True)
                    real = [(field.to(np.float32) - zero) * scale for field, zero, scale in parts]
                    self._accumulate(tile, real, operands)
        return _merged(tiles)

    def _by_row(self) -> list[list[Value]]:
        code, record = self.code, self.record
        unrolled = self.fields.bits if self.has_short_sums or len(self.rows) == 1 else 1
        tiles = self._tiles(np.int32, 1 if self.has_short_sums else unrolled)
        with code.loop(0, self.words, unrolled, once=True) as word:
            self._add_words(tiles, word, unrolled)
        scales, totals = self._scales(0), self._of_group(record.zeros.of(np.int32), 0)
        results = []
        for row, sums in zip(self.rows, _merged(tiles), strict=True):
            parameters = record.parameters.of(np.int32) + row * 3
            scale, excess, zero = parameters[0].view(np.float32), parameters[1], parameters[2]
            exact = (own + excess - zero * total for own, total in zip(sums, totals, strict=True))
            pairs = zip(exact, scales, strict=True)
            results.append([total.to(np.float32) * (scale * own) for total, own in pairs])
        return results

    def _by_stretch(self) -> list[list[Value]]:
        code, record, words = self.code, self.record, self.fields.bits
        [totals] = self._tiles(np.float32, 1)
        pairs = self.words // words * 2
        parameters = [record.parameters.of(np.int32) + row * pairs for row in self.rows]
        with code.loop(0, record.group_count, once=True) as group:
            first = group * record.group_words
            with code.loop(first, first + record.group_words, words, once=True) as word:
                own = [row + (word >> (words.bit_length() - 1)) * 2 for row in parameters]
                tile = [[code.variable(p[1].spread(code.lanes)) for _ in totals[0]] for p in own]
                self._add_words([tile], word, words)
                scales = self._scales(group)
                for row, sums, pair in zip(totals, tile, own, strict=True):
                    factor = pair.of(np.float32)[0]
                    for total, part, scale in zip(row, sums, scales, strict=True):
                        real = part.value.to(np.float32) * scale
                        added = code.multiply_add(real, factor, total.value)
                        total.value = code.scheduling_barrier(added)
        return _merged([totals])

    def _add_words(self, tiles: list[_Sums], first: Value, count: int) -> None:
        """The products of a stretch of narrow fields fit 16 bits, and are widened only once."""
        code = self.code
        sums = self._tiles(np.int32, 1) if self.has_short_sums else tiles
        for (fields, operands), tile in zip(self._steps(first, count), cycle(sums)):
            self._accumulate(tile, fields, operands)
        if self.has_short_sums:
            ones = code.constant(1, np.int16, 2 * code.lanes)
            for row, shorts in zip(tiles[0], sums[0], strict=True):
                for total, short in zip(row, shorts, strict=True):
                    total.value = code.dot_pairs(total.value, short.value, ones)

    def _steps(self, first: Value, count: int) -> Iterator[tuple[list[Value], list[Pointer]]]:
        """For each field of so many words: its vector in each column, and each row's operands."""
        lanes, fields = self.code.lanes, self.fields
        weights = self.weights + first * self.width
        operands = [row.of(np.int32) + first * fields.per_element for row in self.operands]
        for word in range(count):
            starts = range(word * self.width, (word + 1) * self.width, lanes)
            for start in starts:
                if start % 16 == 0:  # a cache line
                    self.code.prefetch(weights + (start + _PREFETCH_BYTES // 4))
            columns = [fields.split((weights + start).load(lanes)) for start in starts]
            for place, vectors in enumerate(zip(*columns, strict=True), word * fields.per_element):
                yield list(vectors), [row + place for row in operands]

    def _accumulate(self, tile: _Sums, weights: list[Value], operands: list[Pointer]) -> None:
        for row, pointer in zip(tile, operands, strict=True):
            operand = pointer.of(weights[0].dtype).load().spread(self.code.lanes)
            for total, vector in zip(row, weights, strict=True):
                added = self._multiply_add(total.value, vector, operand)
                total.value = self.code.scheduling_barrier(added)

    def _multiply_add(self, total: Value, weights: Value, operand: Value) -> Value:
        code = self.code
        if self.fields.operand == "float32":
            return code.multiply_add(weights, operand, total)
        if self.fields.operand == "int16":
            return code.dot_pairs(total, weights, operand)
        if self.has_short_sums:
            return (total.view(np.int16) + code.byte_pairs(weights, operand)).view(np.int32)
        return code.dot_bytes(total, weights, operand)

    def _tiles(self, dtype: type, most: int) -> list[_Sums]:
        """Zeros. Small tiles come in several copies, which take turns."""
        zero, columns = self.code.constant(0, dtype, self.code.lanes), self.routine.columns
        copies = max(min(_CHAINS // (len(self.rows) * columns), most), 1)
        return [
            [[self.code.variable(zero) for _ in range(columns)] for _ in self.rows]
            for _ in range(copies)
        ]

    def _scales(self, group: Value | int) -> list[Value]:
        stored = self._of_group(self.record.scales.of(self.routine.scale_dtype), group)
        return [scales.to(np.float32) for scales in stored]

    def _of_group(self, array: Pointer, group: Value | int) -> list[Value]:
        array += (self.block * self.record.group_count + group) * self.width
        lanes = self.code.lanes
        return [(array + start).load(lanes) for start in range(0, self.width, lanes)]


def _merged(tiles: list[_Sums]) -> list[list[Value]]:
    return [
        [reduce(add, [part.value for part in parts]) for parts in zip(*rows, strict=True)]
        for rows in zip(*tiles, strict=True)
    ]
