"""A padded copy of an image, in the type that a product reads."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine


class Stage(Routine):
    """An item is one row of the target. Lengths count elements.

    Between int8 and uint8 the sign bit flips, which moves every value by 128.
    """

    source_dtype: str
    target_dtype: str

    class Record(NamedTuple):
        source: Address
        height: Integer
        length: Integer
        target: Address
        target_height: Integer
        target_length: Integer
        top: Integer
        left: Integer
        padding: Integer  # its value, in the target's type

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.loop(begin, end) as row:
            batch, y = row // record.target_height, row % record.target_height - record.top
            target = record.target.of(self.target_dtype) + row * record.target_length
            with code.either((y >= 0) & (y < record.height)) as (inside, outside):
                with inside:
                    source = record.source.of(self.source_dtype)
                    source += (batch * record.height + y) * record.length
                    right = record.left + record.length
                    self._fill(code, target, record.left, record.padding)
                    self._convert(code, target + record.left, source, record.length)
                    self._fill(code, target + right, record.target_length - right, record.padding)
                with outside:
                    self._fill(code, target, record.target_length, record.padding)

    def _fill(self, code: Code, target: Pointer, length: Value, padding: Value) -> None:
        lanes = 4 * code.lanes // target.dtype.itemsize
        vector = padding.to(target.dtype).spread(lanes)
        code.sweep(length, lanes, lambda start, count: code.store(target + start, vector, count))

    def _convert(self, code: Code, target: Pointer, source: Pointer, length: Value) -> None:
        lanes = 4 * code.lanes // target.dtype.itemsize
        flips_sign = {source.dtype, target.dtype} == {np.dtype(np.int8), np.dtype(np.uint8)}

        def convert(start: Value, count: Value | None) -> None:
            values = code.load(source + start, lanes, count).to(target.dtype)
            code.store(target + start, values ^ -128 if flips_sign else values, count)

        code.sweep(length, lanes, convert)
