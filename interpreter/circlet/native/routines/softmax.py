"""Softmax along rows. An item is a row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from circlet.native import fixed_point, rounding
from circlet.native.backends.portable import Code
from circlet.native.rounding import multiply_high, rescale_twice, shift_away
from circlet.native.routine import Address, Integer, Real, Routine, ScalarRoutine
from circlet.native.routines.float_functions import exp
from circlet.native.values import Pointer, Value


@dataclass(frozen=True)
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
            powers = exp(code, (code.load(source + start, lanes, count) - peak) * beta)
            code.store(target + start, powers, count)
            total.value += code.keep(powers, count, 0)

        def normalize(start: Value, count: Value | None) -> None:
            code.store(target + start, code.load(target + start, lanes, count) * factor, count)

        code.sweep(length, lanes, find_largest)
        peak = code.reduce(largest.value, code.at_least) * sign
        code.sweep(length, lanes, exponentiate)
        factor = 1.0 / code.reduce(total.value, Value.__add__)
        code.sweep(length, lanes, normalize)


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


@dataclass(frozen=True)
class ByteSoftmax(ScalarRoutine):
    source_dtype: str
    target_dtype: str

    class Record(NamedTuple):
        source: Address
        target: Address
        length: Integer
        powers: Address  # int32: the exponential for each distance below the largest value

    def loops(self) -> Callable[..., int]:
        from circlet.native.jit import allow, typed

        reciprocal = fixed_point.one_over_one_plus
        allow(_largest, _bit_length, reciprocal, fixed_point.two_over_one_plus)
        allow(multiply_high, shift_away, rounding.saturate_32)
        as_source, as_target, as_words = map(typed, (self.source_dtype, self.target_dtype, "int32"))
        limits = np.iinfo(self.target_dtype)
        low, high, bits = limits.min, limits.max, limits.bits

        def softmax(begin: int, end: int, source: Any, target: Any, length: int, table: Any) -> int:
            values, results, powers = as_source(source), as_target(target), as_words(table)
            for row in range(begin, end):
                start = row * length
                peak, total = np.int64(_largest(values, start, length)), 0
                for place in range(start, start + length):
                    total += (powers[peak - values[place]] + 2**11) >> 12
                size = _bit_length(total)
                factor = reciprocal(((total << 32 - min(size, 32)) >> max(size - 32, 0)) - 2**31)
                for place in range(start, start + length):
                    share = multiply_high(factor, powers[peak - values[place]])
                    results[place] = min(shift_away(share, 11 + size - bits) + low, high)
            return 0

        return softmax


@dataclass(frozen=True)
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
        from circlet.native.jit import allow, typed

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
            for row in range(begin, end):
                start = row * length
                peak, total = _largest(values, start, length), 0
                for place in range(start, start + length):
                    distance = rescale_twice(values[place] - peak, multiplier, exponent)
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
