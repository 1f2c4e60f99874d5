"""What a zero point of the weights adds to each pixel's sums, where bytes are multiplied."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.lanes import sum_each


class PixelTerms(Routine):
    """factor * the sum of each pixel's operands, as `Code.dot_dtype`.

    An item is as many pixels as there are lanes; `pixels` and `target` are padded to whole items.
    """

    flips_sign: bool

    class Record(NamedTuple):
        source: Address
        pixels: Address  # int32 offsets in bytes
        runs: Address  # int32 offsets in bytes
        run_count: Integer
        run_length: Integer
        factor: Integer
        target: Address

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        size = 4 * code.lanes
        with code.loop(begin, end) as item:
            pixels = record.pixels.of(np.int32) + item * code.lanes
            zero = code.constant(0, np.int32, code.lanes)
            totals = [code.variable(zero) for _ in range(code.lanes)]
            with code.loop(0, record.run_count, once=True) as run:
                source = record.source + record.runs.of(np.int32)[run]

                def add(start: Value, count: Value | None) -> None:
                    ones = code.keep(code.constant(1, np.int8, size), count, 0)
                    for pixel, total in enumerate(totals):
                        values = code.load(source + start + pixels[pixel], size, count)
                        values ^= 128 * self.flips_sign
                        total.value = code.dot_bytes(total.value, values, ones)

                code.sweep(record.run_length, size, add)
            terms = sum_each([total.value for total in totals]) * record.factor.to(np.int32)
            record.target.of(np.int32)[item * code.lanes] = terms
