"""What a zero point of the weights adds to each pixel's sums, where bytes are multiplied."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value, concatenate
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.lanes import sum_neighbours


class PixelTerms(Routine):
    """factor * the sum of each pixel's operands, as `Code.dot_dtype`.

    An item is as many pixels as there are lanes; `pixels` and `target` are padded to whole items.
    """

    flips_sign: bool
    piece: int  # the bytes of a pixel that a step reads: a power of two from four to a vector

    class Record(NamedTuple):
        source: Address
        pixels: Address  # int32 offsets in bytes
        steps: Address  # int32 offsets in bytes
        step_count: Integer
        ones: Address  # int8 [step][piece], with 0 against what is read twice or is no operand
        factor: Integer
        target: Address

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        words = self.piece // 4
        together = code.lanes // words  # pixels that share a vector
        with code.loop(begin, end) as item:
            pixels = record.pixels.of(np.int32) + item * code.lanes
            totals = [code.variable(code.constant(0, np.int32, code.lanes)) for _ in range(words)]
            with code.loop(0, record.step_count, once=True) as step:
                source = record.source + record.steps.of(np.int32)[step]
                ones = concatenate([(record.ones + step * self.piece).load(self.piece)] * together)
                for number, total in enumerate(totals):
                    places = (source + pixels[number * together + i] for i in range(together))
                    values = concatenate([place.load(self.piece) for place in places])
                    total.value = code.dot_bytes(total.value, values ^ 128 * self.flips_sign, ones)
            [terms] = sum_neighbours([total.value for total in totals], words)
            record.target.of(np.int32)[item * code.lanes] = terms * record.factor.to(np.int32)
