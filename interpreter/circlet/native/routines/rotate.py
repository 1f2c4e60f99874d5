"""Rotary position embedding, and the step that puts its results into a decoder's caches."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.routine import Address, Integer, Routine

_BLOCK = 32  # onert reads the caches in blocks of so many rows


class Rotate(Routine):
    """An item is a row, each of whose values turns together with its twin in the other half."""

    class Record(NamedTuple):
        target: Address
        source: Address
        sines: Address
        cosines: Address
        rows: Address  # int64 offsets of each row in those four, in bytes
        half: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.loop(begin, end) as row:
            offsets = record.rows.of(np.int64) + row * 4
            target, *operands = ((record[i] + offsets[i]).of(np.float32) for i in range(4))

            def turn(start: Value, count: Value | None) -> None:
                (first, sine, cosine), (second, other_sine, other_cosine) = (
                    [code.load(operand + place, code.lanes, count) for operand in operands]
                    for place in (start, start + record.half)
                )
                code.store(target + start, first * cosine - second * sine, count)
                other = second * other_cosine + first * other_sine
                code.store(target + start + record.half, other, count)

            code.sweep(record.half, code.lanes, turn)


class FillCaches(Routine):
    """Writes a row of keys and one of values. Fails if the position is outside the caches.

    It also limits two ThinProducts to the rows that are seen from there.
    """

    index_dtype: str

    class Record(NamedTuple):
        position: Address
        length: Integer
        row_bytes: Integer
        key: Address
        key_cache: Address
        value: Address
        value_cache: Address
        depth: Integer
        sizes: Address  # int64: depth, rows, depth

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        place, size = record.position.of(self.index_dtype).load().to(np.int64), record.row_bytes
        with code.when((place < 0) | (place >= record.length)):
            code.finish(1)
        code.move(record.key_cache + place * size, record.key, size)
        code.move(record.value_cache + place * size, record.value, size)
        sizes = record.sizes.of(np.int64)
        sizes[0] = sizes[2] = record.depth
        sizes[1] = code.at_most((place + (_BLOCK + 1)) & -_BLOCK, record.length)
