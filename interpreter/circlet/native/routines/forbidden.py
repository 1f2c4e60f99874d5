"""Checks run-time integers against a range that they must keep out of."""

import operator
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.routine import Address, Call, Integer, Routine

_PIECE = 2**16  # values in an item


class Forbidden(Routine):
    """Fails if any value lies from `low` to `high`."""

    dtype: str

    class Record(NamedTuple):
        source: Address
        length: Integer
        low: Integer
        high: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        lanes = 4 * code.lanes // np.dtype(self.dtype).itemsize
        low, high = record.low.to(self.dtype), record.high.to(self.dtype)
        source = record.source.of(self.dtype) + begin * _PIECE
        found = code.variable(code.constant(0, self.dtype, lanes))

        def visit(start: Value, count: Value | None) -> None:
            values = code.load(source + start, lanes, count)
            found.value |= code.keep(((values >= low) & (values <= high)).to(self.dtype), count, 0)

        code.sweep(code.at_most(end * _PIECE, record.length) - begin * _PIECE, lanes, visit)
        with code.when(code.reduce(found.value, operator.or_).differs(0)):
            code.finish(1)


def forbidden_call(values: np.ndarray, low: int, high: int) -> Call:
    record = Forbidden.Record(values, values.size, low, high)
    return Call(Forbidden(values.dtype.name), record, -(-values.size // _PIECE), values.size // 8)
