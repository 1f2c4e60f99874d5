"""The range of a float tensor, for calibration."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.routine import Address, Call, Integer, Routine

LOWEST = float(np.finfo(np.float32).min)
_VECTORS = 4  # at a time, to hide the comparisons' latency


class WidenRange(Routine):
    """Widens `ends`, a minimum and a maximum, to the finite values above the lowest float32."""

    class Record(NamedTuple):
        source: Address
        length: Integer
        ends: Address

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        lanes = _VECTORS * code.lanes
        source, ends = record.source.of("float32"), record.ends.of("float32")
        least = code.variable(code.constant(np.inf, "float32", lanes))
        most = code.variable(code.constant(-np.inf, "float32", lanes))

        def visit(start: Value, count: Value | None) -> None:
            values = code.keep(code.load(source + start, lanes, count), count, LOWEST)
            counts = (values > LOWEST) & (values < np.inf)
            least.value = code.select(counts & (values < least.value), values, least.value)
            most.value = code.select(counts & (values > most.value), values, most.value)

        code.sweep(record.length, lanes, visit)
        for place, found, better in ((ends, least, code.at_most), (ends + 1, most, code.at_least)):
            code.store(place, better(code.reduce(found.value, better), code.load(place, 1)))


def widen_call(values: np.ndarray, ends: np.ndarray) -> Call:
    return Call(WidenRange(), WidenRange.Record(values, values.size, ends), 1, values.size // 8)
