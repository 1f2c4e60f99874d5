"""Softmax along rows. An item is a row."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from circlet.native import rounding
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.fixed_point import two_over_one_plus
from circlet.native.codegen.values import Pointer, Value
from circlet.native.rounding import INT32_MAX, multiply_high, rescale_twice, shift_away
from circlet.native.routine import Address, Integer, Real, Routine, ScalarRoutine
from circlet.native.routines.float_functions import decay

_PEAK_LANES = 16


class FloatSoftmax(Routine):
    class Record(NamedTuple):
        source: Address
        target: Address
        length: Integer
        beta: Real

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        beta = record.beta.to(np.float32)
        with code.loop(begin, end) as row:
            source, target = (array.of(np.float32) + row * record.length for array in record[:2])
            self._row(code, source, target, record.length, beta)

    def _row(
        self, code: Code, source: Pointer, target: Pointer, length: Value, beta: Value
    ) -> None:
        lanes = code.lanes
        # With a negative beta the smallest value gives the largest exponent.
        sign = code.apply("copysign", code.constant(1, np.float32), beta)
        largest = code.variable(code.constant(-np.inf, np.float32, lanes))
        total = code.variable(code.constant(0, np.float32, lanes))

        def find_largest(start: Value, count: Value | None) -> None:
            values = code.load(source + start, lanes, count) * sign
            largest.value = code.at_least(largest.value, code.keep(values, count, -np.inf))

        def exponentiate(start: Value, count: Value | None) -> None:
            powers = decay(code, (code.load(source + start, lanes, count) - peak) * beta)
            code.store(target + start, powers, count)
            total.value += code.keep(powers, count, 0)

        def normalize(start: Value, count: Value | None) -> None:
            code.store(target + start, code.load(target + start, lanes, count) * factor, count)

        code.sweep(length, lanes, find_largest)
        peak = code.reduce(largest.value, code.at_least) * sign
        code.sweep(length, lanes, exponentiate)
        factor = 1.0 / code.reduce(total.value, Value.__add__)
        code.sweep(length, lanes, normalize)


class ByteSoftmax(Routine):
    """Looks values up one by one, which is quicker than a vector gather."""

    source_dtype: str
    target_dtype: str

    class Record(NamedTuple):
        source: Address
        target: Address
        length: Integer
        powers: Address  # int64: the exponential for each distance below the largest value
        terms: Address  # the same with 12 bits fewer, as they are summed

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        limits, length = np.iinfo(self.target_dtype), record.length
        with code.loop(begin, end) as row:
            source = record.source.of(self.source_dtype) + row * length
            target = record.target.of(self.target_dtype) + row * length
            peak = self._peak(code, source, length).to(np.int64)
            total = code.variable(code.constant(0))
            with code.loop(0, length, once=True) as place:
                total.value += record.terms.of(np.int64)[peak - source[place].to(np.int64)]
            zeros = 64 - total.value.bit_length()
            fraction = (total.value << zeros >> 32) & INT32_MAX
            factor = code.at_most(2 * two_over_one_plus(fraction), INT32_MAX)
            shift = 75 - limits.bits - zeros
            bias = (1 + 2 * limits.min) << (shift - 1)  # rounds, and adds the zero point
            with code.loop(0, length, once=True) as place:
                power = record.powers.of(np.int64)[peak - source[place].to(np.int64)]
                share = (multiply_high(factor, power) + bias) >> shift
                target[place] = code.at_most(share, limits.max).to(self.target_dtype)

    def _peak(self, code: Code, source: Pointer, length: Value) -> Value:
        peak = code.variable(source[0])
        last = length - _PEAK_LANES  # it overlaps, so that no vector is partial
        with code.either(last < 0) as (short, long):
            with short, code.loop(1, length) as place:
                peak.value = code.maximum(peak.value, source[place])
            with long:
                peaks = code.variable((source + last).load(_PEAK_LANES))
                with code.loop(0, last, _PEAK_LANES) as start:
                    peaks.value = code.maximum(peaks.value, (source + start).load(_PEAK_LANES))
                peak.value = code.reduce(peaks.value, code.maximum)
        return peak.value


def _largest(values: Any, start: int, length: int) -> int:
    result = values[start]
    for position in range(start, start + length):
        result = max(result, values[position])
    return result


def _bit_length(value: int) -> int:
    bits = 0
    while value >> bits:
        bits += 1
    return bits


def _interpolate(table: Any, value: int) -> int:
    """An int16 through a table of 513 entries."""
    value = min(max(value, -32768), 32767)
    entry = 256 + (value >> 7)
    return table[entry] + (((table[entry + 1] - table[entry]) * (value & 127) + 64) >> 7)


class WordSoftmax(ScalarRoutine):
    """For int16."""

    class Record(NamedTuple):
        source: Address
        target: Address
        length: Integer
        multiplier: Integer
        exponent: Integer
        exp_table: Address  # int16
        reciprocal_table: Address

    def loops(self) -> Callable[..., int]:
        from circlet.native.jit.scalar import allow, typed

        allow(_largest, _bit_length, _interpolate)
        allow(rescale_twice, multiply_high, shift_away, rounding.wrap_32)
        words = typed("int16")

        def softmax(
            begin: int,
            end: int,
            source: Any,
            target: Any,
            length: int,
            multiplier: int,
            exponent: int,
            exp_table: Any,
            reciprocal_table: Any,
        ) -> int:
            values, results = words(source), words(target)
            farthest = -(2**31 >> min(max(exponent, 0), 31))  # any more would wrap when shifted
            for row in range(begin, end):
                start = row * length
                peak, total = _largest(values, start, length), 0
                for place in range(start, start + length):
                    below = max(values[place] - peak, farthest)
                    distance = rescale_twice(below, multiplier, exponent)
                    results[place] = _interpolate(words(exp_table), distance + 32767)
                    total += results[place]
                size = _bit_length(total)
                mantissa = ((total << 17) + (1 << (size - 1))) >> size
                factor = _interpolate(words(reciprocal_table), mantissa - 98304)
                for place in range(start, start + length):
                    share = (results[place] * factor + (1 << (size - 2))) >> (size - 1)
                    results[place] = min(max(share, 0), 32767)
            return 0

        return softmax
