"""The input of a gate in LiteRT's int8 LSTMs: int16 with 12 fraction bits.

An item is a row of the batch.
"""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.fixed_point import inverse_square_root
from circlet.native.codegen.values import Pointer, Value
from circlet.native.rounding import multiply_high, shift_away
from circlet.native.routine import Address, Integer, Real, Routine
from circlet.native.routines.rescale import load_rescalers, round_to_int32, saturate_16


class GateSum(Routine):
    """Adds a gate's rescaled products, and saturates after each."""

    are_bytes: bool  # each product is clamped to int8, and rescaled again
    forms: tuple[str, ...]  # of rescaling those two; or else the peephole's product, if any

    class Record(NamedTuple):
        target: Address  # [rows, units]
        driven: Address  # int32 [rows, row_length], from this gate's first unit on
        recurrent: Address
        row_length: Integer
        units: Integer
        state: Address
        constants: Address = None  # of each Rescaler in turn
        peephole: Address = None
        driven_zero_point: Integer = 0
        recurrent_zero_point: Integer = 0

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        rescalers, lanes = load_rescalers(code, self.forms, record.constants), code.lanes
        zero_points = [record.driven_zero_point, record.recurrent_zero_point]
        with code.loop(begin, end) as row:
            sums = [x.of(np.int32) + row * record.row_length for x in record[1:3]]
            target, state = (
                x.of(np.int16) + row * record.units for x in (record.target, record.state)
            )

            def add(start: Value, count: Value | None) -> None:
                terms = [code.load(array + start, lanes, count) for array in sums]
                if self.are_bytes:
                    for side, zero_point in enumerate(x.to(np.int32) for x in zero_points):
                        steps = code.clamp(terms[side], -128 - zero_point, 127 - zero_point)
                        terms[side] = rescalers[side](steps)
                else:
                    terms[0] = saturate_16(code, terms[0])
                    if rescalers:
                        cell, weight = (
                            _widened(code, x, start, count) for x in (state, record.peephole)
                        )
                        terms.append(rescalers[0](cell * weight))
                total = terms[0]
                for term in terms[1:]:
                    total = saturate_16(code, code.apply("sadd.sat", total, term))
                code.store(target + start, total.to(np.int16), count)

            code.sweep(record.units, lanes, add)


def _widened(code: Code, shorts: Pointer, start: Value, count: Value | None) -> Value:
    return code.load(shorts.of(np.int16) + start, code.lanes, count).to(np.int32)


class IntegerNorm(Routine):
    """Layer normalisation in place. The mean and the normal values have 10 more fraction bits."""

    form: str  # of the last rescaling

    class Record(NamedTuple):
        values: Address  # [rows, units]
        weights: Address  # int16
        biases: Address  # int32
        units: Integer
        constants: Address
        guard: Integer  # stands in for a variance below 1

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        (rescaler,) = load_rescalers(code, [self.form], record.constants)
        with code.loop(begin, end) as row:
            values = record.values.of(np.int16) + row * record.units
            mean, variance = self._moments(code, values, record.units)
            multiplier, bits = _inverse_root(code.select(variance < 1, record.guard, variance))

            def normalize(start: Value, count: Value | None) -> None:
                centred = (_widened(code, values, start, count) << 10) - mean.to(np.int32)
                scaled = multiply_high(centred.to(np.int64), multiplier.to(np.int32).to(np.int64))
                normal = shift_away(scaled, bits).to(np.int32).to(np.int64)
                weight = _widened(code, record.weights, start, count).to(np.int64)
                bias = code.load(record.biases.of(np.int32) + start, code.lanes, count)
                weighted = shift_away(normal * weight + bias.to(np.int64), 10).to(np.int32)
                code.store(values + start, saturate_16(code, rescaler(weighted)).to("i2"), count)

            code.sweep(record.units, code.lanes, normalize)

    def _moments(self, code: Code, values: Pointer, units: Value) -> tuple[Value, Value]:
        totals = [code.variable(code.constant(0, np.int64, code.lanes)) for _ in range(2)]

        def add(start: Value, count: Value | None) -> None:
            value = _widened(code, values, start, count)
            totals[0].value += value.to(np.int64)
            totals[1].value += (value * value).to(np.int64)

        code.sweep(units, code.lanes, add)
        total, squares = (code.reduce(sums.value, Value.__add__) for sums in totals)
        mean = (total << 10) // units
        return mean, (squares * (code.constant(2**20) // units) - mean * mean) >> 20


def _inverse_root(value: Value) -> tuple[Value, Value]:
    """1 / sqrt(value) as a multiplier and a right shift, for an int32 above 0."""
    is_large = (value >= 2**29).to(np.int64)
    multiplier, exponent = inverse_square_root(value >> 2 * is_large)
    return multiplier, is_large - exponent


class FloatNorm(Routine):
    """Layer normalisation in place, through float32, which it adds up in order as LiteRT does."""

    class Record(NamedTuple):
        values: Address  # [rows, units]
        weights: Address  # int16
        biases: Address  # int32, with 10 more fraction bits than the weights
        units: Integer
        scale: Real  # of the weights

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        scale, bias_scale = record.scale.to(np.float32), (record.scale * 2**-10).to(np.float32)
        with code.loop(begin, end) as row:
            values = record.values.of(np.int16) + row * record.units
            mean, variance = self._moments(code, values, record.units)
            factor = 1.0 / code.apply("sqrt", code.select(variance > 0, variance, 1e-8))

            def normalize(start: Value, count: Value | None) -> None:
                value, weight = (
                    _widened(code, x, start, count).to(np.float32) for x in (values, record.weights)
                )
                bias = code.load(record.biases.of(np.int32) + start, code.lanes, count)
                real = (value - mean) * factor * weight * scale + bias.to(np.float32) * bias_scale
                steps = round_to_int32(code, code.select(real.equals(real), real * 2**12, 0))
                code.store(values + start, saturate_16(code, steps).to(np.int16), count)

            code.sweep(record.units, code.lanes, normalize)

    def _moments(self, code: Code, values: Pointer, units: Value) -> tuple[Value, Value]:
        totals = [code.variable(code.constant(0, np.float32)) for _ in range(2)]
        with code.loop(0, units) as unit:
            value = values[unit].to(np.float32)
            totals[0].value += value
            totals[1].value += value * value
        mean, square = (total.value / units.to(np.float32) for total in totals)
        return mean, square - mean * mean
