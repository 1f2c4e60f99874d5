"""SVDF's filters over time."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine


class TimeFilters(Routine):
    """Pushes a feature into each filter's memory, and weighs the memories of each unit.

    An item is a row of the batch.
    """

    dtype: str  # of the state and weights; sums are float32 or int32
    feature_dtype: str  # wider ones wrap
    lanes: int  # memories are often shorter than a whole vector

    class Record(NamedTuple):
        features: Address  # [rows, units, rank]
        state: Address  # [rows, units, rank, memory], oldest first
        weights: Address  # [units, rank, memory]
        sums: Address  # [rows, units]
        units: Integer
        rank: Integer
        memory: Integer
        zero_point: Integer  # of the state, but not yet of the features

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        span = record.rank * record.memory
        with code.loop(begin, end) as row:
            state = record.state.of(self.dtype) + row * record.units * span
            self._push(code, record, state, row)
            with code.loop(0, record.units) as unit:
                weights = record.weights.of(self.dtype) + unit * span
                total = self._weigh(code, record, state + unit * span, weights)
                record.sums.of(total.dtype)[row * record.units + unit] = total

    def _push(self, code: Code, record: Record, state: Pointer, row: Value) -> None:
        """Shifting the whole row spoils only the newest places, which are then written."""
        filters, lanes = record.units * record.rank, 4 * code.lanes // state.dtype.itemsize

        def shift(start: Value, count: Value | None) -> None:
            code.store(state + start, code.load(state + start + 1, lanes, count), count)

        code.sweep(filters * record.memory - 1, lanes, shift)
        with code.loop(0, filters) as number:
            feature = record.features.of(self.feature_dtype)[row * filters + number].to(self.dtype)
            state[(number + 1) * record.memory - 1] = feature + record.zero_point.to(self.dtype)

    def _weigh(self, code: Code, record: Record, state: Pointer, weights: Pointer) -> Value:
        dtype = np.float32 if self.dtype == "float32" else np.int32
        total = code.variable(code.constant(0, dtype, self.lanes))

        def add(start: Value, count: Value | None) -> None:
            value, weight = (
                code.load(array + start, self.lanes, count).to(dtype) for array in (state, weights)
            )
            centred = value - record.zero_point.to(dtype)
            total.value = code.multiply_add(centred, weight, total.value)

        code.sweep(record.rank * record.memory, self.lanes, add)
        return code.reduce(total.value, Value.__add__)
