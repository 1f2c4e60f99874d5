"""Checks run-time integers against a lower bound."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.routine import Address, Integer, Routine


class LowerBound(Routine):
    """Fails if any value is below the bound. It has one item."""

    dtype: str

    class Record(NamedTuple):
        source: Address
        length: Integer
        bound: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        limits = np.iinfo(self.dtype)
        lanes, source = 32 * code.lanes // limits.bits, record.source.of(self.dtype)
        least = code.variable(code.constant(limits.max, self.dtype, lanes))

        def visit(start: Value, count: Value | None) -> None:
            values = code.keep(code.load(source + start, lanes, count), count, limits.max)
            least.value = code.minimum(least.value, values)

        code.sweep(record.length, lanes, visit)
        with code.when(code.reduce(least.value, code.minimum).to(np.int64) < record.bound):
            code.finish(1)
